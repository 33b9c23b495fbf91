import { bytesEqualTo, ESC, Scratch, wordsOf } from "./bytes.js";
import { endOfSequence, isColour } from "./escapes.js";

/** Up to this many bytes are searched and copied sooner by a loop than by native calls. */
const SHORT = 64;
const WORD = 4;
const NO_SHIFTS = new Int32Array(0);

const copies = new Scratch();
const shiftTables = new Scratch();

/**
 * Output as it reads without its colour codes, and the way back to the original's offsets.
 * Any other control sequence separates words, and shrinks to its ESC. Valid until the next one is made.
 */
export class Uncoloured {
  readonly bytes: Buffer;
  /** Pairs: an offset in `bytes`, and how many bytes were taken out before it. */
  readonly #shifts: Int32Array;

  constructor(original: Buffer) {
    [this.bytes, this.#shifts] = original.includes(ESC) ? stripColours(original) : [original, NO_SHIFTS];
  }

  /** The original's offset of the byte at `offset`. */
  originalOffset(offset: number): number {
    let low = 0;
    const shifts = this.#shifts;
    let high = shifts.length / 2;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((shifts[2 * middle] as number) <= offset) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? offset : offset + (shifts[2 * low - 1] as number);
  }
}

/** Stops at a sequence that the end cuts short. */
function stripColours(original: Buffer): [bytes: Buffer, shifts: Int32Array] {
  const { length } = original;
  // The text moves down within one buffer. It starts a word in, since the loop below writes whole words.
  const copy = copies.take(WORD + length + WORD);
  copy.set(original, WORD);
  copy.fill(ESC, WORD + length);
  const words = wordsOf(copy);
  // A pair takes 8 bytes, and a sequence that needs one at least 3.
  const shifts = new Int32Array(shiftTables.take(4 * length).buffer, 0, length);
  let recorded = 0;
  let from = 0;
  let to = 0;
  for (;;) {
    let plain = copyShortText(words, WORD + from, to);
    if (plain === SHORT) {
      plain = copy.indexOf(ESC, WORD + from + SHORT) - WORD - from;
      copy.copyWithin(to + SHORT, WORD + from + SHORT, WORD + from + plain);
    }
    from += plain;
    to += plain;
    const next = endOfSequence(original, from);
    if (next > length) return [copy.subarray(0, to), shifts.subarray(0, recorded)];
    if (!isColour(original, from, next)) copy[to++] = ESC;
    if (next > from + 1) {
      shifts[recorded++] = to;
      shifts[recorded++] = next - to;
    }
    from = next;
  }
}

/** Copies the bytes before the next ESC, four at a time and at most `SHORT`, and counts them. */
function copyShortText(words: DataView, from: number, to: number): number {
  for (let count = 0; count < SHORT; count += WORD) {
    const word = words.getInt32(from + count, true);
    words.setInt32(to + count, word, true);
    const escapes = bytesEqualTo(word, ESC);
    if (escapes !== 0) return count + ((31 - Math.clz32(escapes & -escapes)) >> 3);
  }
  return SHORT;
}
