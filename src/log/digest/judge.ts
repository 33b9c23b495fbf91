import type { Line } from "../../text/transcript.js";
import { Entry, isInLibrary } from "./entry.js";
import { DETAIL, STEMS, TITLE } from "./rules.js";
import { Seen } from "./seen.js";

export interface Failure {
  /** Word for word, each with a newline. Frames in libraries are left out, and a long line is cut. */
  lines: Line[];
  /** How often it has come. It goes on growing after the failure was told. */
  count: number;
}

const MAY_FAIL = new RegExp(STEMS.map((stem) => stem.replaceAll("*", "\\*").replace("\n", "^")).join("|"), "i");
/** A place or a title this close above a failure's message belongs to it. */
const LEAD_IN = 4;
const MAX_SHOWN = 20;
const MAX_LINES = 100;
/** Besides its failure lines, this many of its first lines tell one failure from another. */
const TELLING_LINES = 3;

/** Watches output as it comes, and tells each distinct failure once. */
export class FailureJudge {
  /** How many failures were like an earlier one, and so were not told. */
  repeats = 0;
  readonly #alert: { test(text: string): boolean } | undefined;
  readonly #seen = new Seen<Failure>();
  #before: Line[] = [];
  #open: Entry[] = [];

  /** With `alert`, a failure starts at each line that it matches, and at no other. */
  constructor(alert?: { test(text: string): boolean }) {
    this.#alert = alert;
  }

  /** Whether a failure has begun that later lines may add to. Call `flush` once the output has paused. */
  get pending(): boolean {
    return this.#open.length > 0;
  }

  /** Takes whole, clean lines, and gives the new failures that they complete. */
  push(lines: Iterable<Line>): Failure[] {
    const failures: Failure[] = [];
    for (const line of lines) {
      if (this.pending) {
        const entry = new Entry(line);
        if (this.#continues(entry)) {
          this.#open.push(entry);
          continue;
        }
        failures.push(...this.flush());
      }
      if (this.#starts(line)) this.#open.push(new Entry(line));
      else if (this.#before.push(line) > LEAD_IN) this.#before.shift();
    }
    return failures;
  }

  /** Ends the failure that has begun, and gives it if it is new. */
  flush(): Failure[] {
    if (!this.pending) return [];
    const own = this.#open.filter(
      ({ kind }, index, all) => index === 0 || !isInLibrary(all, kind === "blank" ? index - 1 : index),
    );
    const before = this.#before;
    this.#open = [];
    this.#before = [];

    const telling = own.filter(({ kind }, index) => kind !== "blank" || index === 0);
    const marks = telling.filter(({ kind }, index) => kind === "failure" || index <= TELLING_LINES);
    const known = marks.map((entry) => this.#seen.get(entry));
    if (!known.includes(undefined)) {
      // The line that was new last is the one that sets it apart.
      const [earlier] = (known as Failure[]).sort((a, b) => (b.lines[0]?.line ?? 0) - (a.lines[0]?.line ?? 0));
      if (earlier) earlier.count++;
      this.repeats++;
      return [];
    }
    const shown = [...leadIn(before), ...own.slice(0, own.indexOf(telling.at(-1) as Entry) + 1)];
    // A traceback ends in its message, so it is the middle that goes.
    shown.splice(MAX_SHOWN / 2, Math.max(0, shown.length - MAX_SHOWN));
    const failure = { lines: shown.map(({ line, text }) => ({ line, text: `${text}\n` })), count: 1 };
    for (const [index, entry] of marks.entries()) if (!known[index]) this.#seen.set(entry, failure);
    return [failure];
  }

  #starts(line: Line): boolean {
    if (this.#alert) return this.#alert.test(line.text.replace(/\n$/, ""));
    return MAY_FAIL.test(line.text) && new Entry(line).kind === "failure";
  }

  #continues(entry: Entry): boolean {
    const first = this.#open[0] as Entry;
    if (this.#open.length >= MAX_LINES || entry.kind === "pass" || this.#alert?.test(entry.text)) return false;
    if (entry.kind === "failure" && entry.lead === first.lead) return false;
    if (entry.indent > first.indent) return true;
    return entry.kind === "plain" ? DETAIL.test(entry.body) : entry.kind !== "warning";
  }
}

function leadIn(before: Line[]): Entry[] {
  const entries = before.map((line) => new Entry(line));
  const start = entries.findLastIndex(({ kind, body }) => kind === "plain" && (TITLE.test(body) || DETAIL.test(body)));
  return start < 0 ? [] : entries.slice(start);
}
