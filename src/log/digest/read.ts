// Reduces output of any size to a bounded list of lines. Its start and its end are read in full.
// Of what lies between, only the surroundings of the lines that a sieve marks are read.
import { KIB, MIB } from "../../protocol/limits.js";
import { each, type Steps } from "../../protocol/slices.js";
import { LF } from "../../text/bytes.js";
import type { Cleaning } from "../../text/clean.js";
import type { Span } from "../../text/pattern.js";
import type { LogView } from "../log-view.js";
import { Entry } from "./entry.js";

const HEAD = { bytes: 128 * KIB, lines: 2000 };
const TAIL = { bytes: 640 * KIB, lines: 8000 };
/** Of output larger than this, whose sifting takes long enough, only a quarter as much is read at each end. */
const HUGE = 32 * MIB;
/** Small enough to be cleaned and judged between two pauses. */
const BLOCK = 32 * KIB;

export function partsOf(view: LogView, { start, end }: Span): { head: Span; middle: Span; tail: Span } {
  const scale = end - start > HUGE ? 1 / 4 : 1;
  const headEnd = Math.min(
    startOfLineAt(view, Math.min(end, start + scale * HEAD.bytes)),
    view.startOfLine(view.pointAt(start).line + scale * HEAD.lines),
  );
  const tailStart = Math.max(
    startOfLineAt(view, Math.max(start, end - scale * TAIL.bytes)),
    view.startOfLine(view.pointAt(end).line - scale * TAIL.lines),
  );
  const from = Math.max(start, headEnd);
  const to = Math.max(from, tailStart);
  return { head: { start, end: from }, middle: { start: from, end: to }, tail: { start: to, end } };
}

export function startOfLineAt(view: LogView, position: number): number {
  return position - view.lineBefore(position).length;
}

/** The lines of `spans`, which may overlap. `after` is where the text before them ended. */
export function* readEntries(view: LogView, spans: Span[], after: number, cleaning?: Cleaning[]): Steps<Entry[]> {
  const entries: Entry[] = [];
  let reached = after;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    for (const { position, bytes } of view.blocks(Math.max(start, reached), end, BLOCK)) {
      const first = entries.length;
      const { lines, ...changed } = view.clean(bytes, position);
      cleaning?.push(changed);
      const startsMidLine = position > 0 && view.read(position - 1, position)[0] !== LF;
      yield* each(lines, (line, index) => entries.push(new Entry(line, startsMidLine && index === 0)));
      if (position > reached && entries[first]) entries[first].followsGap = true;
      reached = position + bytes.length;
      yield;
    }
  }
  return entries;
}
