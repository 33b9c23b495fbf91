const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;
const COMBINING = /[\p{Mn}\p{Me}\u200b-\u200d]/u;
/** The second cell of a wide character. */
const FILLER = "";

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
    this.used = true;
    if (column < cells.length) this.#rewritten = true;
    while (cells.length < column) cells.push(" ");
    if (cells[column] === FILLER) cells[column - 1] = " ";
    let at = column;
    for (let i = 0; i < text.length; i++) {
      if (text.charCodeAt(i) < 0x300) {
        cells[at++] = text[i] as string;
        continue;
      }
      const character = String.fromCodePoint(text.codePointAt(i) as number);
      i += character.length - 1;
      if (at > 0 && COMBINING.test(character)) {
        cells[cells[at - 1] === FILLER ? at - 2 : at - 1] += character;
        continue;
      }
      cells[at++] = character;
      if (WIDE.test(character)) cells[at++] = FILLER;
    }
    if (cells[at] === FILLER) cells[at] = " ";
    return at;
  }

  erase(from: number, to = Infinity): void {
    if (to < this.#cells.length) this.#cells.fill(" ", from, to);
    else if (from < this.#cells.length) this.#cells.length = from;
  }

  trimEnd(): void {
    while (this.#cells.at(-1) === " ") this.#cells.pop();
  }

  insertBlanks(column: number, count: number): void {
    if (column >= this.#cells.length) return;
    this.#cells.splice(column, 0, ...new Array<string>(count).fill(" "));
    this.#rewritten = true;
  }

  delete(column: number, count: number): void {
    this.#cells.splice(column, count);
  }
}
