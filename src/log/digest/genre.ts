import { each, type Steps } from "../slices.js";
import type { Entry } from "./entry.js";
import { anyOf, DIAGNOSTIC } from "./rules.js";

/** A `document` is whatever is read in order: source code, prose, a listing, a history. */
export type Genre = "log" | "diff" | "document";

const DIFF = /^(?:[ +\\-]|@@|diff |index |$)/;
const HUNK = /^@@+ -\d/;

/** A time or a level, progress, or a duration. */
const LOGGED = anyOf([
  /^\W*(?:INFO|DEBUG|TRACE|info|debug)\b[^.(]|\b(?:level|severity)"?[=:]"?\w|\bHTTP\/\d|^(?:\S+ )?(?:GET|POST) \//,
  /^\s*(?:\[ *\d+(?:%|\/\d+)\]|[A-Z][a-z]+ing \S+(?: \S+){0,3}$)|\d ?m?s\)?$|^\[?\w{3} +\d+ \d\d:\d\d:\d\d /,
]);
const WRITTEN = anyOf([
  // Code, and data as people write it.
  /[;{}[(,]$|^\s*(?:\/[/*]|\*|#|<\/?\w|"[^"]*":|[\w-]+:(?: \S+)?$|(?:def|class|import|from|return|if|for|end)\b)|\w [:+]?= /,
  // Prose, a history, a long listing and the matches of a search.
  /(?:\b[a-z]+,? ){7}|^(?:commit |Author:|Date:|[*| ]*[\da-f]{7,40} |[-dl][-r][-w][-xs]\S{6})|^[^\s:]+:\d+:(?!\d)/,
]);
/** A run that failed says so within this many lines of its end. */
const ENDING = 6;

export function* genreOf(entries: Entry[]): Steps<Genre> {
  const lines = entries.filter(({ kind }) => kind !== "blank");
  const count = { diff: 0, hunks: 0, logged: 0, written: 0, failures: 0, lastFailures: 0, repeats: 0 };
  const wordings = new Set<string>();
  yield* each(lines, (entry, index) => {
    const { text, body, kind } = entry;
    if (DIFF.test(text)) count.diff++;
    if (HUNK.test(text)) count.hunks++;
    const isReport = kind === "pass" || kind === "frame" || kind === "library" || DIAGNOSTIC.test(body);
    if (isReport || body.length < text.trimEnd().length || LOGGED.test(body)) count.logged++;
    else if (kind !== "failure" && WRITTEN.test(body)) count.written++;
    else if (wordings.size === wordings.add(entry.wording).size && /[a-z]{3} .*\b[a-z]{3}/i.test(body)) count.repeats++;
    if (kind !== "failure") return;
    count.failures++;
    if (index >= lines.length - ENDING && entry.indent < 4) count.lastFailures++;
  });
  const share = (part: number): number => part / lines.length;
  if (count.hunks > 0 && share(count.diff) > 0.7 && count.lastFailures === 0) return "diff";
  if (share(count.logged) > 0.25 || share(count.repeats) > 0.6 || count.lastFailures > 0) return "log";
  return count.failures > 0 && count.written < count.logged + count.failures + 0.15 * lines.length ? "log" : "document";
}
