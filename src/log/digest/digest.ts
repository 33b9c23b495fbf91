// The digest of output that is over its budget: see docs/digest.md. It reads a bounded list of lines (read.ts, sieve.ts),
// tells what they are (genre.ts), gives each a value (rank.ts), and shows the best of them in order (fill.ts, page.ts).

import type { Steps } from "../../protocol/slices.js";
import { joinNotes } from "../../protocol/text.js";
import { type Cleaning, cleaningNote } from "../../text/clean.js";
import type { Span } from "../../text/pattern.js";
import { type Excerpt, gapNote } from "../excerpt.js";
import type { LogView } from "../log-view.js";
import { fillWithDiff, siftFiles } from "./diff.js";
import { fillWithDocument, fillWithLog } from "./fill.js";
import { genreOf, isDiff, isHistory } from "./genre.js";
import { Page } from "./page.js";
import { partsOf, readEntries } from "./read.js";
import { siftFailures } from "./sieve.js";

/** Below this, markers would take most of the room. */
const MIN_BUDGET = 256;
const HOW_TO_READ = "This is a digest: `log` (with offset and limit) and `search` have the omitted lines.";
const TOO_MANY_FAILURES = "Some of them report failures that are not shown.";
const TOO_MANY_FILES = "There is no room to name every file: `git diff --stat` lists them.";

/** Undefined for output that is better read from its start and its end, unless it `isLog`. */
export function* digestOf(view: LogView, range: Span, budget: number, isLog = false): Steps<Excerpt | undefined> {
  if (budget < MIN_BUDGET) return undefined;
  const { head, middle, tail } = partsOf(view, range);
  const cleaning: Cleaning[] = [];
  const start = yield* readEntries(view, [head], head.start, cleaning);
  const end = yield* readEntries(view, [tail], middle.start, cleaning);
  const sample = [...start, ...end];
  if (isHistory(sample)) return undefined;
  const diff = isDiff(sample);
  const entries = [...start, ...(yield* (diff ? siftFiles : siftFailures)(view, middle)), ...end];

  const page = new Page(entries, view.pointAt(range.start).line, view.pointAt(range.end - 1).line);
  const notes = [HOW_TO_READ];
  if (diff) {
    if (!(yield* fillWithDiff(page, entries, budget))) notes.push(TOO_MANY_FILES);
  } else {
    const genre = isLog ? "log" : yield* genreOf(entries);
    const traits = { isListing: genre === "listing", isSifted: middle.start < middle.end };
    if (genre === "document") fillWithDocument(page, entries, budget);
    else if (!(yield* fillWithLog(page, entries, budget, traits))) notes.push(TOO_MANY_FAILURES);
  }
  if (page.shown.length === 0) return undefined;
  const stored = view.stretches(range.start, range.end);
  if (stored.length > 1 || stored[0]?.start !== range.start) notes.push(gapNote(view.droppedBytes()));
  return { ...page.render(), note: joinNotes(...notes, cleaningNote(cleaning)) };
}
