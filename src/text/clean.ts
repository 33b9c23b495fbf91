import { isUtf8 } from "node:buffer";
import { formatBytes } from "../protocol/limits.js";
import { binaryStretches } from "./binary.js";
import { BACKSPACE, CR, countNewlines, EMPTY, ESC, LF } from "./bytes.js";
import { type Line, type Start, Transcript } from "./transcript.js";
import { Uncoloured } from "./uncoloured.js";

export interface Cleaned {
  lines: Line[];
  /** Whether some of it was binary, and is only described. */
  binary: boolean;
}

const COLOUR = /\x1b\[(?:[\d;:]*m|K)|\r(?=\n)/g;
const BEYOND_COLOUR = /[\0-\x08\v\f\x0e-\x1a\x1c-\x1f\x7f-\x9f]|\r(?!\n)|\x1b(?!\[(?:[\d;:]*m|K))/;
const TOP: Start = { line: 1, alternate: false };

/** What a person would have seen: no escape sequences, and rewritten lines in their final form. */
export function cleanText(bytes: Buffer | string): string {
  return withoutColours(bytes.toString()) ?? textOf(cleanLines(Buffer.from(bytes), TOP).lines);
}

/** `shown` is the start of the first line, which the reader has already: it comes again only if it is rewritten. */
export function cleanLines(bytes: Buffer, start: Start, shown: Buffer = EMPTY): Cleaned {
  const mayBePlain = !start.alternate && isUtf8(bytes) && withoutColours(shown.toString()) !== undefined;
  const plain = mayBePlain ? withoutColours(bytes.toString()) : undefined;
  if (plain !== undefined) return { lines: splitLines(plain, start.line), binary: false };

  const transcript = new Transcript(start);
  if (shown.length > 0) {
    transcript.write(shown.toString());
    transcript.markShown();
  }
  const stretches = binaryStretches(bytes);
  let from = 0;
  for (const { start, end } of stretches) {
    transcript.write(bytes.toString("utf8", from, start));
    transcript.describe(`[${formatBytes(end - start)} of binary output]`, countNewlines(bytes.subarray(start, end)));
    from = end;
  }
  transcript.write(bytes.toString("utf8", from));
  return { lines: transcript.lines(), binary: stretches.length > 0 };
}

export function textOf(lines: Line[]): string {
  return lines.reduce((text, line) => text + line.text, "");
}

/** Most output never moves the cursor, and needs no transcript. Undefined for the rest. */
function withoutColours(text: string): string | undefined {
  return BEYOND_COLOUR.test(text) ? undefined : text.replace(COLOUR, "");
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
