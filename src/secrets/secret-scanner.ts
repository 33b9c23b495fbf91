import { CR, LF, startOfLine, wordsOf } from "../text/bytes.js";
import type { Pattern } from "../text/pattern.js";
import { rarestPart } from "../text/rarity.js";
import { Haystack } from "./rules/haystack.js";
import { ALPHANUMERIC, type Rule, undecided, type Verdict } from "./rules/rule.js";
import { nextTriple, noTriples } from "./triples.js";

export interface Finding extends Verdict {
  kind: string;
  /** The first byte that the verdict rests on. */
  from: number;
}

/** A triple at this offset in a rule's prefix, with the bits for its third byte. */
interface Anchor {
  rule: Rule;
  offset: number;
  thirds: number;
}

/** A rule is looked for by its anchor: the four rarest bytes among this many at the start of its prefix. */
const ANCHOR_REACH = 12;
const ANY_BYTE = Array.from({ length: 256 }, (_, byte) => byte);
/** The last three bytes of an escape in a string or a URL, such as `\n`, `\u0022` or `%3D`, or of an escaped colour code. */
const ENDS_ESCAPE = /(?:\\.|0[23][\da-f]|%[\dA-F]{2}|[[;\d]\dm|\[m)$/i;

/**
 * Finds the secrets in bytes that hold no colour codes.
 *
 * An anchor holds two triples of bytes, and one of them starts at an even offset. So a table of triples,
 * consulted at every second byte, finds every candidate, at a cost that does not grow with the number of rules.
 */
export class SecretScanner {
  readonly rules: Rule[];
  readonly patterns: Pattern[];
  readonly longestPrefix: number;
  readonly #triples = noTriples();
  readonly #byPair = new Map<number, Anchor[]>();
  readonly #byFirstByte: (Rule[] | undefined)[] = new Array(256);

  constructor(rules: Rule[], patterns: Pattern[]) {
    this.rules = rules;
    this.patterns = patterns;
    this.longestPrefix = rules.reduce((longest, rule) => Math.max(longest, rule.prefix.length), 0);
    for (const rule of rules) {
      const first = rule.prefix[0] as number;
      this.#byFirstByte[first] = [...(this.#byFirstByte[first] ?? []), rule];
      const anchor = anchorOf(rule.prefix);
      this.#addTriple(rule, anchor);
      this.#addTriple(rule, anchor + 1);
    }
  }

  /** `before` is the three bytes that came before these, the last one lowest. */
  scan(bytes: Buffer, before: number): Finding[] {
    const findings: Finding[] = [];
    const hay = new Haystack(bytes);
    // Near the end a prefix may be cut off before its anchor, so there every place is tried.
    const nearEnd = Math.max(0, hay.length - ANCHOR_REACH - 4);
    this.#tryAnchors(hay, nearEnd, before, findings);
    for (let at = nearEnd; at < hay.length; at++) {
      for (const rule of this.#byFirstByte[bytes[at] as number] ?? []) tryRule(rule, hay, at, before, findings);
    }
    if (this.patterns.length > 0) tryPatterns(this.patterns, bytes, findings);
    return findings;
  }

  /** Tries each rule whose anchor is there, and whose prefix would start before `limit`. */
  #tryAnchors(hay: Haystack, limit: number, before: number, findings: Finding[]): void {
    const { bytes, length } = hay;
    const words = wordsOf(bytes);
    const triples = this.#triples;
    for (let at = nextTriple(triples, words, 0, length); at >= 0; at = nextTriple(triples, words, at + 2, length)) {
      const third = 1 << (bytes[at + 2] as number);
      for (const { rule, offset, thirds } of this.#byPair.get(words.getUint16(at, true)) as Anchor[]) {
        if (thirds & third && at >= offset && at - offset < limit) tryRule(rule, hay, at - offset, before, findings);
      }
    }
  }

  /** A byte outside the prefix may be any. */
  #addTriple(rule: Rule, offset: number): void {
    const bytesAt = (at: number): number[] => (rule.prefix[at] === undefined ? ANY_BYTE : [rule.prefix[at]]);
    const thirds = bytesAt(offset + 2).reduce((bits, byte) => bits | (1 << byte), 0);
    for (const first of bytesAt(offset)) {
      for (const second of bytesAt(offset + 1)) {
        const pair = first | (second << 8);
        this.#triples[pair] = (this.#triples[pair] as number) | thirds;
        this.#byPair.set(pair, [...(this.#byPair.get(pair) ?? []), { rule, offset, thirds }]);
      }
    }
  }
}

/** The offset of the anchor. That of a short prefix juts out of it. */
function anchorOf(prefix: Buffer): number {
  if (prefix.length >= 4) return rarestPart(prefix.subarray(0, ANCHOR_REACH), 4);
  return rarestPart(prefix, 2) - 1;
}

function tryRule(rule: Rule, hay: Haystack, from: number, before: number, findings: Finding[]): void {
  const { bytes } = hay;
  const { prefix, kind } = rule;
  const present = Math.min(prefix.length, hay.length - from);
  for (let i = 0; i < present; i++) if (bytes[from + i] !== prefix[i]) return;
  if (rule.startsWord && continuesWord(lastThreeBytes(bytes, from, before))) return;
  const verdict =
    present === prefix.length ? rule.judge(hay, from, from + present) : undecided(rule.announces ? hay.length : from);
  if (verdict) findings.push({ kind, from, start: verdict.start, end: verdict.end, unsure: verdict.unsure });
}

export function lastThreeBytes(bytes: Buffer, end: number, before: number): number {
  let last = before;
  for (let at = Math.max(0, end - 3); at < end; at++) last = ((last << 8) | (bytes[at] as number)) & 0xffffff;
  return last;
}

function continuesWord(last: number): boolean {
  if (!ALPHANUMERIC[last & 0xff]) return false;
  return !ENDS_ESCAPE.test(String.fromCharCode(last >> 16, (last >> 8) & 0xff, last & 0xff));
}

/** Nothing tells whether a line could go on to match a caller's pattern, so an unfinished one stays undecided. */
function tryPatterns(patterns: Pattern[], bytes: Buffer, findings: Finding[]): void {
  for (const pattern of patterns) {
    for (const { start, end } of pattern.spansInLines(bytes))
      findings.push({ kind: "pattern", from: start, start, end });
  }
  const last = bytes[bytes.length - 1];
  if (last === undefined || last === LF) return;
  let word = bytes.length;
  if (last !== CR && ALPHANUMERIC[last]) while (word > 0 && (bytes[word - 1] as number) > 0x20) word--;
  findings.push({ kind: "pattern", from: startOfLine(bytes, bytes.length), ...undecided(word) });
}
