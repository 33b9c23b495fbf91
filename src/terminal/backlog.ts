import { KIB } from "../protocol/limits.js";
import { CR, EMPTY, ESC, LF } from "../text/bytes.js";

const SHIFT_OUT = 0x0e;
const SHIFT_IN = 0x0f;
const BRACKET = 0x5b;
const ZERO = 0x30;
const SEMICOLON = 0x3b;
/** In UTF-8, the first byte of the C1 controls. */
const C1_LEAD = 0xc2;
const SET_STYLE = 0x6d;
const ERASE_IN_LINE = 0x4b;
const MOVE_TO_COLUMN = 0x47;
const NOT_TEXT = [ESC, SHIFT_OUT, SHIFT_IN, C1_LEAD];
const RECENT_STYLES = 1024;

export const BACKLOG_BYTES = 256 * KIB;

/** Plain output that has not been drawn yet. It changes no mode and asks nothing, so it can wait, and most of it never needs drawing. */
export class Backlog {
  #buffer = EMPTY;
  #length = 0;
  #state: "text" | "escape" | "parameters" | "c1" = "text";

  get length(): number {
    return this.#length;
  }

  /**
   * Whether the next chunk of the stream is plain: text, line controls, colours, and moves within a line.
   * It must see every chunk, because a sequence may span two.
   */
  isPlain(chunk: Buffer): boolean {
    // Four native searches cost far less than a look at each byte.
    if (this.#state === "text" && !NOT_TEXT.some((byte) => chunk.includes(byte))) return true;
    let plain = true;
    let state = this.#state;
    for (let at = 0; at < chunk.length; at++) {
      if (state === "text") at = skipText(chunk, at);
      const byte = chunk[at];
      if (byte === undefined) break;
      if (state === "parameters" && isParameter(byte)) continue;
      if (state === "escape" && byte === BRACKET) {
        state = "parameters";
        continue;
      }
      if (state === "parameters") plain &&= byte === SET_STYLE || byte === ERASE_IN_LINE || byte === MOVE_TO_COLUMN;
      else if (state === "c1") plain &&= byte >= 0xa0;
      else plain &&= state === "text" && byte !== SHIFT_OUT && byte !== SHIFT_IN;
      state = byte === ESC ? "escape" : byte === C1_LEAD ? "c1" : "text";
    }
    this.#state = state;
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

  /** Empties the backlog. The bytes are valid until the next `append`. */
  take(): Buffer {
    const held = this.#buffer.subarray(0, this.#length);
    this.#length = 0;
    return held;
  }
}

/** Skips text, and the colours that lie whole within the chunk, in one tight loop: every byte of a flood comes through here. */
function skipText(chunk: Buffer, from: number): number {
  const { length } = chunk;
  for (let at = from; at < length; at++) {
    const byte = chunk[at] as number;
    if (byte > ESC ? byte !== C1_LEAD : byte <= CR) continue;
    if (byte !== ESC || at + 2 >= length || chunk[at + 1] !== BRACKET) return at;
    let end = at + 2;
    while (end < length - 1 && isParameter(chunk[end] as number)) end++;
    if (chunk[end] !== SET_STYLE) return at;
    at = end;
  }
  return length;
}

function isParameter(byte: number): boolean {
  return byte >= ZERO && byte <= SEMICOLON;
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
  const last = bytes.length - 1;
  for (let start = from; start >= 0; start--) {
    if (bytes[start] !== ESC || start + 2 > last) continue;
    let digits = 0;
    let slot = 0;
    let end = start + 2;
    for (; end < last && isParameter(bytes[end] as number); end++) {
      const digit = (bytes[end] as number) - ZERO + 1;
      digits = digits * 13 + digit;
      slot = (slot * 13 + digit) & (RECENT_STYLES - 1);
    }
    if (bytes[end] !== SET_STYLE || recent[slot] === digits) continue;
    if (Number.isSafeInteger(digits)) recent[slot] = digits;
    return start;
  }
  return -1;
}
