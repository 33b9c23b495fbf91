import { bytesEqualTo, Scratch, wordsOf } from "../text/bytes.js";
import { Uncoloured } from "../text/uncoloured.js";

const SHORT = 64;
const narrowed = new Scratch();

/**
 * Output as a reader will see it, and the way back to the original's offsets. It has no colour codes, and none of the
 * zero bytes of UTF-16, which clean text drops and so would put a secret together again. Valid until the next is made.
 */
export class PlainView {
  readonly bytes: Buffer;
  readonly #uncoloured: Uncoloured;
  /** For each zero byte that was taken out, the offset that the byte after it has without them. */
  readonly #gaps: number[] = [];

  constructor(original: Buffer) {
    this.#uncoloured = new Uncoloured(original.includes(0) ? narrow(original, this.#gaps) : original);
    this.bytes = this.#uncoloured.bytes;
  }

  originalOffset(offset: number): number {
    const at = this.#uncoloured.originalOffset(offset);
    let low = 0;
    for (let high = this.#gaps.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.#gaps[middle] as number) <= at) low = middle + 1;
      else high = middle;
    }
    return at + low;
  }
}

/** Takes out each zero byte that has one character between it and the next. Stops at one that the end leaves open. */
function narrow(original: Buffer, gaps: number[]): Buffer {
  const words = wordsOf(original);
  const result = narrowed.take(original.length);
  let end = original.length;
  if (original[end - 1] === 0) end -= 1;
  else if (original[end - 2] === 0) end -= 2;
  let from = 0;
  let to = 0;
  for (let at = 0; at < end; at++) {
    for (; at + 8 < end; at += 4) {
      const word = words.getInt32(at, true);
      if (word === 0 ? original[at + 4] !== 0 : bytesEqualTo(word, 0) !== 0) break;
    }
    if (original[at] !== 0 || original[at + 1] === 0 || original[at + 2] !== 0) continue;
    if (at - from > SHORT) to += original.copy(result, to, from, at);
    else while (from < at) result[to++] = original[from++] as number;
    gaps.push(to);
    from = at + 1;
  }
  return gaps.length === 0 ? original.subarray(0, end) : result.subarray(0, to + original.copy(result, to, from, end));
}
