import { formatBytes, KIB, MIB } from "../protocol/limits.js";
import type { Omitted } from "../protocol/results.js";
import { keep, sizeOf } from "../text/budget.js";
import { nextCharacter } from "../text/bytes.js";
import { type Cleaned, cleaningNote, textOf } from "../text/clean.js";
import { wholeLength } from "../text/escapes.js";
import type { Span } from "../text/pattern.js";
import { gapMarker } from "./digest/page.js";
import type { LogView } from "./log-view.js";

export interface Excerpt {
  output: string;
  omitted?: Omitted;
  /** What cleaning changed, that the log has a gap, how to read what was cut. */
  note?: string;
}

export interface Range extends Span {
  /** The reader already has the start of the first line. */
  continues?: boolean;
  /** The lines that were asked for, which a position in a gap does not tell. */
  lines?: { first: number; last: number };
}

/** The two ends of a range, each with the line in which it breaks off. */
interface Ends {
  head: Cleaned;
  headStop: number;
  tail: Cleaned;
  tailStop: number;
}

const NOTHING: Cleaned = { lines: [], binary: false };
/** Progress bars shrink to almost nothing, so the search for enough text has to end somewhere. */
const MAX_WINDOW = MIB;

/** The clean text of a range; over the budget, its start and its end. Only those are read. */
export function excerptOf(view: LogView, range: Range, budget: number): Excerpt {
  const { start, end } = range;
  if (start >= end && !view.isDropped(start)) return { output: "" };
  const stretches = view.stretches(start, end);
  const dropped = view.isDropped(start) || stretches[0]?.end !== end ? view.droppedBytes() : 0;
  for (let window = budget + 4 * KIB; ; window = Math.min(8 * window, MAX_WINDOW)) {
    if (dropped === 0 && end - start <= 2 * window) {
      const all = view.clean(view.read(start, end), start, range.continues);
      if (sizeOf(all.lines) > budget) return join({ head: all, headStop: 0, tail: all, tailStop: 0 }, budget, 0);
      const note = cleaningNote([all]);
      return { output: textOf(all.lines), ...(note && { note }) };
    }
    const ends = readEnds(view, range, stretches, window);
    if (window >= MAX_WINDOW || !gainsByWidening(view, range, ends, budget)) return join(ends, budget, dropped);
  }
}

function gainsByWidening(view: LogView, { start, end }: Span, ends: Ends, budget: number): boolean {
  const isShort = (side: Cleaned): boolean => side !== NOTHING && sizeOf(side.lines) <= budget / 2;
  if (end - start <= 2 * MAX_WINDOW) return isShort(ends.head) || isShort(ends.tail);
  // More of a progress bar that outlasts the widest window shows nothing new.
  return (
    (isShort(ends.head) && view.startOfLine(ends.headStop + 1) <= start + MAX_WINDOW) ||
    (isShort(ends.tail) && view.startOfLine(ends.tailStop) >= end - MAX_WINDOW)
  );
}

function readEnds(view: LogView, range: Range, stretches: Span[], window: number): Ends {
  const [first, last] = [stretches[0], stretches.at(-1)];
  const ends: Ends = { head: NOTHING, headStop: 0, tail: NOTHING, tailStop: 0 };
  let headEnd = range.start;
  if (first?.start === range.start) {
    const bytes = view.read(first.start, Math.min(first.end, first.start + window));
    headEnd += wholeLength(bytes);
    ends.head = view.clean(bytes.subarray(0, headEnd - first.start), first.start, range.continues);
  }
  ends.headStop = Math.max(view.pointAt(headEnd).line, range.lines?.first ?? 1);
  let tailStart = view.stretches(range.end, view.end)[0]?.start ?? view.end;
  if (last?.end === range.end) {
    const from = Math.max(last.start, last.end - window);
    const bytes = view.read(from, last.end);
    tailStart = from + nextCharacter(bytes, 0);
    ends.tail = view.clean(bytes.subarray(tailStart - from), tailStart);
  }
  ends.tailStop = Math.min(view.pointAt(tailStart).line, range.lines?.last ?? Infinity);
  // A line that a window cuts short says little beside whole ones.
  const cut = ends.head.lines.slice(-1).filter(({ text }) => !text.endsWith("\n"));
  if (!ends.head.binary && cut.length > 0 && sizeOf(cut) < KIB) ends.head.lines.pop();
  if (ends.tail.lines.length > 1 && sizeOf(ends.tail.lines.slice(0, 1)) < KIB) ends.tail.lines.shift();
  return ends;
}

function join(ends: Ends, budget: number, dropped: number): Excerpt {
  const largest = Math.max(ends.tailStop, ends.tail.lines.at(-1)?.line ?? 0);
  const room = Math.max(0, budget - markerFor(largest, largest + 1).length - 2);
  const head = keep("start", ends.head.lines, Math.floor(room / 2));
  const tail = keep("end", ends.tail.lines, room - Buffer.byteLength(head.text));
  const first = head.stoppedAt ?? Math.min(ends.headStop, (ends.head.lines.at(-1)?.line ?? Infinity) + 1);
  const last = Math.max(first, tail.stoppedAt ?? ends.tailStop);
  const lines = last - first + 1;

  const notes = head.text === "" && tail.text === "" && dropped > 0 ? [] : [howToRead(first, last)];
  if (dropped > 0) notes.push(gapNote(dropped));
  const cleaning = cleaningNote([ends.head, ends.tail]);
  if (cleaning) notes.push(cleaning);
  const newline = head.text === "" || head.text.endsWith("\n") ? "" : "\n";
  return {
    output: `${head.text}${newline}${markerFor(first, last)}\n${tail.text}`,
    omitted: { fromLine: first, lines },
    note: notes.join(" "),
  };
}

function howToRead(first: number, last: number): string {
  return first === last
    ? `Line ${first} is cut: \`search\` finds parts of it, and \`hawser log --raw\` has all of it.`
    : `Lines ${first} to ${last} are left out: read them with \`log\` (offset ${first} and a limit), or use \`search\`.`;
}

function markerFor(first: number, last: number): string {
  return first === last ? `[... line ${first} cut ...]` : gapMarker(first, last).trimEnd();
}

export function gapNote(dropped: number): string {
  return `The log has a gap: ${formatBytes(dropped)} were dropped, since it keeps only its start and its latest part.`;
}
