import { createHash } from "node:crypto";
import { MIB } from "../../protocol/limits.js";

const CAPACITY = 64 * MIB;
const MAX_DEPTH = 12;

/** Results by the inputs that decide them. The oldest go first once they fill their share of memory. */
export class Memo<Result> {
  readonly #results = new Map<string, string>();
  #size = 0;

  /** A copy, which the caller may change. */
  get(key: string): Result | undefined {
    const json = this.#results.get(key);
    return json === undefined ? undefined : JSON.parse(json);
  }

  set(key: string, result: Result): void {
    if (this.#results.has(key)) return;
    const json = JSON.stringify(result);
    this.#results.set(key, json);
    this.#size += key.length + json.length;
    for (const [oldKey, oldJson] of this.#results) {
      if (this.#size <= CAPACITY) break;
      this.#results.delete(oldKey);
      this.#size -= oldKey.length + oldJson.length;
    }
  }
}

export function memoKey(text: string, ...settings: string[]): string {
  return createHash("sha256").update(JSON.stringify(settings)).update(text, "utf16le").digest("base64");
}

/** Code counts by identity: a worker whose modules change is replaced, and its memos with it. */
const CODE = new Set(["parser", "processor", "language"]);
const identities = new WeakMap<object, number>();
let lastIdentity = 0;

/** A text that is the same only for settings that are the same. */
export function describe(value: unknown, depth = 0): string {
  if (Object(value) !== value) return typeof value === "string" ? JSON.stringify(value) : String(value);
  const object = value as object;
  const isData = Array.isArray(object) || [Object.prototype, null].includes(Object.getPrototypeOf(object));
  if (!isData || depth > MAX_DEPTH) return identify(object);
  const entries = Object.entries(object).map(([name, item]) => {
    if (name === "plugins") return `plugins:${Object.entries(Object(item)).map(([id, code]) => id + identify(code))}`;
    return `${JSON.stringify(name)}:${CODE.has(name) ? identify(item) : describe(item, depth + 1)}`;
  });
  return Array.isArray(object) ? `[${entries}]` : `{${entries}}`;
}

function identify(code: unknown): string {
  if (Object(code) !== code) return describe(code);
  if (!identities.has(code as object)) identities.set(code as object, ++lastIdentity);
  return `#${identities.get(code as object)}`;
}

/** A result is no use later if making it also printed something. */
export function bytesPrinted(): number {
  return process.stdout.bytesWritten + process.stderr.bytesWritten;
}
