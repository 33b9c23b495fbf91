// Looks through the middle of a large log for its distinct failures, and counts their repeats.
// Three steps, each for fewer lines: a search for failure words, a hash that knows a repeat, and the rules.
import { KIB } from "../../protocol/limits.js";
import type { Steps } from "../../protocol/slices.js";
import { byteClass, endOfLine, nextCharacter, startOfLine } from "../../text/bytes.js";
import type { Span } from "../../text/pattern.js";
import type { LogView } from "../log-view.js";
import type { Entry } from "./entry.js";
import { type Mark, Marks } from "./marks.js";
import { readEntries, startOfLineAt } from "./read.js";
import { STEMS } from "./rules.js";
import { StemFinder } from "./stems.js";

const BLOCK = 256 * KIB;
/** Of a huge line, this much is read on each side of a failure word. */
const REACH = KIB;
const BEFORE = 2 * KIB;
const AFTER = 3 * KIB;
const SPACE = byteClass(/[ \t]/);

let finder: StemFinder | undefined;

/** The lines of `middle` that are worth ranking. */
export function* siftFailures(view: LogView, middle: Span): Steps<Entry[]> {
  const marks = yield* markFailures(view, middle);
  const spans = marks.map(({ start, end, hasContext }) => {
    if (!hasContext) return { start, end };
    const stop = end + AFTER < middle.end ? startOfLineAt(view, end + AFTER) : middle.end;
    return { start: startOfLineAt(view, Math.max(middle.start, start - BEFORE)), end: Math.max(end, stop) };
  });
  const entries = yield* readEntries(view, spans, middle.start);
  const counts = new Map<number, number>();
  for (const { start, count } of marks) {
    counts.set(view.pointAt(start).line, count);
    yield;
  }
  for (const entry of entries) if (entry.isAlarming) entry.times = counts.get(entry.line) ?? 0;
  return entries;
}

function* markFailures(view: LogView, middle: Span): Steps<Mark[]> {
  const marks = new Marks();
  for (const { position, bytes } of view.blocks(middle.start, middle.end, BLOCK)) {
    finder ??= new StemFinder(STEMS);
    const find = finder.in(bytes);
    for (let at = find(0), end = 0; at >= 0; at = find(end)) {
      end = Math.max(at + 1, endOfLine(bytes, at));
      const start = Math.max(startOfLine(bytes, at), at > REACH ? nextCharacter(bytes, at - REACH) : 0);
      // The line under it counts too, since alike headings can stand over different messages.
      const stop = Math.min(at + REACH, SPACE[bytes[end + 1] ?? 0] ? endOfLine(bytes, end + 1) : end);
      if (marks.countIfKnown(bytes, start, stop)) continue;
      marks.judge(bytes.subarray(start, stop + 1), stop - start, position + start);
      yield;
    }
    yield;
  }
  return marks.all;
}
