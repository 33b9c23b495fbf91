// What a terminal would make of a control character is not what a pipe's reader needs: there NUL, a form feed and often
// a lone CR separate records, which must be neither joined nor overwritten. This marks them, and names what is changed.

/** Stands for any separator. A transcript of a pipe starts a new line after it. */
export const RECORD_END = "\x1e";

/** What cleaning does to a pipe's bytes, beyond colours and redrawn progress, in the words of the note. */
export const CHANGES = {
  crlf: "CRLF is shown as LF",
  cr: "a lone CR is shown as a line break",
  counter: "of lines that a lone CR ends and that differ only in numbers, the last is shown",
  nul: "NUL is shown as a line break",
  utf16: "the NUL bytes of UTF-16 are left out",
  formFeed: "a form feed is shown as a line break",
  separator: "a separator character is shown as a line break",
  control: "control characters are left out",
  invalid: "bytes that are not UTF-8 are shown as \ufffd",
} as const;

export type Change = keyof typeof CHANGES;

const UTF16 = /^\ufffd\ufffd|^\0[^\0]\0|\0\n\0|(?:[^\0]\0){12}/;
/** One in the midst of bytes that are no text is just another of them. */
const SEPARATING_NUL = /(?<!\ufffd)\0|\0(?!\ufffd)/g;
const SEPARATORS = { formFeed: /\f/g, separator: /[\v\x1c-\x1f]/g } as const;
/** Those that have no part in drawing or in escape sequences. */
const STRAY = /[\x01-\x06\x10-\x17\x19\x7f-\x9f]/;
/** Only a program that draws starts with a CR, moves the cursor, erases, or wipes a line with blanks. */
const DRAWS = /^\r(?!.*\r$)|\x08|\x1b\[\d*[A-K]|\x1b\[\?25|\r {2,}\r/s;
const PROGRESS =
  /\d ?%|\d ?(?:\/|of) ?\d|\.\.\.|…|#{3}|=>|B\/s|\d:\d\d|[\u2500-\u25ff\u2800-\u28ff]|(?:^| )[-\\|/] *$|^[-\\|/] /;
/** What separates the fields of a table, and not the thousands of a number. */
const FIELDS = /\t|[,;](?!\d{3}\b)\S/;
const FEWEST_COUNTED = 8;

/** The same text, of the same length, with `RECORD_END` for each separator. Adds to `changes` what lies after `from`. */
export function markRecords(text: string, from: number, changes: Set<Change>): string {
  const isUtf16 = text.includes("\0") && UTF16.test(text);
  const fresh = text.slice(from);
  if (fresh.includes("\r\n")) changes.add("crlf");
  if (fresh.includes("\0")) changes.add(isUtf16 ? "utf16" : "nul");
  if (STRAY.test(fresh)) changes.add("control");
  let marked = text;
  for (const [change, separator] of Object.entries(SEPARATORS)) {
    if (fresh.search(separator) >= 0) changes.add(change as Change);
    marked = marked.replace(separator, RECORD_END);
  }
  if (isUtf16) return marked;
  const lines = marked.replace(SEPARATING_NUL, RECORD_END).split("\n");
  return lines.map((line, index) => markReturns(line, index < lines.length - 1, changes)).join("\n");
}

/** Keeps the CRs of a line that redraw it, and marks the others. In doubt, nothing is overwritten. */
function markReturns(line: string, isFinished: boolean, changes: Set<Change>): string {
  if (!line.includes("\r") || DRAWS.test(line)) return line;
  const pieces = line.split("\r");
  const last = pieces.findLastIndex(Boolean);
  const frames = pieces.slice(0, Math.max(last, 0)).filter(Boolean);
  if (frames.length === 0) return line;

  const mostly = (holds: (frame: string, index: number) => boolean): boolean =>
    2 * frames.filter(holds).length >= frames.length;
  const isProgress = (frame: string): boolean => PROGRESS.test(frame) && !FIELDS.test(frame);
  const showsProgress = mostly(isProgress);
  // A file whose lines end in CR has no newline, but a counter is closed by one.
  const mayCount = !showsProgress && isFinished && frames.length >= FEWEST_COUNTED;
  const shape = (frame = ""): string => frame.replace(/ *\d+/g, "0");
  const counts = (frame: string, next?: string): boolean => shape(frame) === shape(next) && !FIELDS.test(frame);
  const isCounter = mayCount && mostly((frame, index) => counts(frame, frames[index + 1]));
  if (isCounter) changes.add("counter");

  const withEnd = (piece: string, index: number): string => {
    const redrawn = showsProgress ? isProgress(piece) : isCounter && counts(piece, pieces[index + 1]);
    if (redrawn || piece === "" || index >= last) return `${piece}\r`;
    changes.add("cr");
    return piece + RECORD_END;
  };
  return pieces.map(withEnd).join("").slice(0, -1);
}
