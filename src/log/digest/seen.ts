/** Lines that differ in a name are different failures, until there are more of them than this. */
export const FEW = 8;
const MAX_SHAPES = 4000;

/** Remembers a value for each distinct line of a stream, in bounded memory. */
export class Seen<Value> {
  readonly #shapes = new Map<string, Map<string, Value>>();

  /** The value of an earlier line that is like this one. */
  get({ shape, wording }: Likeness): Value | undefined {
    const wordings = this.#shapes.get(shape);
    return wordings?.get(wording) ?? (wordings && wordings.size > FEW ? wordings.values().next().value : undefined);
  }

  set({ shape, wording }: Likeness, value: Value): void {
    if (this.#shapes.size >= MAX_SHAPES) this.#shapes.clear();
    this.#shapes.set(shape, (this.#shapes.get(shape) ?? new Map()).set(wording, value));
  }
}

/** Adds `key`, and gives whether it is new. */
export function isFirst(keys: Set<string>, key: string): boolean {
  return keys.size < keys.add(key).size;
}

interface Likeness {
  shape: string;
  wording: string;
}
