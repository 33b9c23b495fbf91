// Secrets whose values are known: the job's variables, what the host lists, and what was typed at a password prompt.
import { isPlaceholder, looksGenerated } from "../looks.js";
import { secrecyOf } from "../secret-names.js";
import { namedValueRule } from "./labels.js";
import { ALPHANUMERIC, type Rule, verdictOnRun } from "./rule.js";

const MIN_TELLING_WORD = 20;
const MIN_ENCODED = 8;
const PIECE = 12;
const MAX_PIECES = 16;

const WORD = /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})$/;
/** Two words, or a path. */
const PLAIN_SETTING = /^[a-z]+[_.-][a-z]+$|^[~.]*\/[\w./-]+$/i;

/** A script may assign one value hundreds of times, and each rule for it would find every mention again. */
export function variableRules(variables: [name: string, value: string][]): Rule[] {
  const named = new Map<string, Rule>();
  const values = new Set<string>();
  for (const [name, value] of variables) {
    const plain = value.trim();
    if (isEveryday(name, plain)) named.set(`${name}=${plain}`, namedValueRule(name, plain, "env"));
    else values.add(plain);
  }
  return [...named.values(), ...[...values].flatMap((value) => valueRules(value, "env"))];
}

/** An everyday word turns up by chance, and masking it everywhere would both garble the output and give it away. */
function isEveryday(name: string, value: string): boolean {
  const isPlain = WORD.test(value) || (secrecyOf(name) === "possible" && PLAIN_SETTING.test(value));
  return isPlain && (!looksGenerated(value) || isPlaceholder(value));
}

/** A value is also looked for as a terminal, a shell, JSON, a URL, a form and base64 would have it, and in part. */
export function valueRules(value: string, kind: string): Rule[] {
  const plain = Buffer.from(value.trim()).toString();
  if (plain === "") return [];
  const forms = [
    plain,
    plain.replaceAll("\n", "\r\n"),
    plain.replaceAll("'", "'\\''"),
    JSON.stringify(plain).slice(1, -1),
    encodeURIComponent(plain),
    new URLSearchParams({ "": plain }).toString().slice(1),
  ];
  // One of several lines may be printed indented, in part, or on one line, as an unquoted `echo` does.
  const words = plain.split(/\s+/);
  const telling = plain.includes("\n") ? words.filter(({ length }) => length >= MIN_TELLING_WORD) : [];
  const encoded = inBase64(plain);
  return [
    ...[...new Set([...forms, words.join(" "), ...telling, ...encoded])].map((form) => exactRule(form, kind)),
    ...(words.length === 1 ? [plain, ...encoded.slice(0, 1)].flatMap((form) => pieceRules(form, kind)) : []),
  ];
}

/** The characters that the value alone decides, for each of the three ways that it can lie in a longer text. */
function inBase64(value: string): string[] {
  if (value.length < MIN_ENCODED) return [];
  return [0, 1, 2].map((shift) => {
    const bytes = Buffer.from(" ".repeat(shift) + value);
    return bytes.toString("base64").slice(Math.ceil((shift * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

/** One of a few characters, as a typed password may be, counts only as a word of its own. */
function exactRule(value: string, kind: string): Rule {
  const prefix = Buffer.from(value);
  if (prefix.length >= 4) return { kind, prefix, judge: (_, start, end) => ({ start, end }) };
  const judge: Rule["judge"] = (hay, start, end) => verdictOnRun(hay, start, end, !ALPHANUMERIC[hay.bytes[end] ?? 0]);
  return { kind, prefix, startsWord: true, judge };
}

/** For a value that is cut short or wrapped: from each random piece of it, as far as the output follows the value. */
function pieceRules(value: string, kind: string): Rule[] {
  const bytes = Buffer.from(value);
  const count = Math.min(MAX_PIECES, Math.floor((bytes.length - 1) / PIECE));
  return Array.from({ length: count }, (_, index) => bytes.subarray(index * PIECE))
    .filter((rest) => looksGenerated(rest.toString("latin1", 0, PIECE)))
    .map((rest) => ({
      kind,
      prefix: rest.subarray(0, PIECE),
      judge(hay, start, after) {
        let end = after;
        while (end < hay.length && hay.bytes[end] === rest[end - start]) end++;
        return end - start === rest.length ? { start, end } : verdictOnRun(hay, start, end, true);
      },
    }));
}
