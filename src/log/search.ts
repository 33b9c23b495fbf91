import { KIB } from "../protocol/limits.js";
import type { Match } from "../protocol/results.js";
import type { Steps } from "../protocol/slices.js";
import { firstBytes, lastBytes } from "../text/budget.js";
import { countNewlines, LF, nextCharacter, startOfLine, wholeCharacters } from "../text/bytes.js";
import { bytesWithoutColours, cleanLines, cleanText, textOf } from "../text/clean.js";
import { alternateAfter } from "../text/escapes.js";
import type { Pattern } from "../text/pattern.js";
import type { Line } from "../text/transcript.js";
import { Uncoloured } from "../text/uncoloured.js";
import { gapNote } from "./excerpt.js";
import type { LogView } from "./log-view.js";

export interface Found {
  matches: Match[];
  note?: string;
}

/** Small enough that its text is no large object to the garbage collector. */
const BLOCK = 120 * KIB;
/** A line longer than a block is searched in pieces that share this much. */
const OVERLAP = 4 * KIB;
/** What moves the cursor, and the zero bytes between the letters of UTF-16. */
const MOVE = /\r(?!\n)|[\0\x08]|\x1b(?!\[[\d;:]*m|\[K)/g;
/** Nothing that a line held before this is left of it. */
const WIPE = "\r\x1b[K";
/** What a line costs in a result besides its text. */
const LINE_OVERHEAD = 8;

export interface Query {
  pattern: Pattern;
  limit: number;
  /** The first line to search. */
  fromLine: number;
  /** How many lines to give before and after each match. */
  context: number;
}

/** Each line is cleaned on its own, so that a match reads as `log` gives that one line. */
export function* searchLog(view: LogView, query: Query, budget: number): Steps<Found> {
  const { pattern, limit } = query;
  const maxBytes = Math.min(budget, Math.max(256, Math.floor(budget / 8)));
  const matches: Match[] = [];
  const notes: string[] = [];
  let left = budget;
  const takes = (text: string): boolean => {
    const size = Buffer.byteLength(text) + LINE_OVERHEAD;
    if (size > left && matches.length > 0) return false;
    left -= size;
    return true;
  };
  let nextMatch = Infinity;
  for (const match of matchesIn(view, query, maxBytes)) {
    yield;
    if (!match || match.line === matches.at(-1)?.line) continue;
    if (matches.length >= limit || !takes(match.text)) {
      nextMatch = match.line;
      notes.push(`There are more matches: search again with offset ${nextMatch}, or narrow the pattern.`);
      break;
    }
    matches.push(match);
  }

  // Matches come first. What they leave of the budget goes to their context, the nearest lines first.
  const shown = new Set([nextMatch, ...matches.map(({ line }) => line)]);
  let sides = matches.flatMap((match) => (["before", "after"] as const).map((side) => ({ match, side })));
  for (let distance = 1; distance <= query.context && left > 0; distance++) {
    const open: typeof sides = [];
    for (const { match, side } of sides) {
      const line = match.line + (side === "before" ? -distance : distance);
      const text = shown.has(line) ? undefined : lineOf(view, line, maxBytes);
      yield;
      if (text === undefined || !takes(text)) continue;
      shown.add(line);
      match[side] = side === "before" ? [text, ...(match.before ?? [])] : [...(match.after ?? []), text];
      open.push({ match, side });
    }
    sides = open;
  }

  if (matches.length === 0 && pattern.dialectHint) notes.push(pattern.dialectHint);
  const dropped = view.droppedBytes();
  if (dropped > 0) notes.push(gapNote(dropped));
  return notes.length > 0 ? { matches, note: notes.join(" ") } : { matches };
}

/** The start of a line, if the log has it. */
function lineOf(view: LogView, line: number, maxBytes: number): string | undefined {
  const start = view.startOfLine(line);
  if (start >= view.end || view.isDropped(start) || view.pointAt(start).line !== line) return undefined;
  const end = view.startOfLine(line + 1);
  const bytes = view.read(start, Math.min(end, start + BLOCK));
  const text = oneLine(view.clean(bytes, start).lines);
  return Buffer.byteLength(text) <= maxBytes ? text : `${firstBytes(text, maxBytes - Buffer.byteLength("…"))}…`;
}

export function oneLine(lines: Line[]): string {
  return textOf(lines).replace(/\n$/, "").replaceAll("\n", " ");
}

/** Also yields nothing now and then, so that the caller can pause. */
function* matchesIn(view: LogView, { pattern, fromLine }: Query, maxBytes: number): Generator<Match | undefined> {
  const memory = Buffer.allocUnsafeSlow(Math.min(BLOCK, view.end));
  let isLineStart = true;
  for (let { position, alternate } = view.pointAt(view.startOfLine(fromLine)); ; ) {
    // Asked each time, since a running job's log drops segments meanwhile.
    const stretch = view.stretches(position, view.end)[0];
    if (!stretch) return;
    if (stretch.start > position) ({ position, alternate } = view.pointAt(stretch.start));
    const read = view.read(position, Math.min(stretch.end, position + BLOCK), memory);
    const isLast = read.length < BLOCK;
    const length = isLast ? read.length : startOfLine(read, read.length) || wholeCharacters(read);
    const block = read.subarray(0, length);
    const breaksOff = !isLast && block[length - 1] !== LF;

    const plain = alternate ? undefined : bytesWithoutColours(block);
    // Asked before the first pause, in which the block may be dropped, and not at all for most blocks.
    let line = plain ? undefined : view.pointAt(position).line;
    // What has lost its colours is in shared memory, which does not outlast a pause.
    const lines =
      plain === block ? block : plain ? Buffer.from(plain) : yield* cleanEachLine(block, alternate, view.columns);
    let counted = 0;
    for (const { start, end } of pattern.candidateLines(lines)) {
      line ??= view.pointAt(position).line;
      // The ellipses keep `^` and `$` from matching where a huge line was merely cut.
      const before = start > 0 || isLineStart ? "" : "…";
      const text = before + cleanText(lines.subarray(start, end + 1)).replace(/\n$/, "") + (breaksOff ? "…" : "");
      const isMatch = pattern.test(text);
      yield undefined;
      if (!isMatch) continue;
      line += countNewlines(lines.subarray(counted, start));
      counted = start;
      yield { line, text: aroundMatch(text, pattern, maxBytes) };
    }
    yield undefined;

    const step = breaksOff ? nextCharacter(block, length - OVERLAP) : length;
    alternate = alternateAfter(block.subarray(0, step), alternate);
    position = isLast ? stretch.end : position + step;
    isLineStart = !breaksOff;
  }
}

/** As many lines as the block has. Only those in which the cursor moves are worked through one by one. */
function* cleanEachLine(block: Buffer, startsAlternate: boolean, columns: number | undefined): Steps<Buffer> {
  const text = block.toString("latin1");
  const pieces: Buffer[] = [];
  // On a pipe, the alternate screen hides nothing.
  const hasScreen = columns !== undefined;
  let alternate = startsAlternate && hasScreen;
  for (let from = 0; from < block.length; ) {
    MOVE.lastIndex = from;
    const move = MOVE.exec(text)?.index;
    const start = move === undefined ? block.length : startOfLine(block, move);
    const still = block.subarray(from, start);
    pieces.push(alternate ? Buffer.alloc(countNewlines(still), LF) : Buffer.from(new Uncoloured(still).bytes));
    if (move === undefined) break;

    from = block.indexOf(LF, move) + 1 || block.length;
    const wipe = start + Math.max(0, text.slice(start, from).lastIndexOf(WIPE));
    const isWiped = !alternate && !alternateAfter(block.subarray(start, wipe), false);
    const bytes = block.subarray(isWiped ? wipe : start, from);
    pieces.push(Buffer.from(`${oneLine(cleanLines(bytes, { line: 1, alternate, columns }).lines)}\n`));
    alternate = hasScreen && alternateAfter(bytes, alternate);
    yield;
  }
  return Buffer.concat(pieces);
}

function aroundMatch(text: string, pattern: Pattern, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const at = pattern.indexIn(text);
  const room = Math.max(0, maxBytes - Buffer.byteLength("……"));
  const before = lastBytes(text.slice(0, at), Math.floor(room / 3));
  const rest = firstBytes(text.slice(at), room - Buffer.byteLength(before));
  return `${before.length < at ? "…" : ""}${before}${rest}${at + rest.length < text.length ? "…" : ""}`;
}
