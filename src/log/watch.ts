import { KIB } from "../protocol/limits.js";
import { nextCharacter, Scratch, startOfLine } from "../text/bytes.js";
import { bytesWithoutColours, cleanText, textOf } from "../text/clean.js";
import { Echo } from "../text/echo.js";
import { wholeLength } from "../text/escapes.js";
import type { Pattern } from "../text/pattern.js";
import type { Range } from "./excerpt.js";
import type { LogView } from "./log-view.js";

const BLOCK = 120 * KIB;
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
    if (this.#matched) return true;
    const { view, range } = this.#look(this.#position);
    if (this.#echo) this.#prompt ??= cleanText(view.lineBefore(range.start));
    for (const { start, end } of view.stretches(range.start, range.end)) {
      for (let from = start, isLast = false; !isLast; ) {
        const read = view.read(from, Math.min(end, from + BLOCK), blocks.take(BLOCK));
        isLast = read.length < BLOCK;
        const block = isLast ? read : read.subarray(0, startOfLine(read, read.length) || wholeLength(read) || BLOCK);
        this.#matched = this.#matches(view, block, from, from === range.start && range.continues === true);
        if (this.#matched) return true;
        from += this.#settledLength(block);
        if (from > start) this.#position = Math.min(from, Math.max(this.#position, view.storedEnd));
      }
    }
    return false;
  }

  #matches(view: LogView, block: Buffer, position: number, continues: boolean): boolean {
    const redrawn = continues && !bytesWithoutColours(view.lineBefore(position));
    const plain = redrawn || this.#echo?.pending ? undefined : bytesWithoutColours(block);
    if (plain && !this.#pattern.mayMatch(plain)) return false;
    const { lines } = view.clean(block, position, continues);
    const echo = this.#echo;
    const text = echo ? lines.map((line) => echo.strip(line, this.#prompt ?? "")).join("") : textOf(lines);
    // The place after a last newline is no line yet, though `^$` would take it for one.
    return text !== "" && this.#pattern.test(this.#pattern.spansLines ? text : text.replace(/\n$/, ""));
  }

  /** How much of a block without a match need not be looked at again. */
  #settledLength(block: Buffer): number {
    const reach = Math.max(0, block.length - OVERLAP);
    const line = startOfLine(block, this.#pattern.spansLines ? reach : block.length);
    return line > reach - OVERLAP ? line : nextCharacter(block, reach);
  }
}
