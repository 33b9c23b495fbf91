import { KIB } from "../protocol/limits.js";
import { atOnce, type Steps } from "../protocol/slices.js";
import { nextCharacter, Scratch, startOfLine } from "../text/bytes.js";
import { bytesWithoutColours, cleanText, textOf } from "../text/clean.js";
import { Echo } from "../text/echo.js";
import { wholeLength } from "../text/escapes.js";
import type { Pattern } from "../text/pattern.js";
import type { Range } from "./excerpt.js";
import type { LogView } from "./log-view.js";

/** What is looked at between two pauses. */
const BLOCK = 32 * KIB;
/** How far back a match may begin, in a line that is still growing or across lines. */
const OVERLAP = 8 * KIB;

const blocks = new Scratch();

/** Looks for a pattern in the clean text after a position, at a cost that follows what is new. */
export class Watch {
  readonly #pattern: Pattern;
  readonly #look: (position: number) => { view: LogView; range: Range };
  readonly #echo: Echo | undefined;
  #position: number;
  #prompt: string | undefined;
  #matched = false;

  constructor(
    pattern: Pattern,
    position: number,
    echo: string | undefined,
    look: (position: number) => { view: LogView; range: Range },
  ) {
    this.#pattern = pattern;
    this.#position = position;
    this.#echo = echo ? new Echo(echo) : undefined;
    this.#look = look;
  }

  matched(): boolean {
    return atOnce(this.matches());
  }

  *matches(): Steps<boolean> {
    if (this.#matched) return true;
    const { view, range } = this.#look(this.#position);
    if (this.#echo) this.#prompt ??= cleanText(view.lineBefore(range.start));
    for (const { start, end } of view.stretches(range.start, range.end)) {
      for (let from = start, isLast = false; !isLast; ) {
        const read = view.read(from, Math.min(end, from + BLOCK), blocks.take(BLOCK));
        isLast = read.length < BLOCK;
        const block = isLast ? read : read.subarray(0, this.#endOfBlock(read));
        this.#matched = this.#isIn(view, block, from, from === range.start && range.continues === true);
        if (this.#matched) return true;
        from += this.#settledLength(block) || (isLast ? 0 : block.length);
        if (from > start) this.#position = Math.min(from, Math.max(this.#position, view.storedEnd));
        if (!isLast) yield;
      }
    }
    return false;
  }

  #isIn(view: LogView, block: Buffer, position: number, continues: boolean): boolean {
    const redrawn = continues && !bytesWithoutColours(view.lineBefore(position));
    const plain = redrawn || this.#echo?.pending ? undefined : bytesWithoutColours(block);
    if (plain && !this.#pattern.mayMatch(plain)) return false;
    const { lines } = view.clean(block, position, continues);
    const echo = this.#echo;
    const text = echo ? lines.map((line) => echo.strip(line, this.#prompt ?? "")).join("") : textOf(lines);
    // The place after a last newline is no line yet, though `^$` would take it for one.
    return text !== "" && this.#pattern.test(this.#pattern.spansLines ? text : text.replace(/\n$/, ""));
  }

  /** After the last whole line, unless that leaves too little to overlap with the next block. */
  #endOfBlock(read: Buffer): number {
    const line = startOfLine(read, read.length);
    return line > (this.#pattern.spansLines ? 2 * OVERLAP : 0) ? line : wholeLength(read) || read.length;
  }

  /** How much of a block without a match need not be looked at again. */
  #settledLength(block: Buffer): number {
    const reach = Math.max(0, block.length - OVERLAP);
    const line = startOfLine(block, this.#pattern.spansLines ? reach : block.length);
    return line > reach - OVERLAP ? line : nextCharacter(block, reach);
  }
}
