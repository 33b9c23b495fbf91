import { each, type Steps } from "../../protocol/slices.js";
import type { Entry } from "./entry.js";
import { anyOf, COMPLAINT, DIAGNOSTIC, DIFF_HEADING } from "./rules.js";
import { isFirst } from "./seen.js";

export const COMMIT = /^commit [\da-f]{40}/;
const DIFF = /^(?:[ +\\-]|@@|diff |index |$)/;
const CHANGE = /^[-+]/;
/** A level, a request, progress, a duration or a traced command. */
const LOGGED = anyOf([
  /^\W*(?:INFO|DEBUG|TRACE)\b[^.(]|\b(?:level|severity)"?[=:]"?\w|\bHTTP\/[\d.]+" |^(?:\S+ )?(?:GET|POST) \/|^\++ [a-z]/,
  /^\s*(?:\[ *\d+(?:%|\/\d+)\]|[A-Z][a-z]+ing \S+(?: \S+){0,3}$)|\d ?m?s\)?$|^\[?\w{3} +\d+ \d\d:\d\d:\d\d /,
  /^\s*(?:# Subtest: |duration_ms: \d)/,
]);
/** A path, perhaps after its size or its mode, a commit on one line, or a match of a search. */
const LISTED = anyOf([
  /^(?:[\d.]+\w?\s+)?[\w./@+~-]+:?$|^[-dl][-r][-w][-xs]\S{6}|^[*| ]*(?=\d*[a-f])[\da-f]{7,40} /,
  /^[\w./@+-]*[a-z][:-]\d+[:-](?!\d+[: ]| (?:error|warning|note)\b)/,
]);
const CODE =
  /[;{[(,]$|^\s*(?:\/\/|\*|#\s*[a-z]|(?:def|class|import|from|return|if|for|except|catch)\b)|\/\*|\w [:+]?= |^\s.*\w\(.*\)$/;
/** Markup, data as people write it, and prose. */
const WRITTEN = /^\s*(?:#|<\/?\w|"[^"]*":|[\w-]+:(?: \S+)?$)|(?:\b[a-z]+,? ){7}/;
/** A run that failed says so within this many lines of its end, stack frames aside. */
const ENDING = 20;
/** One reported failure outweighs this many lines that look written. */
const FAILURE_WEIGHT = 10;

/** Several commits from start to end, with their changes or without. */
export function isHistory(entries: Entry[]): boolean {
  const isCommit = ({ text }: Entry): boolean => COMMIT.test(text);
  return entries.findIndex(isCommit) === 0 && entries.findLastIndex(isCommit) > entries.length / 2;
}

export function isDiff(entries: Entry[]): boolean {
  const share = (pattern: RegExp): number => entries.filter(({ text }) => pattern.test(text)).length / entries.length;
  const endsInFailure = entries.slice(-ENDING).some(({ kind, text }) => kind === "failure" && !DIFF.test(text));
  return share(DIFF_HEADING) > 0 && share(DIFF) > 0.7 && share(CHANGE) > 0.02 && !endsInFailure;
}

/**
 * A `document` is read in order: source code, prose, a plain listing.
 * A `listing` is one with failures in it, as when `cat` or `find` complains of one file among many.
 */
export function* genreOf(entries: Entry[]): Steps<"log" | "listing" | "document"> {
  const lines = entries.filter(({ kind }) => kind !== "blank");
  const count = { logged: 0, listed: 0, written: 0, repeats: 0, failures: 0, complaints: 0, sinceFailure: Infinity };
  const wordings = new Set<string>();
  yield* each(lines, (entry) => {
    const { text, body, kind } = entry;
    if (kind !== "frame" && kind !== "library") count.sinceFailure++;
    if (LISTED.test(text)) count.listed++;
    else if (isReported(entry)) {
      count.logged++;
      count.failures++;
      count.sinceFailure = 0;
      if (COMPLAINT.test(body)) count.complaints++;
    } else if (kind === "pass" || kind === "frame" || kind === "library" || entry.hasPrefix || LOGGED.test(body)) {
      count.logged++;
    } else {
      if (CODE.test(body) || WRITTEN.test(body)) count.written++;
      if (!isFirst(wordings, entry.wording) && /[a-z]{3} .*\b[a-z]{3}/i.test(body)) count.repeats++;
    }
  });
  const share = (part: number): number => part / lines.length;
  const isRepetitive = share(count.repeats) > 0.6;
  if (share(count.listed) > 0.8) return count.failures > 0 ? "listing" : "document";
  if (share(count.logged) > 0.25) return "log";
  if (count.failures === 0) return isRepetitive && share(count.written) < 0.2 ? "log" : "document";
  if (isRepetitive) return "log";
  if (count.complaints === count.failures && share(count.written) > 0.4) return "listing";
  const isOutweighed = share(count.written - count.logged - FAILURE_WEIGHT * count.failures) < 0.15;
  return isOutweighed || count.sinceFailure < ENDING ? "log" : "document";
}

/** As in `cat: a.txt: No such file or directory`. Unlike other failures, it is hardly ever a document's own text. */
export function isSystemError(entry: Entry): boolean {
  return isReported(entry) && COMPLAINT.test(entry.body) && /: .+: [A-Z][a-z ]+$/.test(entry.body);
}

/** A failure that has happened, and not one that code raises or that a document quotes, indented. */
function isReported({ kind, body, indent }: Entry): boolean {
  return DIAGNOSTIC.test(body) || (kind === "failure" && indent < 4 && !body.startsWith("\t") && !CODE.test(body));
}
