import { KIB } from "../../protocol/limits.js";
import type { ByteClass } from "../../text/bytes.js";
import type { Span } from "../../text/pattern.js";

const LONG_RUN = 64;
/** How far a rule can see before its prefix. */
export const LOOK_BEHIND = 200;

/** The bytes that are searched for secrets, with the ways in which rules read them. All are cheap to repeat. */
export class Haystack {
  readonly bytes: Buffer;
  readonly length: number;
  readonly #earlier: string;
  #window = "";
  #windowStart = 0;
  readonly #longRuns = new Map<ByteClass, Span>();

  /** `earlier` is what came before these bytes in their stream, as `before` gave it. */
  constructor(bytes: Buffer, earlier: string) {
    this.bytes = bytes;
    this.length = bytes.length;
    this.#earlier = earlier;
  }

  /** One character for each byte. */
  text(from: number, to: number): string {
    const end = Math.min(to, this.length);
    if (from < this.#windowStart || end > this.#windowStart + this.#window.length) {
      this.#windowStart = Math.max(0, from - LOOK_BEHIND);
      this.#window = this.bytes.toString("latin1", this.#windowStart, end + Math.max(KIB, end - from));
    }
    return this.#window.slice(from - this.#windowStart, end - this.#windowStart);
  }

  /** The text that ends at `end`, whichever reads brought it. */
  before(end: number, length = LOOK_BEHIND): string {
    return end >= length ? this.text(end - length, end) : (this.#earlier + this.text(0, end)).slice(-length);
  }

  /** Where the run of `members` that starts at `from` ends. */
  endOfRun(from: number, members: ByteClass, maxLength: number): number {
    const end = skip(this.bytes, from, Math.min(this.length, from + Math.min(maxLength, LONG_RUN)), members);
    return end - from < LONG_RUN ? end : this.#endOfLongRun(from, members, Math.min(this.length, from + maxLength));
  }

  /** The run of `members` that ends at `end`. */
  runBefore(end: number, members: ByteClass): string {
    const text = this.before(end);
    let at = text.length;
    while (at > 0 && members[text.charCodeAt(at - 1)] === 1) at--;
    return text.slice(at);
  }

  /** A prefix that repeats within one long run would otherwise have it read again each time. */
  #endOfLongRun(from: number, members: ByteClass, limit: number): number {
    const last = this.#longRuns.get(members);
    const known = last && from >= last.start && from <= last.end ? Math.min(last.end, limit) : from;
    const end = skip(this.bytes, known, limit, members);
    this.#longRuns.set(members, { start: from, end });
    return end;
  }
}

function skip(bytes: Buffer, from: number, limit: number, members: ByteClass): number {
  let at = from;
  while (at < limit && members[bytes[at] as number] === 1) at++;
  return at;
}
