import { KIB } from "../protocol/limits.js";
import { EMPTY, Scratch } from "../text/bytes.js";
import { compilePattern } from "../text/pattern.js";
import { Uncoloured } from "../text/uncoloured.js";
import { mask, type SecretSpan } from "./mask.js";
import { BEARER_RULES, LABEL_RULES } from "./rules/labels.js";
import { PRIVATE_KEY_RULE } from "./rules/private-key.js";
import { type Rule, valueRule } from "./rules/rule.js";
import { TOKEN_RULES } from "./rules/tokens.js";
import { URL_RULES } from "./rules/url.js";
import { isSecretName } from "./secret-names.js";
import { type Finding, lastThreeBytes, SecretScanner } from "./secret-scanner.js";

export type RedactSetting = boolean | { values?: string[] | undefined; patterns?: string[] | undefined };

const BUILT_IN_RULES = [...TOKEN_RULES, ...LABEL_RULES, ...BEARER_RULES, ...URL_RULES, PRIVATE_KEY_RULE];
const MIN_VARIABLE_LENGTH = 8;
const MIN_TELLING_WORD = 20;
const MAX_HELD = 128 * KIB;
/** So few bytes of what may be a secret are shown while it is undecided: the end of a prompt, or a port. */
const MAX_PREVIEWED = 5;

const joined = new Scratch();

/** Replaces secrets in one stream of output, with the same result however it is split into chunks. */
export class Redactor {
  #scanner: SecretScanner | undefined;
  #held = EMPTY;
  #beforeHeld = 0;

  constructor(scanner: SecretScanner | undefined) {
    this.#scanner = scanner;
  }

  /** What can be released now. A tail that could begin a secret is held back. */
  push(chunk: Buffer): Buffer {
    return Buffer.from(this.pushBorrowed(chunk));
  }

  /** As `push` without its copy: the result is valid only until the next call of any redactor. */
  pushBorrowed(chunk: Buffer): Buffer {
    if (!this.#scanner) return chunk;
    let bytes = chunk;
    if (this.#held.length > 0) {
      bytes = joined.take(this.#held.length + chunk.length);
      chunk.copy(bytes, this.#held.copy(bytes));
    }
    const view = new Uncoloured(bytes);
    const findings = this.#scanner.scan(view.bytes, this.#beforeHeld);
    const maxHeld = MAX_HELD + 2 * this.#scanner.longestPrefix;
    let cut = startOfUndecided(findings, view.bytes.length, maxHeld / 2);
    if (bytes.length - view.originalOffset(cut) > maxHeld) cut = view.bytes.length;

    const end = view.originalOffset(cut);
    this.#beforeHeld = lastThreeBytes(view.bytes, cut, this.#beforeHeld);
    this.#held = end === bytes.length ? EMPTY : Buffer.from(bytes.subarray(end));
    return mask(bytes.subarray(0, end), secretsBefore(cut, findings, view));
  }

  /** The held tail as it may be shown now: without any telling part of what may become a secret. */
  preview(): Buffer {
    if (!this.#scanner || this.#held.length === 0) return EMPTY;
    const view = new Uncoloured(this.#held);
    const findings = this.#scanner.scan(view.bytes, this.#beforeHeld);
    let cut = view.bytes.length;
    for (const { unsure } of findings) {
      if (unsure !== undefined && view.bytes.length - unsure > MAX_PREVIEWED) cut = Math.min(cut, unsure);
    }
    const secrets = secretsBefore(cut + 1, findings, view);
    const end = Math.max(view.originalOffset(cut), secrets.at(-1)?.end ?? 0);
    return Buffer.from(mask(this.#held.subarray(0, end), secrets));
  }

  /** Releases the held tail, as at the end of the output. */
  flush(): Buffer {
    const held = this.#held;
    if (held.length === 0) return held;
    const rest = Buffer.from(mask(held, this.#secretsIn(held, this.#beforeHeld)));
    this.#held = EMPTY;
    this.#beforeHeld = 0;
    return rest;
  }

  /** Redacts a text of its own, and leaves the stream alone. */
  text(text: string): string {
    const bytes = Buffer.from(text);
    const secrets = this.#secretsIn(bytes, 0);
    return secrets.length === 0 ? text : mask(bytes, secrets).toString();
  }

  /** Where the secrets are in `text`, as string indices, in order and without overlap. */
  spans(text: string): SecretSpan[] {
    const bytes = Buffer.from(text);
    let offset = 0;
    let index = 0;
    const indexOf = (next: number): number => {
      index += bytes.toString("utf8", offset, next).length;
      offset = next;
      return index;
    };
    return this.#secretsIn(bytes, 0).map(({ start, end, kind }) => ({
      start: indexOf(start),
      end: indexOf(end),
      kind,
    }));
  }

  addSecret(value: string, kind: string): void {
    if (!this.#scanner) return;
    const { rules, patterns } = this.#scanner;
    const added = rulesFor(value, kind).filter(({ prefix }) => !rules.some((rule) => rule.prefix.equals(prefix)));
    if (added.length > 0) this.#scanner = new SecretScanner([...rules, ...added], patterns);
  }

  #secretsIn(bytes: Buffer, before: number): SecretSpan[] {
    if (!this.#scanner) return [];
    const view = new Uncoloured(bytes);
    return secretsBefore(view.bytes.length, this.#scanner.scan(view.bytes, before), view);
  }
}

/** Where to start holding back: at the first undecided finding within `reach` of the end, or at the first that overlaps it. */
function startOfUndecided(findings: Finding[], length: number, reach: number): number {
  let cut = length;
  for (const { from, unsure } of findings) if (unsure !== undefined && from < cut) cut = from;
  if (cut === length) return cut;
  cut = Math.max(cut, length - reach);
  // Findings come roughly in order, so that from the back one pass mostly settles it.
  for (let moved = true; moved; ) {
    const before = cut;
    for (const { from, start, end } of findings.toReversed()) if (start < end && from < cut && end > cut) cut = from;
    moved = cut < before;
  }
  return cut;
}

/** The secrets that start before `limit`, with overlapping ones joined, at their offsets in the original. */
function secretsBefore(limit: number, findings: Finding[], view: Uncoloured): SecretSpan[] {
  const secrets: SecretSpan[] = [];
  const found = findings.filter(({ start, end }) => start < end && start < limit);
  found.sort((a, b) => a.start - b.start || b.end - a.end || (a.kind < b.kind ? -1 : 1));
  for (const finding of found) {
    const start = view.originalOffset(finding.start);
    const end = view.originalOffset(finding.end - 1) + 1;
    const last = secrets.at(-1);
    if (last && start < last.end) last.end = Math.max(last.end, end);
    else secrets.push({ start, end, kind: finding.kind });
  }
  return secrets;
}

/** A value is also looked for as a terminal, a shell, JSON, a URL, a form and UTF-16 would have it. */
function rulesFor(value: string, kind: string): Rule[] {
  const plain = Buffer.from(value.trim()).toString();
  if (plain === "") return [];
  const forms = [
    plain,
    plain.replaceAll("\n", "\r\n"),
    plain.replaceAll("'", "'\\''"),
    JSON.stringify(plain).slice(1, -1),
    encodeURIComponent(plain),
    new URLSearchParams({ "": plain }).toString().slice(1),
    // Clean text drops the zero bytes of UTF-16, and would put the value together again.
    [...plain].join("\0"),
  ];
  // One of several lines may be printed indented, in part, or on one line, as an unquoted `echo` does.
  const words = plain.split(/\s+/);
  const telling = plain.includes("\n") ? words.filter(({ length }) => length >= MIN_TELLING_WORD) : [];
  return [...new Set([...forms, words.join(" "), ...telling])].map((form) => valueRule(form, kind));
}

/** Remembers up to `capacity` answers. */
function cached<T>(capacity: number, compute: (key: string) => T): (key: string) => T {
  const answers = new Map<string, T>();
  return (key) => {
    let answer = answers.get(key);
    if (answer === undefined) {
      if (answers.size === capacity) answers.clear();
      answer = compute(key);
      answers.set(key, answer);
    }
    return answer;
  };
}

const namesSecret = cached(4096, isSecretName);

/** Jobs mostly have the same secrets, and then share one scanner. */
const scannerFor = cached(16, (key) => {
  const [variables, values, patterns] = JSON.parse(key) as [string[], string[], string[]];
  const known = [
    ...variables.flatMap((value) => rulesFor(value, "env")),
    ...values.flatMap((value) => rulesFor(value, "value")),
  ];
  return new SecretScanner([...BUILT_IN_RULES, ...known], patterns.map(compilePattern));
});

export function createRedactor(
  options: { redact?: RedactSetting | undefined; env?: Record<string, string | undefined> | undefined } = {},
): Redactor {
  const { redact = true, env = {} } = options;
  if (redact === false) return new Redactor(undefined);
  const { values = [], patterns = [] } = redact === true ? {} : redact;
  const variables = Object.keys(env)
    .filter(namesSecret)
    .map((name) => env[name] ?? "")
    .filter((value) => value.trim().length >= MIN_VARIABLE_LENGTH);
  return new Redactor(scannerFor(JSON.stringify([variables, values, patterns])));
}
