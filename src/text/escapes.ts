import { ESC, wholeCharacters } from "./bytes.js";

/**
 * One control sequence or character; a CSI sequence gives its parameters and its last character.
 * A string sequence also ends at a newline, so that a stray one cannot swallow the output after it.
 */
export const CONTROL =
  /\x1b\[([ -?]*)([@-~]?)|\x1b[\]PX^_][^\x07\x18\x1a\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\0-\x1f\x7f-\x9f]/g;

const UNFINISHED = /^\x1b(?:\[[ -?]*|[\]PX^_][^\x07\x18\x1a\x1b\n]*|[ -/]*)$/;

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
  for (let at = bytes.indexOf(0x3f, 2); at >= 0; at = bytes.indexOf(0x3f, at + 1)) {
    // Most such sequences hide or show the cursor, with the number 25.
    if (bytes[at - 2] !== ESC || bytes[at - 1] !== 0x5b || (bytes[at + 1] === 0x32 && bytes[at + 3] !== 0x3b)) continue;
    const [, parameters = "", final = ""] =
      /^([\d;?]*)(.?)/.exec(bytes.toString("latin1", at, at + SWITCH_LENGTH - 2)) ?? [];
    const entered = switchesScreen(parameters, final);
    if (entered !== undefined) [alternate, switchedAt] = [entered, at];
  }
  return alternate && !bytes.includes("\x1bc", switchedAt);
}
