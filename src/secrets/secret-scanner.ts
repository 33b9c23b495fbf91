import { CR, LF, startOfLine, wordsOf } from "../text/bytes.js";
import type { Pattern } from "../text/pattern.js";
import { rarestPart } from "../text/rarity.js";
import type { Haystack } from "./rules/haystack.js";
import { ALPHANUMERIC, type Rule, undecided, type Verdict } from "./rules/rule.js";
import { nextTriple, PAIRS, type Triples } from "./triples.js";

export interface Finding extends Verdict {
  kind: string;
  /** The first byte that the verdict rests on. */
  from: number;
}

/** A triple at this offset in a rule's prefix. The four bytes from there are `word`, in the bits that `known` has. */
interface Anchor {
  rule: Rule;
  offset: number;
  word: number;
  known: number;
}

interface Anchors {
  triples: Triples;
  /** For the first two bytes of a triple, where its anchors are in `lists`. */
  byPair: Uint16Array;
  lists: Anchor[][];
}

/** Up to this many bytes are searched sooner place by place than the table is made, so a short job never makes it. */
const SHORT_TEXT = 512;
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
  #anchors: Anchors | undefined;
  readonly #byFirstByte: (Rule[] | undefined)[] = new Array(256);

  constructor(rules: Rule[], patterns: Pattern[]) {
    this.rules = rules;
    this.patterns = patterns;
    this.longestPrefix = rules.reduce((longest, rule) => Math.max(longest, rule.prefix.length), 0);
    for (const rule of rules) {
      const first = rule.prefix[0] as number;
      this.#byFirstByte[first] ??= [];
      this.#byFirstByte[first].push(rule);
    }
  }

  scan(hay: Haystack): Finding[] {
    const findings: Finding[] = [];
    const { bytes, length } = hay;
    if (length > SHORT_TEXT) this.#anchors ??= anchorsOf(this.rules);
    // Near the end a prefix may be cut off before its anchor, so there every place is tried.
    const nearEnd = this.#anchors ? Math.max(0, length - ANCHOR_REACH - 4) : 0;
    if (this.#anchors && nearEnd > 0) tryAnchors(this.#anchors, hay, nearEnd, findings);
    for (let at = nearEnd; at < length; at++) {
      const rules = this.#byFirstByte[bytes[at] as number];
      if (rules) for (const rule of rules) tryRule(rule, hay, at, findings);
    }
    if (this.patterns.length > 0) tryPatterns(this.patterns, bytes, findings);
    return findings;
  }
}

/** Tries each rule whose anchor is there, and whose prefix would start before `limit`. */
function tryAnchors({ triples, byPair, lists }: Anchors, hay: Haystack, limit: number, findings: Finding[]): void {
  const words = wordsOf(hay.bytes);
  const { length } = hay;
  for (let at = nextTriple(triples, words, 0, length); at >= 0; at = nextTriple(triples, words, at + 2, length)) {
    const present = words.getInt32(at, true);
    const anchors = lists[byPair[present & 0xffff] as number] as Anchor[];
    for (let each = 0; each < anchors.length; each++) {
      const { rule, offset, word, known } = anchors[each] as Anchor;
      if ((present & known) === word && at >= offset && at - offset < limit) tryRule(rule, hay, at - offset, findings);
    }
  }
}

function anchorsOf(rules: Rule[]): Anchors {
  const anchors: Anchors = { triples: new Int32Array(PAIRS), byPair: new Uint16Array(PAIRS), lists: [] };
  for (const rule of rules) {
    const offset = anchorOf(rule.prefix);
    addTriple(anchors, rule, offset);
    addTriple(anchors, rule, offset + 1);
  }
  return anchors;
}

/** A byte outside the prefix may be any. */
function addTriple({ triples, byPair, lists }: Anchors, rule: Rule, offset: number): void {
  const bytes = [0, 1, 2, 3].map((at) => rule.prefix[offset + at]);
  const pack = (each: (byte: number) => number): number =>
    bytes.reduce<number>((word, byte, at) => (byte === undefined ? word : word | (each(byte) << (8 * at))), 0);
  const anchor = { rule, offset, word: pack((byte) => byte), known: pack(() => 0xff) };
  const [firsts = [], seconds = []] = bytes.map((byte) => (byte === undefined ? ANY_BYTE : [byte]));
  for (const first of firsts) {
    for (const second of seconds) {
      const pair = first | (second << 8);
      if (triples[pair] === 0) byPair[pair] = lists.push([]) - 1;
      lists[byPair[pair] as number]?.push(anchor);
      triples[pair] = (triples[pair] as number) | (bytes[2] === undefined ? -1 : 1 << bytes[2]);
    }
  }
}

/** The offset of the anchor. That of a short prefix juts out of it. */
function anchorOf(prefix: Buffer): number {
  if (prefix.length >= 4) return rarestPart(prefix.subarray(0, ANCHOR_REACH), 4);
  return rarestPart(prefix, 2) - 1;
}

function tryRule(rule: Rule, hay: Haystack, from: number, findings: Finding[]): void {
  const { bytes } = hay;
  const { prefix } = rule;
  const present = Math.min(prefix.length, hay.length - from);
  for (let i = 0; i < present; i++) if (bytes[from + i] !== prefix[i]) return;
  if (rule.startsWord && continuesWord(hay.before(from, 3))) return;
  const verdict =
    present === prefix.length ? rule.judge(hay, from, from + present) : undecided(rule.announces ? hay.length : from);
  if (!verdict) return;
  const { kind = rule.kind, start, end, unsure } = verdict;
  findings.push({ kind, from, start, end, unsure });
}

function continuesWord(before: string): boolean {
  return ALPHANUMERIC[before.charCodeAt(before.length - 1)] === 1 && !ENDS_ESCAPE.test(before);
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
  const line = startOfLine(bytes, bytes.length);
  findings.push({ kind: "pattern", from: line, start: line, end: line, unsure: word });
}
