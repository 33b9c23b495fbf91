import { formatBytes, KIB, MIB } from "../protocol/limits.js";
import type { Redactor } from "../secrets/redactor.js";
import { cleanText } from "../text/clean.js";

const HELD_BYTES = MIB;
const TAIL_BYTES = 64 * KIB;

/** One stream of a step, redacted and bounded. A text that a blocker looks for is kept wherever it appeared. */
export class StepOutput {
  readonly #redactor: Redactor;
  readonly #wanted: readonly string[];
  readonly #echo: ((chunk: Buffer) => void) | undefined;
  readonly #found = new Set<string>();
  #chunks: Buffer[] = [];
  #held = 0;
  #dropped = 0;

  constructor(redactor: Redactor, wanted: readonly string[], echo?: (chunk: Buffer) => void) {
    this.#redactor = redactor;
    this.#wanted = wanted;
    this.#echo = echo;
  }

  push(chunk: Buffer): void {
    this.#hold(this.#redactor.push(chunk));
    if (this.#held <= HELD_BYTES) return;
    const bytes = Buffer.concat(this.#chunks);
    const text = this.#wanted.length > 0 ? cleanText(bytes) : "";
    for (const part of this.#wanted) if (text.includes(part)) this.#found.add(part);
    this.#chunks = [bytes.subarray(-TAIL_BYTES)];
    this.#dropped += this.#held - TAIL_BYTES;
    this.#held = TAIL_BYTES;
  }

  finish(): string {
    this.#hold(this.#redactor.flush());
    const tail = cleanText(Buffer.concat(this.#chunks));
    if (this.#dropped === 0) return tail;
    const earlier = [...this.#found].filter((part) => !tail.includes(part));
    const gap = `[The first ${formatBytes(this.#dropped)} are left out${earlier.length > 0 ? ", but for this:" : "."}]`;
    return [gap, ...earlier, tail].join("\n");
  }

  #hold(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#echo?.(chunk);
  }
}
