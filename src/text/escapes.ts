// The grammar of escape sequences, in the two forms that its readers need: a scanner of bytes for the paths that every
// byte of a flood takes, and an expression for the decoded text that is about to be shown.
import { ESC, wholeCharacters } from "./bytes.js";

const MAX_SEQUENCE = 64;
const BRACKET = 0x5b;
const PARENTHESIS = 0x28;
const QUESTION_MARK = 0x3f;
export const SET_STYLE = 0x6d;
export const ERASE_IN_LINE = 0x4b;

/** The end of the `ESC [` or `ESC (` sequence at `start`: past the buffer if it is cut short, `start + 1` if there is none. */
export function endOfSequence(bytes: Buffer, start: number): number {
  const length = bytes.length;
  if (start + 1 >= length) return length + 1;
  const introducer = bytes[start + 1];
  if (introducer !== BRACKET && introducer !== PARENTHESIS) return start + 1;
  for (let at = start + 2; at < start + MAX_SEQUENCE; at++) {
    if (at === length) return length + 1;
    const byte = bytes[at] as number;
    if (byte < 0x20 || byte > 0x7e) break;
    if (byte >= 0x40 || introducer === PARENTHESIS) return at + 1;
  }
  return start + 1;
}

/** Whether the sequence from `start` to `end` changes only how text looks. */
export function isColour(bytes: Buffer, start: number, end: number): boolean {
  const final = bytes[end - 1];
  // `grep --color` puts "erase to the end of the line" after each colour, and `tput sgr0` a choice of characters before it.
  return final === SET_STYLE || (end === start + 3 && (final === ERASE_IN_LINE || bytes[start + 1] === PARENTHESIS));
}

/** The last byte of a CSI sequence that is not a private one, and else 0. */
export function standardFinal(bytes: Buffer, start: number, end: number): number {
  const first = bytes[start + 2] as number;
  const isPrivate = (first >= 0x3c && first <= QUESTION_MARK) || (bytes[end - 2] as number) < 0x30;
  return end > start + 2 && bytes[start + 1] === BRACKET && !isPrivate ? (bytes[end - 1] ?? 0) : 0;
}

/** Each kind of sequence, short of its end. A string also ends at a newline, so that a stray one swallows little. */
const CSI = String.raw`\x1b\[([ -?]*)`;
const STRING = String.raw`\x1b[\]PX^_][^\x07\x18\x1a\x1b\n]*`;
const OTHER = String.raw`\x1b[ -/]*`;

/** One control sequence or character; a CSI sequence gives its parameters and its last character. */
export const CONTROL: RegExp = new RegExp(
  String.raw`${CSI}([@-~]?)|${STRING}(?:\x07|\x1b\\)?|${OTHER}[0-~]?|[\0-\x1f\x7f-\x9f]`,
  "g",
);

/** The sequences that a line reads the same without. */
export const COLOURS: RegExp = new RegExp(String.raw`${CSI}m|\x1b\[K`, "g");

const UNFINISHED = new RegExp(`^(?:${CSI}|${STRING}|${OTHER})$`);

/** The length of `bytes` without a last character or escape sequence that is not yet whole. */
export function wholeLength(bytes: Buffer): number {
  const start = bytes.lastIndexOf(ESC);
  if (start < 0 || !UNFINISHED.test(bytes.toString("latin1", start))) return wholeCharacters(bytes);
  // A last ESC may be half of the terminator of a string sequence.
  const opener = start > 0 && start === bytes.length - 1 ? bytes.lastIndexOf(ESC, start - 1) : -1;
  return opener >= 0 && UNFINISHED.test(bytes.toString("latin1", opener, start)) ? opener : start;
}

/** Whether this CSI sequence enters the alternate screen or leaves it; undefined if it does neither. */
export function switchesScreen(parameters: string, final: string): boolean | undefined {
  if (final !== "h" && final !== "l") return undefined;
  return /^\?(\d*;)*(1049|1047|47)(;|$)/.test(parameters) ? final === "h" : undefined;
}

/** No sequence that switches screens is longer. */
export const SWITCH_LENGTH = 32;

/** Whether the alternate screen is on after these bytes. */
export function alternateAfter(bytes: Buffer, before: boolean): boolean {
  if (!bytes.includes(ESC)) return before;
  let alternate = before;
  let switchedAt = 0;
  for (let at = bytes.indexOf(QUESTION_MARK, 2); at >= 0; at = bytes.indexOf(QUESTION_MARK, at + 1)) {
    // Most such sequences hide or show the cursor, with the number 25.
    if (bytes[at - 2] !== ESC || bytes[at - 1] !== BRACKET || (bytes[at + 1] === 0x32 && bytes[at + 3] !== 0x3b))
      continue;
    const end = endOfSequence(bytes, at - 2);
    if (end > Math.min(bytes.length, at - 2 + SWITCH_LENGTH) || end <= at) continue;
    const entered = switchesScreen(bytes.toString("latin1", at, end - 1), bytes.toString("latin1", end - 1, end));
    if (entered !== undefined) [alternate, switchedAt] = [entered, at];
  }
  return alternate && !bytes.includes("\x1bc", switchedAt);
}
