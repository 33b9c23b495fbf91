import { KIB } from "../../protocol/limits.js";
import { each, type Steps } from "../../protocol/slices.js";
import type { Entry } from "./entry.js";
import { isSystemError } from "./genre.js";
import type { Page } from "./page.js";
import { rankLog } from "./rank.js";
import { type Group, Tally } from "./tally.js";

/** Room is a share of the budget or of this, whichever is more: failures are no shorter for a caller with less room. */
const MIN_SCALE = 16 * KIB;

/**
 * Shows the most valuable lines, and counts those like them. A listing also gets its start and its end, up to the budget.
 * Of output that `isSifted`, only the failures were all counted. Gives whether every distinct failure is shown.
 */
export function* fillWithLog(
  page: Page,
  entries: Entry[],
  budget: number,
  { isListing, isSifted }: { isListing: boolean; isSifted: boolean },
): Steps<boolean> {
  const tally = new Tally();
  yield* each(entries, (entry) => tally.add(entry));
  const isSample = (entry: Entry): boolean =>
    !isListing && entry.kind === "plain" && entry.indent === 0 && tally.isRoutine(entry) && tally.noveltyOf(entry) > 0;

  const counted = new Set<Group>();
  for (const { index, value } of yield* rankLog(entries, tally)) {
    const entry = entries[index] as Entry;
    const group = tally.groupOf(entry);
    const needsCount =
      group.lines > 2 && !counted.has(group) && (entry.isAlarming || entry.kind === "warning" || isSample(entry));
    const limit = Math.min(isListing ? budget / 4 : budget, roomFor(value) * Math.max(MIN_SCALE, budget));
    if (!page.add(index, limit, needsCount ? countMarker(group.lines, isSifted).length : 0)) break;
    if (needsCount) counted.add(group);
  }
  if (isListing) fillWithEnds(page, entries, budget);
  page.closeSmallGaps();

  const shown = new Map<Group, Entry[]>([...counted].map((group) => [group, []]));
  for (const entry of page.shown) shown.get(tally.groupOf(entry))?.push(entry);
  for (const [group, [first, ...others]] of shown) {
    const hidden = group.lines - 1 - others.length;
    if (first && hidden > 1) page.remarks.set(first, countMarker(hidden, isSifted && !first.isAlarming));
  }
  const unshown = new Set(entries.filter(({ kind }) => kind === "failure").map(({ shape }) => shape));
  for (const { shape } of page.shown) unshown.delete(shape);
  return unshown.size === 0;
}

/** Shows the start and the end, and the system's errors in between. If there are none it shows nothing. */
export function fillWithDocument(page: Page, entries: Entry[], budget: number): void {
  entries.every((entry, index) => !isSystemError(entry) || page.add(index, budget / 4));
  if (page.shown.length > 0) fillWithEnds(page, entries, budget);
}

function fillWithEnds(page: Page, entries: Entry[], budget: number): void {
  entries.every((_, index) => page.add(index, budget) && page.add(entries.length - 1 - index, budget));
}

/** The share of the budget that may be in use when a line of this value is added. Only a failure itself can take it all. */
function roomFor(value: number): number {
  return 0.15 + 0.2 * value + 0.65 * value ** 12;
}

function countMarker(count: number, isLowerBound: boolean): string {
  return `[... ${isLowerBound ? "at least " : ""}${count} more like the line above ...]\n`;
}
