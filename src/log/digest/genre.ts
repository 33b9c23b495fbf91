import { each, type Steps } from "../slices.js";
import type { Entry } from "./entry.js";
import { anyOf, DIAGNOSTIC, DIFF_HEADING } from "./rules.js";
import { isFirst } from "./seen.js";

const DIFF = /^(?:[ +\\-]|@@|diff |index |$)/;
const CHANGE = /^[-+]/;
/** A level, a request, progress, a duration or a traced command. */
const LOGGED = anyOf([
  /^\W*(?:INFO|DEBUG|TRACE)\b[^.(]|\b(?:level|severity)"?[=:]"?\w|\bHTTP\/[\d.]+" |^(?:\S+ )?(?:GET|POST) \/|^\++ [a-z]/,
  /^\s*(?:\[ *\d+(?:%|\/\d+)\]|[A-Z][a-z]+ing \S+(?: \S+){0,3}$)|\d ?m?s\)?$|^\[?\w{3} +\d+ \d\d:\d\d:\d\d /,
]);
/** A path, perhaps after its size or its mode, or a match of a search. */
const LISTED = anyOf([
  /^(?:[\d.]+\w?\s+)?[\w./@+~-]+:?$|^[-dl][-r][-w][-xs]\S{6}/,
  /^[\w./@+-]*[a-z][:-]\d+[:-](?!\d+[: ]| (?:error|warning|note)\b)/,
]);
const CODE =
  /[;{[(,]$|^\s*(?:\/\/|\*|#\s*[a-z]|(?:def|class|import|from|return|if|for|except|catch)\b)|\/\*|\w [:+]?= |^\s.*\w\(.*\)$/;
/** Markup, data as people write it, prose and a history. */
const WRITTEN =
  /^\s*(?:#|<\/?\w|"[^"]*":|[\w-]+:(?: \S+)?$)|(?:\b[a-z]+,? ){7}|^(?:commit |Author:|Date:|[*| ]*[\da-f]{7,40} )/;
/** A run that failed says so within this many lines of its end. */
const ENDING = 12;
/** One reported failure outweighs this many lines that look written. */
const FAILURE_WEIGHT = 10;

export function isDiff(entries: Entry[]): boolean {
  const share = (pattern: RegExp): number => entries.filter(({ text }) => pattern.test(text)).length / entries.length;
  const endsInFailure = entries.slice(-ENDING).some(({ kind, text }) => kind === "failure" && !DIFF.test(text));
  return share(DIFF_HEADING) > 0 && share(DIFF) > 0.7 && share(CHANGE) > 0.02 && !endsInFailure;
}

/** A `document` is read in order: source code, prose, a history, a plain listing. A `listing` has failures among its items. */
export function* genreOf(entries: Entry[]): Steps<"log" | "listing" | "document"> {
  const lines = entries.filter(({ kind }) => kind !== "blank");
  const count = { logged: 0, listed: 0, written: 0, repeats: 0, failures: 0, lastFailures: 0 };
  const wordings = new Set<string>();
  yield* each(lines, (entry, index) => {
    const { text, body, kind, indent } = entry;
    if (LISTED.test(text)) count.listed++;
    else if (kind === "failure" && !CODE.test(body)) {
      // What a document quotes, it indents.
      if (indent > 3 || body.startsWith("\t")) return;
      count.logged++;
      count.failures++;
      if (index >= lines.length - ENDING) count.lastFailures++;
    } else if (isLogged(entry)) count.logged++;
    else {
      if (CODE.test(body) || WRITTEN.test(body)) count.written++;
      if (!isFirst(wordings, entry.wording) && /[a-z]{3} .*\b[a-z]{3}/i.test(body)) count.repeats++;
    }
  });
  const share = (part: number): number => part / lines.length;
  const isRepetitive = share(count.repeats) > 0.6;
  if (share(count.listed) > 0.8) return count.failures > 0 ? "listing" : "document";
  if (share(count.logged) > 0.25 || count.lastFailures > 0) return "log";
  if (count.failures === 0) return isRepetitive && share(count.written) < 0.2 ? "log" : "document";
  return isRepetitive || share(count.written - count.logged - FAILURE_WEIGHT * count.failures) < 0.15
    ? "log"
    : "document";
}

function isLogged({ kind, body, hasPrefix }: Entry): boolean {
  return (
    hasPrefix || kind === "pass" || kind === "frame" || kind === "library" || DIAGNOSTIC.test(body) || LOGGED.test(body)
  );
}
