import { byteClass, CR, LF, startOfLine, wordsOf } from "./bytes.js";
import type { Pattern } from "./pattern.js";
import { rarestPart } from "./rarity.js";
import { type Rule, undecided, type Verdict } from "./secret-rules.js";

export interface Finding extends Verdict {
  kind: string;
  /** The first byte that the verdict rests on. */
  from: number;
}

/** A rule is looked for by three bytes from this many at the start of its prefix. */
const ANCHOR_REACH = 12;
const PAIR = 1;
const TRIPLE = 2;
/** A prefix too short for an anchor is tried wherever its pair stands. */
const UNCONFIRMED = 4;
const WORD = byteClass(/[A-Za-z0-9]/);

/**
 * Finds the secrets in bytes that hold no colour codes.
 *
 * Of any three bytes in a row, one pair starts at an even offset. So a table of two pairs for each rule,
 * consulted at every second byte, finds every candidate, at a cost that does not grow with the number of rules.
 */
export class SecretScanner {
  readonly rules: Rule[];
  readonly patterns: Pattern[];
  readonly longestPrefix: number;
  /** For each pair of bytes, PAIR if it is part of an anchor; for each hash of three, TRIPLE if that is one. */
  readonly #anchors = new Uint8Array(0x10000);
  readonly #byAnchor = new Map<number, { rule: Rule; offset: number }[]>();
  readonly #byFirstByte: (Rule[] | undefined)[] = new Array(256);

  constructor(rules: Rule[], patterns: Pattern[]) {
    this.rules = rules;
    this.patterns = patterns;
    this.longestPrefix = rules.reduce((longest, rule) => Math.max(longest, rule.prefix.length), 0);
    for (const rule of rules) {
      const first = rule.prefix[0] as number;
      this.#byFirstByte[first] = [...(this.#byFirstByte[first] ?? []), rule];
      if (rule.prefix.length >= 3) {
        const at = rarestPart(rule.prefix.subarray(0, ANCHOR_REACH), 3);
        for (const offset of [at, at + 1]) this.#addAnchor(rule.prefix.readUInt16LE(offset), rule, offset);
        this.#flag(hashOf(rule.prefix.readUIntLE(at, 3)), TRIPLE);
      } else {
        for (let other = 0; other < 256; other++) {
          this.#addAnchor(first | (other << 8), rule, 0);
          this.#addAnchor(other | (first << 8), rule, -1);
        }
      }
    }
  }

  /** `before` is the two bytes that came before these, the later one lowest. */
  scan(bytes: Buffer, before: number): Finding[] {
    const findings: Finding[] = [];
    const pairs = wordsOf(bytes);
    // Near the end a prefix may be cut off before its anchor, so there every place is tried.
    const nearEnd = Math.max(0, bytes.length - ANCHOR_REACH - 4);
    for (let at = nextAnchor(pairs, 0, this.#anchors); at >= 0; at = nextAnchor(pairs, at + 2, this.#anchors)) {
      for (const { rule, offset } of this.#byAnchor.get(pairs.getUint16(at, true)) ?? []) {
        if (at >= offset && at - offset < nearEnd) tryRule(rule, bytes, at - offset, before, findings);
      }
    }
    for (let at = nearEnd; at < bytes.length; at++) {
      for (const rule of this.#byFirstByte[bytes[at] as number] ?? []) tryRule(rule, bytes, at, before, findings);
    }
    if (this.patterns.length > 0) tryPatterns(this.patterns, bytes, findings);
    return findings;
  }

  #flag(index: number, flags: number): void {
    this.#anchors[index] = (this.#anchors[index] as number) | flags;
  }

  #addAnchor(pair: number, rule: Rule, offset: number): void {
    this.#flag(pair, rule.prefix.length < 3 ? PAIR | UNCONFIRMED : PAIR);
    this.#byAnchor.set(pair, [...(this.#byAnchor.get(pair) ?? []), { rule, offset }]);
  }
}

function hashOf(triple: number): number {
  return Math.imul(triple, 0x9e3779b1) >>> 16;
}

/** The next even offset whose pair belongs to an anchor that stands there. The last few bytes are not looked at. */
function nextAnchor(pairs: DataView, from: number, anchors: Uint8Array): number {
  const last = pairs.byteLength - 10;
  let at = from;
  while (at <= last) {
    const low = pairs.getInt32(at, true);
    const high = pairs.getInt32(at + 4, true);
    const inLow = (anchors[low & 0xffff] as number) | (anchors[low >>> 16] as number);
    if ((inLow | (anchors[high & 0xffff] as number) | (anchors[high >>> 16] as number)) & PAIR) {
      for (const end = at + 8; at < end; at += 2) if (isAnchor(pairs, at, anchors)) return at;
    } else at += 8;
  }
  for (; at <= last + 6; at += 2) if (isAnchor(pairs, at, anchors)) return at;
  return -1;
}

function isAnchor(pairs: DataView, at: number, anchors: Uint8Array): boolean {
  const flags = anchors[pairs.getUint16(at, true)] as number;
  if (!(flags & PAIR)) return false;
  if (at === 0 || flags & UNCONFIRMED) return true;
  const around = pairs.getInt32(at - 1, true);
  return (((anchors[hashOf(around & 0xffffff)] as number) | (anchors[hashOf(around >>> 8)] as number)) & TRIPLE) !== 0;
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
