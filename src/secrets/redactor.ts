// Puts markers in the place of secrets, in a stream or in a text.
//
// A chunk is read as its reader will see it (plain-view.ts). The scanner finds where each rule's prefix stands in that,
// and the rule (rules/) gives a verdict: a secret, none, or undecided because the chunk ends too soon. All that lies
// before the first undecided secret is masked (mask.ts) and released. The rest is held, and is scanned again with the
// next chunk, from the prefix that announced it. So the result is the same however reads split the stream.
import { KIB } from "../protocol/limits.js";
import type { Steps } from "../protocol/slices.js";
import { EMPTY, Scratch } from "../text/bytes.js";
import { compilePattern } from "../text/pattern.js";
import { variableOf } from "./assigned-secrets.js";
import { cached } from "./cached.js";
import { type Exceptions, exceptionsFor } from "./exceptions.js";
import { markerOf } from "./markers.js";
import { mask, type SecretSpan } from "./mask.js";
import { PlainView } from "./plain-view.js";
import { AUTHORIZATION_RULES } from "./rules/authorization.js";
import { Haystack } from "./rules/haystack.js";
import { valueRules, variableRules } from "./rules/known.js";
import { LABEL_RULES } from "./rules/labels.js";
import { PLACE_RULES } from "./rules/places.js";
import { PRIVATE_KEY_RULE } from "./rules/private-key.js";
import { GENERIC } from "./rules/rule.js";
import { TOKEN_RULES } from "./rules/tokens.js";
import { URL_RULES } from "./rules/url.js";
import { isSecretName } from "./secret-names.js";
import { type Finding, SecretScanner } from "./secret-scanner.js";

export type RedactSetting = boolean | Partial<Record<"values" | "patterns" | "except", string[] | undefined>>;

const BUILT_IN_RULES = [TOKEN_RULES, AUTHORIZATION_RULES, URL_RULES, LABEL_RULES, PLACE_RULES, PRIVATE_KEY_RULE].flat();
const MIN_VARIABLE_LENGTH = 8;
const MAX_HELD = 128 * KIB;
const PIECE = 16 * KIB;
/** So few bytes of what may be a secret are shown while it is undecided: the end of a prompt, or a port. */
const MAX_PREVIEWED = 5;

const joined = new Scratch();

export interface RedactorState {
  tail: string;
  released: number;
  before: string;
  hasMasked: boolean;
}

/** Findings have offsets in the view. */
interface Scan {
  view: PlainView;
  hay: Haystack;
  findings: Finding[];
}

/** Replaces secrets in one stream of output, with the same result however it is split into chunks. */
export class Redactor {
  /** Until it has, any marker in its results was in the output already. */
  hasMasked = false;
  #scanner: SecretScanner | undefined;
  readonly #exceptions: Exceptions | undefined;
  /** The end of the stream, which has to be scanned again. */
  #tail = EMPTY;
  /** How much of the tail has been released, as a name is while its value is held. */
  #released = 0;
  #beforeTail = "";

  constructor(scanner?: SecretScanner, exceptions?: Exceptions) {
    this.#scanner = scanner;
    this.#exceptions = exceptions;
  }

  /** What can be released now. A tail that could begin a secret is held back. */
  push(chunk: Buffer): Buffer {
    return Buffer.from(this.pushBorrowed(chunk));
  }

  /** As `push` without its copy: the result is valid only until the next call of any redactor. */
  pushBorrowed(chunk: Buffer): Buffer {
    if (!this.#scanner) return chunk;
    let bytes = chunk;
    if (this.#tail.length > 0) {
      bytes = joined.take(this.#tail.length + chunk.length);
      chunk.copy(bytes, this.#tail.copy(bytes));
    }
    const scan = this.#scan(bytes, this.#beforeTail);
    const { view, hay, findings } = scan;
    const maxHeld = MAX_HELD + 2 * this.#scanner.longestPrefix;
    let cut = startOfUndecided(findings, hay.length, maxHeld / 2);
    let again = cut;
    for (const { from, start } of findings) if (start >= cut && from < again) again = from;
    if (bytes.length - view.originalOffset(again) > maxHeld) again = cut = hay.length;

    const end = Math.max(this.#released, view.originalOffset(cut));
    const result = this.#mask(bytes, secretsBefore(cut, scan), this.#released, end);
    const tailStart = view.originalOffset(again);
    this.#beforeTail = hay.before(again);
    this.#tail = tailStart === bytes.length ? EMPTY : Buffer.from(bytes.subarray(tailStart));
    this.#released = end - tailStart;
    return result;
  }

  /** The held tail as it may be shown now: without any telling part of what may become a secret. */
  preview(): Buffer {
    if (this.#tail.length === this.#released) return EMPTY;
    const scan = this.#scan(this.#tail, this.#beforeTail);
    const { length } = scan.hay;
    let cut = length;
    for (const { unsure } of scan.findings) {
      if (unsure !== undefined && length - unsure > MAX_PREVIEWED) cut = Math.min(cut, unsure);
    }
    const secrets = secretsBefore(cut + 1, scan);
    const end = Math.max(scan.view.originalOffset(cut), secrets.at(-1)?.end ?? 0);
    return Buffer.from(this.#mask(this.#tail, secrets, this.#released, end));
  }

  /** Releases the held tail, as at the end of the output. */
  flush(): Buffer {
    const tail = this.#tail;
    if (tail.length === 0) return tail;
    const rest = Buffer.from(this.#mask(tail, this.#secretsIn(tail, this.#beforeTail), this.#released));
    this.#tail = EMPTY;
    this.#released = 0;
    this.#beforeTail = "";
    return rest;
  }

  /** Redacts a text of its own, and leaves the stream alone. */
  text(text: string): string {
    const bytes = Buffer.from(text);
    const secrets = this.#secretsIn(bytes);
    return secrets.length === 0 ? text : this.#mask(bytes, secrets).toString();
  }

  /** As `text`, for one that may be long. */
  *textInSteps(text: string): Steps<string> {
    // A caller's pattern is matched against whole lines, and a stream does not hold back a line of any length.
    if (text.length <= PIECE || this.#scanner?.patterns.length !== 0) return this.text(text);
    const stream = new Redactor(this.#scanner, this.#exceptions);
    const bytes = Buffer.from(text);
    const pieces: Buffer[] = [];
    for (let at = 0; at < bytes.length; at += PIECE) {
      pieces.push(stream.push(bytes.subarray(at, at + PIECE)));
      yield;
    }
    pieces.push(stream.flush());
    this.hasMasked ||= stream.hasMasked;
    return stream.hasMasked ? Buffer.concat(pieces).toString() : text;
  }

  /** Redacts words that give each other their meaning, as a flag does the argument after it. */
  words(words: readonly string[]): string[] {
    const secrets = this.spans(words.join(" "));
    let next = 0;
    return words.map((word) => {
      const from = next;
      next += word.length + 1;
      return secrets
        .filter(({ start, end }) => start < from + word.length && end > from)
        .reduceRight(
          (text, { start, end, kind }) =>
            text.slice(0, Math.max(0, start - from)) + markerOf(kind) + text.slice(end - from),
          word,
        );
    });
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
    return this.#secretsIn(bytes).map(({ start, end, kind }) => ({ start: indexOf(start), end: indexOf(end), kind }));
  }

  /** Where it stands in its stream, so that another with the same secrets can go on from there. */
  get state(): RedactorState {
    const { hasMasked } = this;
    return { tail: this.#tail.toString("latin1"), released: this.#released, before: this.#beforeTail, hasMasked };
  }

  set state({ tail, released, before, hasMasked }: RedactorState) {
    this.#tail = Buffer.from(tail, "latin1");
    this.#released = released;
    this.#beforeTail = before;
    this.hasMasked = hasMasked;
  }

  addSecret(value: string, kind: string): void {
    if (!this.#scanner) return;
    const { rules, patterns } = this.#scanner;
    const isNew = (prefix: Buffer): boolean => !rules.some((rule) => rule.kind === kind && rule.prefix.equals(prefix));
    const added = valueRules(value, kind).filter(({ prefix }) => isNew(prefix));
    if (added.length > 0) this.#scanner = new SecretScanner([...rules, ...added], patterns);
  }

  #scan(bytes: Buffer, earlier: string): Scan {
    const view = new PlainView(bytes);
    const hay = new Haystack(view.bytes, earlier);
    const findings = this.#scanner?.scan(hay) ?? [];
    this.#exceptions?.(findings, hay);
    return { view, hay, findings };
  }

  #secretsIn(bytes: Buffer, earlier = ""): SecretSpan[] {
    if (!this.#scanner) return [];
    const scan = this.#scan(bytes, earlier);
    return secretsBefore(scan.hay.length, scan);
  }

  /** Masks the bytes from `from` to `to`. The secrets before those have been released already. */
  #mask(bytes: Buffer, secrets: SecretSpan[], from = 0, to = bytes.length): Buffer {
    const fresh = from === 0 ? secrets : secrets.filter(({ end }) => end > from);
    for (const secret of fresh) {
      this.hasMasked = true;
      secret.start = Math.max(0, secret.start - from);
      secret.end -= from;
    }
    return mask(bytes.subarray(from, to), fresh);
  }
}

/** Where to start holding back: at the first undecided finding within `reach` of the end, or at the first that overlaps it. */
function startOfUndecided(findings: Finding[], length: number, reach: number): number {
  let cut = length;
  for (const { start, unsure } of findings) if (unsure !== undefined && start < cut) cut = start;
  if (cut === length) return cut;
  cut = Math.max(cut, length - reach);
  // Findings come roughly in order, so that from the back one pass mostly settles it.
  for (let moved = true; moved; ) {
    const before = cut;
    for (const { start, end } of findings.toReversed()) if (start < cut && end > cut) cut = start;
    moved = cut < before;
  }
  return cut;
}

/** The secrets that start before `limit`, with overlapping ones joined, at their offsets in the original. */
function secretsBefore(limit: number, { findings, view }: Scan): SecretSpan[] {
  const secrets: SecretSpan[] = [];
  const found = findings.filter(({ start, end }) => start < end && start < limit);
  found.sort((a, b) => a.start - b.start || b.end - a.end || (a.kind < b.kind ? -1 : 1));
  for (const finding of found) {
    const { kind } = finding;
    const start = view.originalOffset(finding.start);
    const end = view.originalOffset(finding.end - 1) + 1;
    const last = secrets.at(-1);
    if (last && start < last.end) {
      last.end = Math.max(last.end, end);
      if (last.kind === GENERIC) last.kind = kind;
    } else secrets.push({ start, end, kind });
  }
  return secrets;
}

const namesSecret = cached(4096, isSecretName);

/** Jobs mostly have the same secrets, and then share one scanner. */
const scannerFor = cached(16, (key) => {
  const [variables, values, patterns] = JSON.parse(key) as [[string, string][], string[], string[]];
  const known = [...variableRules(variables), ...values.flatMap((value) => valueRules(value, "value"))];
  return new SecretScanner([...BUILT_IN_RULES, ...known], patterns.map(compilePattern));
});

export function createRedactor(
  options: { redact?: RedactSetting | undefined; env?: Record<string, string | undefined> | undefined } = {},
): Redactor {
  const { redact = true, env = {} } = options;
  if (redact === false) return new Redactor();
  const { values = [], patterns = [], except = [] } = redact === true ? {} : redact;
  const variables = Object.keys(env)
    .filter(namesSecret)
    .map((key) => [variableOf(key), env[key] ?? ""] as const)
    .filter(([name, value]) => !except.includes(name) && value.trim().length >= MIN_VARIABLE_LENGTH);
  const scanner = scannerFor(JSON.stringify([variables, values, patterns]));
  return new Redactor(scanner, except.length > 0 ? exceptionsFor(except, env) : undefined);
}
