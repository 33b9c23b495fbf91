import { eastAsianWidth } from "get-east-asian-width";
import { KIB } from "../protocol/limits.js";

const COMBINING = /[\p{Mn}\p{Me}\u200b-\u200d]/u;
/** The further cells of a wide character or a tab. */
const FILLER = "";
const TAB_STOP = 8;
/** Shifting or blanking more cells than any line editor does would let a few bytes cost the length of a huge line, each time. */
const MAX_EDITED = 8 * KIB;

/** Nothing before this is wide or combining. */
const FIRST_COMBINING = 0x300;

function widthOf(character: string, codePoint: number): number {
  if (codePoint < FIRST_COMBINING) return 1;
  return COMBINING.test(character) ? 0 : eastAsianWidth(codePoint);
}

/** One line of a transcript, however long, as cells that can be written over. */
export class Row {
  /** The line of the log in which it began. */
  readonly line: number;
  /** False while the cursor has only passed through it. */
  used = false;
  #cells: string[] = [];
  #rewritten = false;

  constructor(line: number) {
    this.line = line;
  }

  get width(): number {
    return this.#cells.length;
  }

  /** Blanks that only wiped out earlier text are left off its end, except before the cursor. */
  text(cursor = 0): string {
    let end = this.#cells.length;
    if (this.#rewritten) while (end > cursor && this.#cells[end - 1] === " ") end--;
    return this.#cells.slice(0, end).join("");
  }

  /** Gives the column after the text. */
  write(column: number, text: string): number {
    const cells = this.#cells;
    this.#reach(column);
    if (column < cells.length) this.#rewritten = true;
    this.#splitAt(column);
    let at = column;
    for (let i = 0; i < text.length; i++) {
      const codePoint = text.codePointAt(i) as number;
      const character = codePoint > 0xffff ? String.fromCodePoint(codePoint) : (text[i] as string);
      i += character.length - 1;
      const width = widthOf(character, codePoint);
      if (width === 0 && at > 0) cells[cells[at - 1] === FILLER ? at - 2 : at - 1] += character;
      else cells[at++] = character;
      if (width === 2) cells[at++] = FILLER;
    }
    for (let rest = at; cells[rest] === FILLER; rest++) cells[rest] = " ";
    return at;
  }

  /** Gives the column of the next tab stop. A tab at the end stays one, and any other only passes over what is there. */
  tab(column: number): number {
    this.#reach(column);
    const stop = column - (column % TAB_STOP) + TAB_STOP;
    if (column === this.#cells.length) this.#cells.push("\t", ...new Array<string>(stop - column - 1).fill(FILLER));
    return stop;
  }

  erase(from: number, to = Infinity): void {
    this.#splitAt(from);
    this.#splitAt(to);
    if (to < this.#cells.length) this.#cells.fill(" ", Math.max(from, to - MAX_EDITED), to);
    else if (from < this.#cells.length) this.#cells.length = from;
  }

  trimEnd(): void {
    while (this.#cells.at(-1) === " ") this.#cells.pop();
  }

  insertBlanks(column: number, count: number): void {
    if (column >= this.#cells.length || this.#cells.length - column > MAX_EDITED) return;
    this.#splitAt(column);
    this.#cells.splice(column, 0, ...new Array<string>(count).fill(" "));
    this.#rewritten = true;
  }

  delete(column: number, count: number): void {
    if (this.#cells.length - column > MAX_EDITED) return;
    this.#splitAt(column);
    this.#splitAt(column + count);
    this.#cells.splice(column, count);
  }

  #reach(column: number): void {
    while (this.#cells.length < column) this.#cells.push(" ");
    this.used = true;
  }

  /** A wide character or a tab that is cut here turns into blanks. */
  #splitAt(column: number): void {
    const cells = this.#cells;
    if (column >= cells.length || cells[column] !== FILLER) return;
    let at = column;
    while (cells[at] === FILLER) at--;
    do cells[at++] = " ";
    while (cells[at] === FILLER);
  }
}
