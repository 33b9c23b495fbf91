// Gives each line of a log a value from 0 to 1. A failure is worth as much as it is new, and passes its value on to
// the lines around it, less with each step and hardly at all beyond routine output. The end of the log does the same.
import { each, type Steps } from "../slices.js";
import type { Entry } from "./entry.js";
import { DETAIL, TITLE } from "./rules.js";
import type { Tally } from "./tally.js";

/** What a line is worth by itself, if it is the first of its kind. */
const WORTH = { failure: 1, trouble: 0.5, warning: 0.3, rare: 0.25, routine: 0.1, start: 0.7, end: 0.9 };
/** What is left of a failure's value after one step away from it. */
const FADE = { after: 0.87, before: 0.72, detail: 0.97, library: 0.78, routine: 0.5, pass: 0.3 };
const MIN_VALUE = 0.1;
const MAX_STEPS = 120;
/** This many lines under a failure can make it new, where its own line is not. */
const BODY_LINES = 3;

export function* rankLog(entries: Entry[], tally: Tally): Steps<Float32Array> {
  const values = new Float32Array(entries.length);
  const raise = (index: number, value: number): void => {
    values[index] = Math.max(values[index] as number, value);
  };
  const spread = (from: number, value: number): void => {
    raise(from, value);
    raise(headingOf(entries, from) ?? from, 0.9 * value);
    for (const step of [1, -1]) passOn(entries, tally, from, step, value, raise);
  };
  const hasFailure = entries.some(({ kind }) => kind === "failure");

  yield* each(entries, (entry, index) => {
    // Of two lines that are otherwise equal, the later is more likely to be why the run ended.
    const lateness = 0.9 + (0.1 * index) / entries.length;
    const novelty = tally.noveltyOf(entry);
    if (entry.isAlarming) {
      const worth = entry.kind === "failure" ? WORTH.failure : WORTH.trouble * (hasFailure ? 1 : 1.6);
      const body = bodyOf(entries, index).map((line) => 0.95 * tally.noveltyOf(line));
      spread(index, worth * lateness * Math.max(novelty, ...(entry.kind === "failure" ? body : [])));
    } else if (entry.kind === "warning") raise(index, WORTH.warning * lateness * novelty);
    else if (entry.kind === "plain")
      raise(index, (tally.isRoutine(entry) ? WORTH.routine : WORTH.rare) * lateness * novelty);
  });

  const filled = [...entries.keys()].filter((index) => entries[index]?.kind !== "blank");
  for (const [rank, index] of filled.slice(0, 2).entries()) raise(index, WORTH.start / (1 + rank));
  let value = WORTH.end;
  for (const index of filled.slice(-MAX_STEPS).reverse()) {
    const entry = entries[index] as Entry;
    const isDull = entry.kind === "pass" || entry.kind === "library" || tally.isRoutine(entry);
    if (!isDull || index === filled.at(-1)) raise(index, value);
    value *= isDull ? 0.75 : hasFailure ? 0.9 : 0.95;
  }
  return values;
}

/** Walks away from a failure, forwards or backwards. Details, such as a place or a value, fade slowest. */
function passOn(
  entries: Entry[],
  tally: Tally,
  from: number,
  step: number,
  value: number,
  raise: (index: number, value: number) => void,
): void {
  const failure = entries[from] as Entry;
  let near = value;
  let far = value * (step > 0 ? 0.95 : 0.85);
  let library = value;
  for (let at = from + step; far > MIN_VALUE && Math.abs(at - from) < MAX_STEPS; at += step) {
    const entry = entries[at];
    if (!entry || entries[Math.max(at, at - step)]?.followsGap) return;
    if (entry.kind === "blank") continue;
    // The next item of the same list has a value of its own.
    if (entry.isAlarming && entry.lead === failure.lead) return;
    if (entry.kind === "library") {
      library *= FADE.library;
      raise(at, Math.min(near, library));
      continue;
    }
    const isUnder = step > 0 && entry.indent > failure.indent;
    const isTitle = TITLE.test(entry.body);
    const isDetail = isTitle || entry.kind === "frame" || entry.isAlarming || DETAIL.test(entry.body);
    const isOther =
      entry.kind === "pass" || (!isUnder && (entry.kind === "warning" || (!isDetail && tally.isRoutine(entry))));
    const fade = entry.kind === "pass" ? FADE.pass : FADE.routine;
    near *= isOther ? fade : step > 0 ? FADE.after : FADE.before;
    if (entry.kind !== "pass") raise(at, (isDetail && !isOther ? far : near) * (tally.isCopy(entry) ? 0.8 : 1));
    far *= isOther ? fade : isDetail ? FADE.detail ** 3 : FADE.detail;
    if (isTitle && step < 0) return;
  }
}

/** The nearest line above that is indented less, such as the file that a linter's findings stand under. */
function headingOf(entries: Entry[], index: number): number | undefined {
  const { indent } = entries[index] as Entry;
  for (let at = index - 1; indent > 0 && at >= Math.max(0, index - MAX_STEPS) && !entries[at + 1]?.followsGap; at--) {
    const entry = entries[at] as Entry;
    if (entry.kind !== "blank" && entry.indent < indent) return entry.kind === "pass" ? undefined : at;
  }
  return undefined;
}

function bodyOf(entries: Entry[], index: number): Entry[] {
  const { indent } = entries[index] as Entry;
  const next = entries.slice(index + 1, index + 1 + 2 * BODY_LINES).filter(({ kind }) => kind !== "blank");
  const end = next.findIndex((entry) => entry.followsGap || entry.indent <= indent || entry.kind === "pass");
  return next.slice(0, end < 0 ? BODY_LINES : Math.min(end, BODY_LINES));
}
