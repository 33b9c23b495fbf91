import { isUtf8 } from "node:buffer";
import { formatBytes } from "../protocol/limits.js";
import { binaryStretches } from "./binary.js";
import { BACKSPACE, CR, countNewlines, EMPTY, ESC, LF } from "./bytes.js";
import { COLOURS } from "./escapes.js";
import { CHANGES, type Change, markRecords } from "./pipe-text.js";
import { type Line, type Start, Transcript } from "./transcript.js";
import { Uncoloured } from "./uncoloured.js";

export interface Cleaned extends Cleaning {
  lines: Line[];
}

export interface Cleaning {
  /** Whether some of it was binary, and is only described. */
  binary: boolean;
  /** How else a pipe's bytes differ from the lines. */
  changes?: Iterable<Change>;
}

const MOVES = /[\0-\x08\v-\x1f\x7f-\x9f]/;
const TERMINAL: Start = { line: 1, alternate: false, columns: Infinity };

/** What a person would have seen at a terminal: no escape sequences, and rewritten lines in their final form. */
export function cleanText(bytes: Buffer | string): string {
  return withoutColours(bytes.toString()) ?? textOf(cleanLines(Buffer.from(bytes), TERMINAL).lines);
}

/** `shown` is the start of the first line, which the reader has already: it comes again only if it is rewritten. */
export function cleanLines(bytes: Buffer, start: Start, shown: Buffer = EMPTY): Cleaned {
  const isPipe = start.columns === undefined;
  const changes = new Set<Change>();
  let before = shown.toString();
  const mayBePlain = (isPipe || !start.alternate) && isUtf8(bytes) && withoutColours(before) !== undefined;
  const plain = mayBePlain ? withoutColours(bytes.toString()) : undefined;
  if (plain !== undefined) {
    if (isPipe && bytes.includes(CR)) changes.add("crlf");
    return { lines: splitLines(plain, start.line), binary: false, changes };
  }

  const transcript = new Transcript(start);
  const write = (piece: Buffer): void => {
    if (isPipe && !isUtf8(piece)) changes.add("invalid");
    // Whether a CR redraws depends on its whole line, the part that was shown too.
    const text = isPipe ? markRecords(before + piece, before.length, changes) : before + piece;
    if (before !== "") {
      transcript.write(text.slice(0, before.length));
      transcript.markShown();
    }
    transcript.write(text.slice(before.length));
    before = "";
  };
  const stretches = binaryStretches(bytes);
  let from = 0;
  for (const { start, end } of stretches) {
    write(bytes.subarray(from, start));
    transcript.describe(`[${formatBytes(end - start)} of binary output]`, countNewlines(bytes.subarray(start, end)));
    from = end;
  }
  write(bytes.subarray(from));
  return { lines: transcript.lines(), binary: stretches.length > 0, changes };
}

/** One sentence on how these parts of an answer differ from the bytes, if that is more than colours and progress. */
export function cleaningNote(parts: Cleaning[]): string | undefined {
  const changes = new Set(parts.flatMap(({ changes = [] }) => [...changes]));
  const clauses: string[] = [...changes].map((change) => CHANGES[change]);
  if (parts.some(({ binary }) => binary)) clauses.unshift("binary output is described, not shown");
  const text = clauses.join("; ");
  return text ? `${text.charAt(0).toUpperCase()}${text.slice(1)}: \`hawser log --raw\` has the bytes.` : undefined;
}

export function textOf(lines: Line[]): string {
  return lines.reduce((text, line) => text + line.text, "");
}

/** Most output never moves the cursor, and needs no transcript. Undefined for the rest. */
function withoutColours(text: string): string | undefined {
  if (!MOVES.test(text)) return text;
  const plain = text.replaceAll("\r\n", "\n").replace(COLOURS, "");
  return MOVES.test(plain) ? undefined : plain;
}

function splitLines(text: string, firstLine: number): Line[] {
  const lines: Line[] = [];
  for (let from = 0; from < text.length; ) {
    const end = text.indexOf("\n", from) + 1 || text.length;
    lines.push({ line: firstLine + lines.length, text: text.slice(from, end) });
    from = end;
  }
  return lines;
}

/** The same for bytes, in which a search for a literal is quicker. Valid only until the next call. */
export function bytesWithoutColours(bytes: Buffer): Buffer | undefined {
  for (let at = bytes.indexOf(CR); at >= 0; at = bytes.indexOf(CR, at + 1)) if (bytes[at + 1] !== LF) return undefined;
  const plain = new Uncoloured(bytes).bytes;
  return [ESC, BACKSPACE, 0].some((control) => plain.includes(control)) ? undefined : plain;
}
