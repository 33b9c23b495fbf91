// Looks through the middle of a large log for its distinct failures, and counts their repeats.
// Three steps, each for fewer lines: a search for failure words, a hash that knows a repeat, and the rules.
import { KIB } from "../../protocol/limits.js";
import { byteClass, endOfLine, nextCharacter, startOfLine } from "../../text/bytes.js";
import { cleanText } from "../../text/clean.js";
import type { Span } from "../../text/pattern.js";
import type { LogView } from "../log-view.js";
import type { Steps } from "../slices.js";
import { Entry } from "./entry.js";
import { readEntries, startOfLineAt } from "./read.js";
import { STEMS } from "./rules.js";
import { Seen } from "./seen.js";
import { StemFinder } from "./stems.js";

/** The first of some alike lines. */
interface Mark extends Span {
  count: number;
  /** Whether the lines around it are read too. */
  hasContext: boolean;
}

const BLOCK = 256 * KIB;
/** Of a huge line, this much is read on each side of a failure word. */
const REACH = KIB;
const BEFORE = 2 * KIB;
const AFTER = 3 * KIB;
/** For failures and for trouble, each. No digest has room for more. */
const MAX_MARKS = 1000;
const MAX_CONTEXTS = 50;
const MAX_HASHES = 20_000;

let finder: StemFinder | undefined;

/** The lines of `middle` that are worth ranking. */
export function* siftFailures(view: LogView, middle: Span): Steps<Entry[]> {
  const marks = yield* markFailures(view, middle);
  const spans = marks.map(({ start, end, hasContext }) => {
    if (!hasContext) return { start, end };
    const stop = end + AFTER < middle.end ? startOfLineAt(view, end + AFTER) : middle.end;
    return { start: startOfLineAt(view, Math.max(middle.start, start - BEFORE)), end: Math.max(end, stop) };
  });
  const entries = yield* readEntries(
    view,
    spans.sort((a, b) => a.start - b.start),
    middle.start,
  );
  const counts = new Map<number, number>();
  for (const { start, count } of marks) {
    counts.set(view.pointAt(start).line, count);
    yield;
  }
  for (const entry of entries) if (entry.isAlarming) entry.times = counts.get(entry.line) ?? 0;
  return entries;
}

function* markFailures(view: LogView, middle: Span): Steps<Mark[]> {
  const marks = { failure: [] as Mark[], trouble: [] as Mark[] };
  const seen = new Seen<Mark>();
  const byHash = new Map<number, Mark | null>();

  const markOf = (bytes: Buffer, start: number): Mark | undefined => {
    const [entry, next] = cleanText(bytes)
      .split("\n", 2)
      .map((text) => new Entry({ line: 0, text }));
    if (entry?.kind !== "failure" && entry?.kind !== "trouble") return undefined;
    const under = next && next.indent > entry.indent ? next : undefined;
    const likeness = { shape: entry.shape + under?.shape, wording: entry.wording + under?.wording };
    const known = seen.get(likeness);
    const list = marks[entry.kind];
    if (known || list.length >= MAX_MARKS) return known;
    const end = start + Math.min(bytes.length, endOfLine(bytes, 0) + 1);
    const mark = { start, end, count: 0, hasContext: list.length < MAX_CONTEXTS };
    list.push(mark);
    seen.set(likeness, mark);
    return mark;
  };

  for (const { position, bytes } of view.blocks(middle.start, middle.end, BLOCK)) {
    finder ??= new StemFinder(STEMS);
    const find = finder.in(bytes);
    for (let at = find(0), end = 0; at >= 0; at = find(end)) {
      end = Math.max(at + 1, endOfLine(bytes, at));
      const start = Math.max(startOfLine(bytes, at), at > REACH ? nextCharacter(bytes, at - REACH) : 0);
      // The line under it counts too, since alike headings can stand over different messages.
      const stop = Math.min(at + REACH, SPACE[bytes[end + 1] ?? 0] ? endOfLine(bytes, end + 1) : end);
      const hash = hashOfWording(bytes, start, stop);
      let mark = byHash.get(hash);
      if (mark === undefined) {
        if (byHash.size >= MAX_HASHES) byHash.clear();
        mark = markOf(bytes.subarray(start, stop + 1), position + start) ?? null;
        byHash.set(hash, mark);
        yield;
      }
      if (mark) mark.count++;
    }
    yield;
  }
  return [...marks.failure, ...marks.trouble];
}

const SPACE = byteClass(/[ \t]/);
const IN_WORD = byteClass(/[\w./\\-]/);
const MASKS_WORD = byteClass(/[\d/\\]/);

/** Equal for lines of the same wording, without making a string. The numbers that the rules read, 0 and 50x, count. */
function hashOfWording(bytes: Buffer, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) {
    const first = at;
    let word = 0;
    let isMasked = 0;
    for (; at < end && IN_WORD[bytes[at] as number] !== 0; at++) {
      word = (Math.imul(word, 31) + (bytes[at] as number)) | 0;
      isMasked |= MASKS_WORD[bytes[at] as number] as number;
    }
    const isRead =
      at - first === 1 ? word === 0x30 : at - first === 3 && bytes[first] === 0x35 && bytes[first + 1] === 0x30;
    hash = Math.imul(hash ^ (isMasked && !isRead ? 1 : word), 0x01000193) + (bytes[at] ?? 0);
    hash ^= hash >>> 15;
  }
  return hash;
}
