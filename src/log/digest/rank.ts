// Gives each line of a log a value from 0 to 1. A failure is worth as much as it is new, and passes its value on to
// the lines around it, less with each step and hardly at all beyond routine output. The end of the log does the same.
import { each, type Steps } from "../../protocol/slices.js";
import { type Entry, isInLibrary } from "./entry.js";
import { DETAIL, STAMPED, TITLE } from "./rules.js";
import { isFirst } from "./seen.js";
import type { Tally } from "./tally.js";

/** What a line is worth by itself, if it is the first of its kind. */
const WORTH = {
  failure: 1,
  logged: 0.7,
  trouble: 0.5,
  warning: 0.3,
  rare: 0.25,
  routine: 0.15,
  start: 0.7,
  end: 0.9,
  copy: 0.5,
};
/** What is left of a failure's value after one step away from it, by the line that is stepped on. */
const FADE = { under: 0.93, after: 0.88, before: 0.78, detail: 0.93, library: 0.75, routine: 0.5, pass: 0.3 };
const MIN_VALUE = 0.08;
const MAX_STEPS = 120;
/** This many lines under a failure can make it new, where its own line is not. */
const BODY_LINES = 3;
/** A shorter line is cheap, and likely to mean something new in each place. */
const MIN_COPY = 30;
/** So close to the end, even a line of a routine kind may be the total. */
const SUMMARY_LINES = 5;

type Raise = (index: number, value: number) => void;

export interface Ranked {
  index: number;
  value: number;
}

/** The lines that are worth showing, best first. */
export function* rankLog(entries: Entry[], tally: Tally): Steps<Ranked[]> {
  const values = new Float32Array(entries.length);
  const raise: Raise = (index, value) => {
    values[index] = Math.max(values[index] as number, value);
  };
  // Without a plain failure, lesser signs are all that there is to go by.
  const failures = entries.filter(({ kind }) => kind === "failure");
  const boost = failures.length > 0 ? 1 : 1.6;
  const hasVerdict = failures.some(({ text }) => !STAMPED.test(text));

  yield* each(entries, (entry, index) => {
    const { kind } = entry;
    // Of two lines that are otherwise equal, the later is more likely to be why the run ended.
    const lateness = 1 - (kind === "failure" ? 0.1 : 0.35) * (1 - index / entries.length);
    const novelty = tally.noveltyOf(entry);
    if (kind === "plain" && novelty > 0) {
      const value = (tally.isRoutine(entry) ? WORTH.routine : WORTH.rare) * lateness * novelty;
      raise(index, value);
      if (DETAIL.test(entries[index + 1]?.body ?? "")) raise(index + 1, value);
    }
    if (kind !== "failure" && kind !== "trouble" && kind !== "warning") return;
    const worth = kind === "failure" && hasVerdict && STAMPED.test(entry.text) ? WORTH.logged : WORTH[kind];
    const value = worth * boost * lateness * (kind === "failure" ? noveltyWithBody(entries, tally, index) : novelty);
    if (value < MIN_VALUE) return;
    raise(index, value);
    raise(headingOf(entries, index) ?? index, 0.9 * value);
    for (const step of [1, -1]) passOn(entries, tally, index, step, value, raise);
  });

  rankEnds(entries, tally, raise);
  return inOrderOfValue(entries, values);
}

/** The start says what ran, and the end how it went. */
function rankEnds(entries: Entry[], tally: Tally, raise: Raise): void {
  const filled = [...entries.keys()].filter((index) => entries[index]?.kind !== "blank");
  const [first = 0, second = 0] = filled;
  raise(first, WORTH.start);
  if (entries[second]?.kind !== "pass" && entries[second]?.shape !== entries[first]?.shape)
    raise(second, WORTH.start / 2);

  const shapes = new Set<string>();
  let value = WORTH.end;
  for (const [distance, index] of filled.slice(-MAX_STEPS).reverse().entries()) {
    const entry = entries[index] as Entry;
    const isSummary = isFirst(shapes, entry.shape) && distance < (entry.kind === "pass" ? 1 : SUMMARY_LINES);
    const isDull = entry.kind === "pass" || entry.kind === "library" || tally.isRoutine(entry);
    if (isSummary || !isDull) raise(index, value);
    value *= isDull ? FADE.before : FADE.detail;
  }
}

/** Many tools print a failure twice, as it happens and at the end. The copy is worth less. */
function inOrderOfValue(entries: Entry[], values: Float32Array): Ranked[] {
  const byValue = (a: Ranked, b: Ranked): number => b.value - a.value;
  const ranked = Array.from(values, (value, index) => ({ index, value })).filter(({ value }) => value >= MIN_VALUE);
  const texts = new Set<string>();
  for (const line of ranked.sort(byValue)) {
    const text = (entries[line.index] as Entry).body.trimStart();
    if (text.length >= MIN_COPY && !isFirst(texts, text)) line.value *= WORTH.copy;
  }
  return ranked.sort(byValue);
}

/** Walks away from a failure, forwards or backwards. Details, such as a place or a value, are worth more from afar. */
function passOn(entries: Entry[], tally: Tally, from: number, step: number, value: number, raise: Raise): void {
  const failure = entries[from] as Entry;
  const passed = new Set([failure.lead]);
  let near = value;
  let far = value * (step > 0 ? 0.95 : 0.85);
  let library = value;
  for (let at = from + step; far > MIN_VALUE && Math.abs(at - from) < MAX_STEPS; at += step) {
    const entry = entries[at];
    if (!entry || entries[Math.max(at, at - step)]?.followsGap) return;
    const { kind } = entry;
    if (kind === "blank") continue;
    if (isInLibrary(entries, at)) {
      if (kind === "library") library *= FADE.library;
      raise(at, Math.min(near, library) * (kind === "library" ? 1 : FADE.routine));
      continue;
    }
    const isUnder = step > 0 && entry.indent > failure.indent;
    // The next item of a list of failures has a value of its own.
    if (kind === "failure" || kind === failure.kind) {
      if (passed.has(entry.lead)) return;
      if (tally.isRoutine(entry)) passed.add(entry.lead);
    }
    const isTitle = TITLE.test(entry.body);
    const isDetail = isTitle || kind === "frame" || entry.isAlarming || DETAIL.test(entry.body);
    const isRoutine = !isDetail && tally.isRoutine(entry) && !tally.recursWith(entry, failure);
    if (kind === "pass" || (!isUnder && (kind === "warning" || isRoutine))) {
      const fade = kind === "pass" ? FADE.pass : FADE.routine;
      near *= fade;
      far *= fade;
      if (kind !== "pass") raise(at, near);
      continue;
    }
    near *= isUnder ? FADE.under : step > 0 ? FADE.after : FADE.before;
    raise(at, isDetail ? Math.max(near, far) : near);
    far *= isDetail ? FADE.detail : Math.sqrt(FADE.detail);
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

/** A heading like many others may stand over a new message, and a new name over a message like many others. */
function noveltyWithBody(entries: Entry[], tally: Tally, index: number): number {
  const failure = entries[index] as Entry;
  const next = entries.slice(index + 1, index + 1 + 2 * BODY_LINES).filter(({ kind }) => kind !== "blank");
  const end = next.findIndex((entry) => entry.followsGap || entry.indent <= failure.indent || entry.kind === "pass");
  const body = next.slice(0, end < 0 ? BODY_LINES : Math.min(end, BODY_LINES));
  const ofBody = Math.max(0, ...body.map((line) => 0.9 * tally.noveltyOf(line)));
  const isRenamed = ofBody === 0 && body[0]?.isAlarming && tally.isRoutine(body[0]);
  return Math.max(ofBody, tally.noveltyOf(failure) * (isRenamed ? WORTH.copy : 1));
}
