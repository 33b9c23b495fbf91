import type { Line } from "../../text/transcript.js";
import { shapeOf, wordingOf } from "./likeness.js";
import { failureIndex, type Kind, kindOf, withoutPrefix, withoutSpelledColours } from "./rules.js";

const MAX_CHARACTERS = 480;
/** Of a long line, this much of the start is kept beside a failure further on. */
const START_CHARACTERS = 100;

/** A line of clean text, and what the rules make of it. */
export class Entry {
  readonly line: number;
  /** Without its newline. A long line is cut, with `…` at each cut. */
  readonly text: string;
  readonly isCut: boolean;
  /** The text without a runner's prefix. */
  readonly body: string;
  readonly hasPrefix: boolean;
  readonly kind: Kind;
  readonly indent: number;
  /** Whether the lines just before it were not read. */
  followsGap = false;
  /** How many lines of the log it stands for in a count. */
  times = 1;
  #wording: string | undefined;
  #shape: string | undefined;
  #lead: string | undefined;

  constructor({ line, text }: Line, lacksStart = false) {
    const whole = text.endsWith("\n") ? text.slice(0, -1) : text;
    const plain = withoutSpelledColours(whole);
    this.line = line;
    const isLong = plain.length > MAX_CHARACTERS || whole.length > 2 * MAX_CHARACTERS;
    const read = isLong ? cut(plain) : plain;
    this.isCut = isLong || lacksStart;
    this.text = (lacksStart ? "…" : "") + (isLong ? read : whole);
    const rest = withoutPrefix(read);
    this.hasPrefix = rest.length < read.length;
    this.body = rest.trimEnd();
    this.kind = kindOf(this.body);
    this.indent = this.body.length - this.body.trimStart().length;
  }

  get wording(): string {
    this.#wording ??= wordingOf(this.kind, this.body.trimStart());
    return this.#wording;
  }

  get shape(): string {
    this.#shape ??= shapeOf(this.wording);
    return this.#shape;
  }

  /** Its kind and how it begins, which the items of one list have in common. */
  get lead(): string {
    this.#lead ??= `${this.indent} ${/^\w+ (?:[^\w\s]+ |[^a-z]*[a-z]*)/i.exec(this.shape)?.[0]}`;
    return this.#lead;
  }

  get isAlarming(): boolean {
    return this.kind === "failure" || this.kind === "trouble";
  }
}

/** Some stack traces give a frame two lines: a call over its place, or a place over its source. */
export function isInLibrary(entries: Entry[], index: number): boolean {
  const { kind, indent, body } = entries[index] as Entry;
  const [above, below] = [entries[index - 1], entries[index + 1]];
  if (kind !== "plain") return kind === "library";
  if (above?.kind === "library" && indent > above.indent) return true;
  return below?.kind === "library" && below.indent > indent && /^\S+\(.*\)$|^\s*\d+: /.test(body);
}

function cut(text: string): string {
  const part = (from: number, length: number): string =>
    text.slice(from, from + length).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "") +
    (from + length < text.length ? "…" : "");
  const at = text.length > MAX_CHARACTERS ? failureIndex(text) : 0;
  if (at < MAX_CHARACTERS - START_CHARACTERS) return part(0, MAX_CHARACTERS);
  return part(0, START_CHARACTERS) + part(at - START_CHARACTERS / 2, MAX_CHARACTERS - START_CHARACTERS);
}
