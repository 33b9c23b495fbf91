// Reduces output of any size to a bounded list of lines. Its start and its end are read in full.
// Of what lies between, only the surroundings of the lines that a sieve marks are read.
import { KIB } from "../../protocol/limits.js";
import type { Span } from "../../text/pattern.js";
import type { LogView } from "../log-view.js";
import { each, type Steps } from "../slices.js";
import { Entry } from "./entry.js";

const HEAD = { bytes: 128 * KIB, lines: 2000 };
const TAIL = { bytes: 640 * KIB, lines: 8000 };
/** Small enough to be cleaned and judged between two pauses. */
const BLOCK = 32 * KIB;

export function partsOf(view: LogView, { start, end }: Span): { head: Span; middle: Span; tail: Span } {
  const lineAt = (position: number): number => view.pointAt(position).line;
  const headEnd = Math.min(
    startOfLineAt(view, Math.min(end, start + HEAD.bytes)),
    view.startOfLine(lineAt(start) + HEAD.lines),
  );
  const tailStart = Math.max(
    startOfLineAt(view, Math.max(start, end - TAIL.bytes)),
    view.startOfLine(Math.max(1, lineAt(end) - TAIL.lines)),
  );
  const from = Math.max(start, headEnd);
  const to = Math.max(from, tailStart);
  return { head: { start, end: from }, middle: { start: from, end: to }, tail: { start: to, end } };
}

export function startOfLineAt(view: LogView, position: number): number {
  return position - view.lineBefore(position).length;
}

/** The lines of `spans`, which are in order and may overlap. `after` is where the text before them ended. */
export function* readEntries(view: LogView, spans: Span[], after: number): Steps<Entry[]> {
  const entries: Entry[] = [];
  let reached = after;
  for (const { start, end } of spans) {
    for (const { position, bytes } of view.blocks(Math.max(start, reached), end, BLOCK)) {
      const first = entries.length;
      const { lines } = view.clean(bytes, position);
      yield* each(lines, (line) => entries.push(new Entry(line)));
      if (position > reached && entries[first]) entries[first].followsGap = true;
      reached = position + bytes.length;
      yield;
    }
  }
  return entries;
}
