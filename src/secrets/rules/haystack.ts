import { KIB } from "../../protocol/limits.js";
import type { ByteClass } from "../../text/bytes.js";

const LONG_RUN = 256;

/** The bytes that are searched for secrets, with the two ways in which rules read them. Both are cheap to repeat. */
export class Haystack {
  readonly bytes: Buffer;
  readonly length: number;
  #window = "";
  #windowStart = 0;
  #runMembers: ByteClass | undefined;
  #runStart = 0;
  #runEnd = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.length = bytes.length;
  }

  /** One character for each byte. */
  text(from: number, to: number): string {
    if (from < this.#windowStart || to > this.#windowStart + this.#window.length) {
      this.#window = this.bytes.toString("latin1", from, to + Math.max(KIB, to - from));
      this.#windowStart = from;
    }
    return this.#window.slice(from - this.#windowStart, to - this.#windowStart);
  }

  /** Where the run of `members` that starts at `from` ends. */
  endOfRun(from: number, members: ByteClass, maxLength: number): number {
    const { bytes } = this;
    const limit = Math.min(this.length, from + maxLength);
    // A prefix that repeats within one long run would otherwise have it read again each time.
    const withinLast = members === this.#runMembers && from >= this.#runStart && from <= this.#runEnd;
    let at = withinLast ? Math.min(this.#runEnd, limit) : from;
    while (at < limit && members[bytes[at] as number] === 1) at++;
    if (at - from > LONG_RUN) [this.#runMembers, this.#runStart, this.#runEnd] = [members, from, at];
    return at;
  }
}
