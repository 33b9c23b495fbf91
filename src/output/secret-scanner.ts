import { byteClass, CR, LF, startOfLine, wordsOf } from "./bytes.js";
import type { Pattern } from "./pattern.js";
import { rarestPart } from "./rarity.js";
import { type Rule, undecided, type Verdict } from "./secret-rules.js";

export interface Finding extends Verdict {
  kind: string;
  /** The first byte that the verdict rests on. */
  from: number;
}

/** A rule is looked for by its anchor: the four rarest bytes among this many at the start of its prefix. */
const ANCHOR_REACH = 12;
const ANY_BYTE = Array.from({ length: 256 }, (_, byte) => byte);
const WORD = byteClass(/[A-Za-z0-9]/);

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
  /** For the first two bytes of a triple, a bit for the low five bits of the third. */
  readonly #triples = new Int32Array(0x10000);
  readonly #byPair = new Map<number, { rule: Rule; offset: number }[]>();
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

  /** `before` is the two bytes that came before these, the later one lowest. */
  scan(bytes: Buffer, before: number): Finding[] {
    const findings: Finding[] = [];
    const words = wordsOf(bytes);
    // Near the end a prefix may be cut off before its anchor, so there every place is tried.
    const nearEnd = Math.max(0, bytes.length - ANCHOR_REACH - 4);
    for (let at = nextCandidate(words, 0, this.#triples); at >= 0; at = nextCandidate(words, at + 2, this.#triples)) {
      for (const { rule, offset } of this.#byPair.get(words.getUint16(at, true)) ?? []) {
        if (at >= offset && at - offset < nearEnd) tryRule(rule, bytes, at - offset, before, findings);
      }
    }
    for (let at = nearEnd; at < bytes.length; at++) {
      for (const rule of this.#byFirstByte[bytes[at] as number] ?? []) tryRule(rule, bytes, at, before, findings);
    }
    if (this.patterns.length > 0) tryPatterns(this.patterns, bytes, findings);
    return findings;
  }

  /** A byte outside the prefix may be any. */
  #addTriple(rule: Rule, offset: number): void {
    const bytesAt = (at: number): number[] => (rule.prefix[at] === undefined ? ANY_BYTE : [rule.prefix[at]]);
    const thirds = bytesAt(offset + 2).reduce((bits, byte) => bits | (1 << byte), 0);
    for (const first of bytesAt(offset)) {
      for (const second of bytesAt(offset + 1)) {
        const pair = first | (second << 8);
        this.#triples[pair] = (this.#triples[pair] as number) | thirds;
        this.#byPair.set(pair, [...(this.#byPair.get(pair) ?? []), { rule, offset }]);
      }
    }
  }
}

/** The offset of the anchor. That of a short prefix juts out of it. */
function anchorOf(prefix: Buffer): number {
  if (prefix.length >= 4) return rarestPart(prefix.subarray(0, ANCHOR_REACH), 4);
  return rarestPart(prefix, 2) - 1;
}

/** The next even offset with a triple from the table. The last three bytes are not looked at. */
function nextCandidate(words: DataView, from: number, triples: Int32Array): number {
  const length = words.byteLength;
  let at = from;
  for (; at + 12 <= length; at += 8) {
    const a = words.getInt32(at, true);
    const b = words.getInt32(at + 4, true);
    const c = words.getInt32(at + 8, true);
    const inA = ((triples[a & 0xffff] as number) >> (a >> 16)) | ((triples[a >>> 16] as number) >> b);
    const inB = ((triples[b & 0xffff] as number) >> (b >> 16)) | ((triples[b >>> 16] as number) >> c);
    if ((inA | inB) & 1) break;
  }
  for (; at + 4 <= length; at += 2) {
    const word = words.getInt32(at, true);
    if (((triples[word & 0xffff] as number) >> (word >> 16)) & 1) return at;
  }
  return -1;
}

function tryRule(rule: Rule, bytes: Buffer, from: number, before: number, findings: Finding[]): void {
  const { prefix, kind } = rule;
  const present = Math.min(prefix.length, bytes.length - from);
  for (let i = 0; i < present; i++) if (bytes[from + i] !== prefix[i]) return;
  if (rule.startsWord && continuesWord(lastTwoBytes(bytes, from, before))) return;
  const verdict =
    present === prefix.length
      ? rule.judge(bytes, from, from + present)
      : undecided(rule.announces ? bytes.length : from);
  if (verdict) findings.push({ kind, from, start: verdict.start, end: verdict.end, unsure: verdict.unsure });
}

export function lastTwoBytes(bytes: Buffer, end: number, before: number): number {
  let pair = before;
  for (let at = Math.max(0, end - 2); at < end; at++) pair = ((pair << 8) | (bytes[at] as number)) & 0xffff;
  return pair;
}

/** The `n` of an escaped line break is not a word. */
function continuesWord(pair: number): boolean {
  return WORD[pair & 0xff] === 1 && pair >>> 8 !== 0x5c;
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
  if (last !== CR && WORD[last]) while (word > 0 && (bytes[word - 1] as number) > 0x20) word--;
  findings.push({ kind: "pattern", from: startOfLine(bytes, bytes.length), ...undecided(word) });
}
