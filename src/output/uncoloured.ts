import { bytesEqualTo, ESC, Scratch, wordsOf } from "./bytes.js";

const MAX_SEQUENCE = 64;
const copies = new Scratch();
/** Pairs: an offset in the copy, and how many bytes were taken out before it. */
let shifts = new Int32Array(1024);

/**
 * Output as it reads without its colour codes, and the way back to the original's offsets.
 * Any other control sequence separates words, and shrinks to its ESC. Valid until the next one is made.
 */
export class Uncoloured {
  readonly bytes: Buffer;
  /** Where a sequence starts that the original's end cuts short; else its length. */
  readonly end: number;
  #shifts = 0;

  constructor(original: Buffer) {
    const length = original.length;
    this.bytes = original;
    this.end = length;
    let from = original.indexOf(ESC);
    if (from < 0) return;

    const copy = copies.take(length);
    let to = original.copy(copy, 0, 0, from);
    let removed = 0;
    const source = wordsOf(original);
    const target = wordsOf(copy);
    while (from < length) {
      while (from + 4 <= length) {
        const word = source.getInt32(from, true);
        target.setInt32(to, word, true);
        const escapes = bytesEqualTo(word, ESC);
        const plain = escapes === 0 ? 4 : (31 - Math.clz32(escapes & -escapes)) >> 3;
        from += plain;
        to += plain;
        if (escapes !== 0) break;
      }
      if (from === length) break;
      const byte = original[from] as number;
      if (byte !== ESC) {
        copy[to++] = byte;
        from++;
        continue;
      }
      const next = endOfSequence(original, from);
      if (next > length) break;
      const final = original[next - 1];
      // `grep --color` puts "erase to the end of the line" after each colour.
      const colour = original[from + 1] === 0x28 || final === 0x6d || (final === 0x4b && next === from + 3);
      if (!colour) copy[to++] = ESC;
      from = next;
      if (from - to !== removed) this.#shift(to, from - to);
      removed = from - to;
    }
    this.bytes = copy.subarray(0, to);
    this.end = from;
  }

  /** The original's offset of the byte at `offset`. */
  originalOffset(offset: number): number {
    let low = 0;
    let high = this.#shifts;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((shifts[2 * middle] as number) <= offset) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? offset : offset + (shifts[2 * low - 1] as number);
  }

  #shift(offset: number, removed: number): void {
    const at = 2 * this.#shifts++;
    if (at === shifts.length) {
      const larger = new Int32Array(2 * at);
      larger.set(shifts);
      shifts = larger;
    }
    shifts[at] = offset;
    shifts[at + 1] = removed;
  }
}

/** The end of the `ESC [` or `ESC (` sequence at `start`: past the buffer if it is cut short, `start + 1` if there is none. */
export function endOfSequence(bytes: Buffer, start: number): number {
  const length = bytes.length;
  if (start + 1 === length) return length + 1;
  const introducer = bytes[start + 1];
  if (introducer !== 0x5b && introducer !== 0x28) return start + 1;
  for (let at = start + 2; at < start + MAX_SEQUENCE; at++) {
    if (at === length) return length + 1;
    const byte = bytes[at] as number;
    if (byte < 0x20 || byte > 0x7e) break;
    if (byte >= 0x40 || introducer === 0x28) return at + 1;
  }
  return start + 1;
}
