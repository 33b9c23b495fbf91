import { type ByteClass, byteClass, endOfLine } from "../../text/bytes.js";
import { cleanText } from "../../text/clean.js";
import type { Span } from "../../text/pattern.js";
import { Entry } from "./entry.js";
import { FEW, Seen } from "./seen.js";

/** The first of some alike lines. */
export interface Mark extends Span {
  count: number;
  /** Whether the lines around it are read too. */
  hasContext: boolean;
}

/** For failures and for trouble, each. No digest has room for more. */
const MAX_MARKS = 1000;
const MAX_CONTEXTS = 50;
const MAX_HASHES = 20_000;

const IN_WORD = byteClass(/[\w./\\'`-]/);
/** A word with one of these is a number, an id or a path, or else a name. */
const NUMBER = byteClass(/[\d/\\]/);
const NAME = byteClass(/[\d/\\_'`]/);

/** The distinct failures among many lines. The rules are slow, so their verdicts are kept by hash; null is no failure. */
export class Marks {
  readonly #lists = { failure: [] as Mark[], trouble: [] as Mark[] };
  readonly #seen = new Seen<Mark>();
  readonly #byWording = new Map<number, Mark | null>();
  /** Once enough names in a row have made no difference to the verdict, further ones are not judged. */
  readonly #byShape = new Map<number, { mark: Mark | null; run: number }>();

  get all(): Mark[] {
    return [...this.#lists.failure, ...this.#lists.trouble];
  }

  /** False for a line that has to be judged. */
  countIfKnown(bytes: Buffer, start: number, end: number): boolean {
    let mark = this.#byWording.get(hashOf(bytes, start, end, NUMBER));
    if (mark === undefined) {
      const like = this.#byShape.get(hashOf(bytes, start, end, NAME));
      if (!like || like.run <= FEW) return this.#lists.failure.length >= MAX_MARKS;
      mark = like.mark;
    }
    if (mark) mark.count++;
    return true;
  }

  /** The first `length` of `bytes` are hashed, and they stand at `position` in the log. */
  judge(bytes: Buffer, length: number, position: number): void {
    const mark = this.#markOf(bytes, position) ?? null;
    if (mark) mark.count++;
    if (this.#byWording.size >= MAX_HASHES) for (const map of [this.#byWording, this.#byShape]) map.clear();
    this.#byWording.set(hashOf(bytes, 0, length, NUMBER), mark);
    const shape = hashOf(bytes, 0, length, NAME);
    const like = this.#byShape.get(shape);
    this.#byShape.set(shape, { mark, run: like?.mark === mark ? like.run + 1 : 1 });
  }

  #markOf(bytes: Buffer, start: number): Mark | undefined {
    const [text = "", nextText = ""] = cleanText(bytes).split("\n", 2);
    const entry = new Entry({ line: 0, text });
    if (entry.kind !== "failure" && entry.kind !== "trouble") return undefined;
    const next = new Entry({ line: 0, text: nextText });
    const likeness =
      next.indent > entry.indent ? { shape: entry.shape + next.shape, wording: entry.wording + next.wording } : entry;
    const known = this.#seen.get(likeness);
    const list = this.#lists[entry.kind];
    if (known || list.length >= MAX_MARKS) return known;
    const end = start + Math.min(bytes.length, endOfLine(bytes, 0) + 1);
    const mark = { start, end, count: 0, hasContext: list.length < MAX_CONTEXTS };
    list.push(mark);
    this.#seen.set(likeness, mark);
    return mark;
  }
}

/** Equal for lines that differ only in words with a byte of `masks`. The numbers that the rules read, 0 and 50x, count. */
function hashOf(bytes: Buffer, start: number, end: number, masks: ByteClass): number {
  let hash = 0;
  for (let at = start; at < end; at++) {
    const first = at;
    let word = 0;
    let isMasked = 0;
    for (; at < end && IN_WORD[bytes[at] as number] !== 0; at++) {
      word = (Math.imul(word, 31) + (bytes[at] as number)) | 0;
      isMasked |= masks[bytes[at] as number] as number;
    }
    const isRead =
      at - first === 1 ? word === 0x30 : at - first === 3 && bytes[first] === 0x35 && bytes[first + 1] === 0x30;
    hash = Math.imul(hash ^ (isMasked && !isRead ? 1 : word), 0x01000193) + (bytes[at] ?? 0);
    hash ^= hash >>> 15;
  }
  return hash;
}
