// The digest of output that is over its budget: see docs/digest.md. It reads a bounded list of lines (read.ts, sieve.ts),
// tells what they are (genre.ts), gives each a value (rank.ts), and shows the best of them in order (page.ts).
import { KIB } from "../../protocol/limits.js";
import type { Span } from "../../text/pattern.js";
import { type Excerpt, gapNote } from "../excerpt.js";
import type { LogView } from "../log-view.js";
import { each, type Steps } from "../slices.js";
import { fillWithDiff, siftFiles } from "./diff.js";
import type { Entry } from "./entry.js";
import { genreOf } from "./genre.js";
import { Page } from "./page.js";
import { rankLog } from "./rank.js";
import { partsOf, readEntries } from "./read.js";
import { siftFailures } from "./sieve.js";
import { type Group, Tally } from "./tally.js";

/** Below this, markers would take most of the room. */
const MIN_BUDGET = 256;
/** The digest of a log is scaled to at least this budget, since failures are no shorter for a caller with less room. */
const MIN_SCALE = 16 * KIB;
const HOW_TO_READ = "This is a digest: `log` (with offset and limit) and `search` have the omitted lines.";

/** Undefined for output that is better read from its start and its end. */
export function* digestOf(view: LogView, range: Span, budget: number, isLog = false): Steps<Excerpt | undefined> {
  if (budget < MIN_BUDGET) return undefined;
  const { head, middle, tail } = partsOf(view, range);
  const start = yield* readEntries(view, [head], head.start);
  const end = yield* readEntries(view, [tail], middle.start);
  const genre = isLog ? "log" : yield* genreOf([...start, ...end]);
  if (genre === "document") return undefined;
  const between = yield* (genre === "diff" ? siftFiles : siftFailures)(view, middle);
  const entries = [...start, ...between, ...end];

  const page = new Page(entries, view.pointAt(range.start).line, view.pointAt(range.end - 1).line);
  const notes = [HOW_TO_READ];
  let counts: Map<Entry, string> | undefined;
  if (genre === "log") counts = yield* fillWithLog(page, entries, budget, middle.start < middle.end);
  else notes.push((yield* fillWithDiff(page, entries, budget)) ?? "");
  if (page.shown.length === 0) return undefined;
  if (view.stretches(range.start, range.end).length > 1 || view.isDropped(range.start))
    notes.push(gapNote(view.droppedBytes()));
  return { ...page.render(counts), note: notes.join(" ").trim() };
}

/** Gives the counts to print. In a log that `isSifted`, only failures were all counted. */
function* fillWithLog(page: Page, entries: Entry[], budget: number, isSifted: boolean): Steps<Map<Entry, string>> {
  const tally = new Tally();
  yield* each(entries, (entry) => tally.add(entry));
  const values = yield* rankLog(entries, tally);
  const valueAt = (index: number): number => values[index] as number;
  const ranked = [...values.keys()].filter((index) => valueAt(index) > 0.05).sort((a, b) => valueAt(b) - valueAt(a));

  const counted = new Map<Group, Entry>();
  for (const index of ranked) {
    const entry = entries[index] as Entry;
    const group = tally.groupOf(entry);
    const isCountable = entry.isAlarming || entry.kind === "warning" || (entry.kind === "plain" && entry.indent === 0);
    const needsCount = isCountable && group.lines > 3 && !counted.has(group);
    const limit = Math.min(budget, roomFor(valueAt(index)) * Math.max(MIN_SCALE, budget));
    if (!page.add(index, limit, needsCount ? countMarker(group.lines, true).length : 0)) break;
    if (needsCount) counted.set(group, entry);
  }
  page.closeSmallGaps();

  const shown = new Map<Group, number>();
  for (const entry of page.shown) shown.set(tally.groupOf(entry), (shown.get(tally.groupOf(entry)) ?? 0) + 1);
  const counts = new Map<Entry, string>();
  for (const [group, entry] of counted) {
    const hidden = group.lines - (shown.get(group) as number);
    if (hidden > 2) counts.set(entry, countMarker(hidden, isSifted && !entry.isAlarming));
  }
  return counts;
}

/** The share of the budget that may be in use when a line of this value is added. */
function roomFor(value: number): number {
  return 0.04 + 0.36 * value + 0.6 * value ** 8;
}

function countMarker(count: number, isLowerBound: boolean): string {
  return `[... ${isLowerBound ? "at least " : ""}${count} more like the line above ...]\n`;
}
