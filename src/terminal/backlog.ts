import { KIB } from "../protocol/limits.js";
import { CR, EMPTY, ESC, LF, nextCharacter } from "../text/bytes.js";
import { ERASE_IN_LINE, endOfSequence, SET_STYLE, standardFinal } from "../text/escapes.js";

const SHIFT_OUT = 0x0e;
const SHIFT_IN = 0x0f;
/** In UTF-8, the first byte of the C1 controls. */
const C1_LEAD = 0xc2;
const MOVE_TO_COLUMN = 0x47;
const NOT_TEXT = [ESC, SHIFT_OUT, SHIFT_IN, C1_LEAD];
const RECENT_STYLES = 1024;

export const BACKLOG_BYTES = 256 * KIB;

/** Plain output that has not been drawn yet. It changes no mode and asks nothing, so it can wait, and most of it never needs drawing. */
export class Backlog {
  #buffer = EMPTY;
  #length = 0;
  /** The start of a sequence or character that the last chunk cut short. */
  #unfinished = EMPTY;

  get length(): number {
    return this.#length;
  }

  /**
   * Whether the next chunk of the stream is plain: text, line controls, colours, and moves within a line.
   * It must see every chunk, because a sequence may span two.
   */
  isPlain(chunk: Buffer): boolean {
    // Four native searches cost far less than a look at each byte.
    if (this.#unfinished.length === 0 && !NOT_TEXT.some((byte) => chunk.includes(byte))) return true;
    const bytes = this.#unfinished.length === 0 ? chunk : Buffer.concat([this.#unfinished, chunk]);
    const { length } = bytes;
    this.#unfinished = EMPTY;
    let plain = true;
    for (let at = 0; at < length; at++) {
      const byte = bytes[at] as number;
      if (byte > ESC ? byte !== C1_LEAD : byte <= CR) continue;
      const end = byte === ESC ? endOfSequence(bytes, at) : at + (byte === C1_LEAD ? 2 : 1);
      if (end > length) {
        this.#unfinished = Buffer.from(bytes.subarray(at));
        break;
      }
      if (byte === ESC) {
        const final = standardFinal(bytes, at, end);
        plain &&= final === SET_STYLE || final === ERASE_IN_LINE || final === MOVE_TO_COLUMN;
        at = end - 1;
      } else if (byte === C1_LEAD) plain &&= (bytes[at + 1] as number) >= 0xa0;
      else plain &&= byte !== SHIFT_OUT && byte !== SHIFT_IN;
    }
    return plain;
  }

  append(chunk: Buffer): void {
    const length = this.#length + chunk.length;
    if (length > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(length * 2);
      this.#buffer.copy(larger, 0, 0, this.#length);
      this.#buffer = larger;
    }
    this.#buffer.set(chunk, this.#length);
    this.#length = length;
  }

  /** Forgets all but the last `count` lines, and keeps the colours that the forgotten ones left switched on. */
  keepLastLines(count: number): void {
    const held = this.#buffer.subarray(0, this.#length);
    let feed = held.length;
    for (let seen = 0; seen <= count || held[feed - 1] !== CR; seen++) {
      feed = held.lastIndexOf(LF, feed - 1);
      if (feed <= 0) return;
    }
    const cut = feed - 1;
    const start = held.write(lastingStyles(held.subarray(0, cut)), "latin1");
    this.#length = start + held.copy(held, start, cut);
  }

  /** Takes about the first `count` bytes, and cuts no sequence or character. They are valid until the next call. */
  take(count: number): Buffer {
    const held = this.#buffer.subarray(0, this.#length);
    if (count >= held.length) {
      this.#length = 0;
      return held;
    }
    const sequence = held.lastIndexOf(ESC, count);
    const cut = nextCharacter(held, Math.max(count, sequence < 0 ? 0 : endOfSequence(held, sequence)));
    const taken = Buffer.from(held.subarray(0, cut));
    this.#length = held.copy(held, 0, taken.length);
    return taken;
  }

  /** Gives back the memory that it has to spare. */
  shrink(): void {
    this.#buffer = Buffer.from(this.#buffer.subarray(0, this.#length));
  }
}

/** A style sequence only assigns attributes, so nothing counts but the last use of each since the last reset. */
function lastingStyles(bytes: Buffer): string {
  const styles = new Set<string>();
  const recent = new Float64Array(RECENT_STYLES).fill(-1);
  for (
    let start = previousNewStyle(bytes, bytes.lastIndexOf(ESC), recent);
    start >= 0;
    start = previousNewStyle(bytes, start - 1, recent)
  ) {
    const style = bytes.toString("latin1", start, bytes.indexOf(SET_STYLE, start) + 1);
    styles.add(style);
    if (/^\x1b\[0*[;m]/.test(style)) break;
  }
  return [...styles].reverse().join("");
}

/** Searches backwards. Remembering recent styles by their parameters, as a number in base 13, spares making a string of each repeat. */
function previousNewStyle(bytes: Buffer, from: number, recent: Float64Array): number {
  for (let start = from; start >= 0; start--) {
    if (bytes[start] !== ESC) continue;
    const final = endOfSequence(bytes, start) - 1;
    if (bytes[final] !== SET_STYLE) continue;
    let digits = 0;
    let slot = 0;
    for (let at = start + 2; at < final; at++) {
      const digit = ((bytes[at] as number) & 0x0f) + 1;
      digits = digits * 13 + digit;
      slot = (slot * 13 + digit) & (RECENT_STYLES - 1);
    }
    if (recent[slot] === digits) continue;
    if (Number.isSafeInteger(digits)) recent[slot] = digits;
    return start;
  }
  return -1;
}
