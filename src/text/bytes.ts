import { MIB } from "../protocol/limits.js";

export const BACKSPACE = 0x08;
export const LF = 0x0a;
export const CR = 0x0d;
export const ESC = 0x1b;
export const EMPTY: Buffer = Buffer.alloc(0);

/** 1 at each byte value that belongs to the class. */
export type ByteClass = Uint8Array;

export function byteClass(member: RegExp): ByteClass {
  return new Uint8Array(256).map((_, byte) => Number(member.test(String.fromCharCode(byte))));
}

export function countNewlines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) {
    // A native search for each line wins only while lines are long.
    if (++count > 32 && count * 48 > at) return count + countDenseNewlines(bytes.subarray(at + 1));
  }
  return count;
}

export function wordsOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Looks at four bytes at once: the result has the top bit set in each of them that is `byte`. */
export function bytesEqualTo(word: number, byte: number): number {
  const difference = word ^ Math.imul(byte, 0x01010101);
  return ~(((difference & 0x7f7f7f7f) + 0x7f7f7f7f) | difference | 0x7f7f7f7f);
}

function countDenseNewlines(bytes: Buffer): number {
  const words = wordsOf(bytes);
  const length = bytes.length;
  let count = 0;
  let at = 0;
  for (; at + 4 <= length; at += 4) {
    count += Math.imul(bytesEqualTo(words.getInt32(at, true), LF) >>> 7, 0x01010101) >>> 24;
  }
  for (; at < length; at++) if (bytes[at] === LF) count++;
  return count;
}

/** The start of the line that holds the byte at `at`. */
export function startOfLine(bytes: Buffer, at: number): number {
  return at === 0 ? 0 : bytes.lastIndexOf(LF, at - 1) + 1;
}

/** The end of the line that holds the byte at `at`, short of its newline. */
export function endOfLine(bytes: Buffer, at: number): number {
  const newline = bytes.indexOf(LF, at);
  return newline < 0 ? bytes.length : newline;
}

/** The first place at or after `at` that does not split a UTF-8 character. */
export function nextCharacter(bytes: Buffer, at: number): number {
  let next = at;
  while (next < at + 3 && isContinuation(bytes[next])) next++;
  return next;
}

/** The length of `bytes` without a last UTF-8 character that is not yet whole. */
export function wholeCharacters(bytes: Buffer): number {
  let start = bytes.length - 1;
  while (start > bytes.length - 4 && isContinuation(bytes[start])) start--;
  return start + characterLength(bytes[start] ?? 0) > bytes.length ? start : bytes.length;
}

/** How many bytes the UTF-8 character has that begins with this one. */
export function characterLength(first: number): number {
  if (first < 0xc2 || first > 0xf4) return 1;
  return first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
}

function isContinuation(byte = 0): boolean {
  return (byte & 0xc0) === 0x80;
}

/** Memory that is used again, since a buffer for each chunk of a flood outruns the garbage collector. */
export class Scratch {
  #memory = EMPTY;

  /** Valid until the next call. */
  take(length: number): Buffer {
    if (length > 4 * MIB) return Buffer.allocUnsafeSlow(length);
    if (length > this.#memory.length) this.#memory = Buffer.allocUnsafeSlow(2 * length);
    return this.#memory.subarray(0, length);
  }
}
