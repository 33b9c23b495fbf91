// The rows and the cursor behind a transcript. It differs from a terminal's screen in that nothing that was printed is
// lost to the screen's size: rows never scroll away, a long line stays one row, and clearing the screen starts a new page.
// So a row may stand for several lines of the screen, and cursor moves, which count those, are translated here.
import { Row } from "./row.js";

/** No screen is larger, so no move goes further into empty space. */
const MAX_ROWS = 200;
export const MAX_COLUMNS = 500;
/** What a program that cannot ask takes the width to be. */
const ASSUMED_COLUMNS = 80;
/** Moves may leave this many blanks, and this many more for each character, so that little output cannot fill the memory. */
const BLANKS = { atFirst: 100_000, perCharacter: 16 };

export class Grid {
  /** The line of the log that is being written. */
  line: number;
  readonly #columns: number;
  readonly #rows: Row[];
  /** Rows above the first, nearest first: the output may redraw lines that came before it. */
  readonly #above: Row[] = [];
  #y = 0;
  /** From the start of the row, also where that wraps. */
  #x = 0;
  /** The last character filled its line of the screen, and the cursor is still on that line. */
  #atMargin = false;
  /** The row at the top of the screen, once the output has told. */
  #top: number | undefined;
  #saved: { x: number; y: number; rows: number; top: number | undefined } | undefined;
  /** With no known width: the moves up that the cursor's row may still take, had the program counted it as wrapped. */
  #wrapsLeft = 0;
  #blanksLeft = BLANKS.atFirst;

  constructor(line: number, columns: number) {
    this.line = line;
    this.#columns = columns;
    this.#rows = [new Row(line)];
  }

  allRows(): Row[] {
    return this.#above.toReversed().concat(this.#rows);
  }

  textOf(row: Row): string {
    return row.text(row === this.row ? this.#x : 0);
  }

  get row(): Row {
    const rows = this.#y < 0 ? this.#above : this.#rows;
    const index = this.#y < 0 ? -1 - this.#y : this.#y;
    while (rows.length <= index) rows.push(new Row(this.#y < 0 ? (this.#rows[0] as Row).line : this.line));
    return rows[index] as Row;
  }

  /** Where in the row the cursor's line of the screen begins. */
  get #left(): number {
    const x = this.#x - Number(this.#atMargin);
    return x - (x % this.#columns);
  }

  /** Within the cursor's line of the screen. */
  get column(): number {
    return this.#x - Number(this.#atMargin) - this.#left;
  }

  /** Call it with the length of each piece of output, before that is drawn. */
  allowBlanksFor(characters: number): void {
    this.#blanksLeft += BLANKS.perCharacter * characters;
  }

  print(text: string): void {
    this.#advanceTo(this.row.write(this.#reachable(), text));
  }

  tab(): void {
    this.#advanceTo(this.row.tab(this.#reachable()));
  }

  newLine(): void {
    this.row.used = true;
    this.moveDown(1);
    this.toColumn(0);
  }

  eraseCharacters(count: number): void {
    this.row.erase(this.#x, this.#x + count);
  }

  deleteCharacters(count: number): void {
    this.row.delete(this.#x, count);
  }

  insertBlanks(count: number): void {
    this.row.insertBlanks(this.#x, count);
  }

  toColumn(column: number): void {
    const last = Math.min(this.#columns - 1, Math.max(this.row.width, MAX_COLUMNS));
    this.#x = this.#left + Math.max(0, Math.min(column, last));
    this.#atMargin = false;
  }

  moveUp(count: number): void {
    this.toColumn(this.column);
    for (let step = 0; step < count; step++) {
      if (this.#x >= this.#columns) this.#x -= this.#columns;
      else if (this.#wrapsLeft > 0) this.#wrapsLeft--;
      else if (this.#y > Math.max(this.#top ?? -Infinity, this.#rows.length - 1 - MAX_ROWS)) {
        this.#y--;
        const last = Math.max(0, this.row.width - 1);
        this.#x += last - (last % this.#columns);
        if (this.#columns === Infinity) this.#wrapsLeft = Math.floor(last / ASSUMED_COLUMNS);
      }
    }
  }

  moveDown(count: number): void {
    this.#wrapsLeft = 0;
    this.toColumn(this.column);
    for (let step = 0; step < count; step++) {
      if (this.#left + this.#columns < this.row.width) this.#x += this.#columns;
      else if (this.#y < this.#rows.length - 1 || step === 0) {
        this.#x %= this.#columns;
        this.#y++;
      }
    }
  }

  /** Until the top of the screen is known, a jump goes to new rows, where it overwrites nothing. */
  toScreenRow(row: number): void {
    const bounded = Math.min(row, MAX_ROWS);
    if (this.#top === undefined || this.#rows.length - this.#top > MAX_ROWS + 1)
      this.#top = Math.max(this.#rows.length, this.#y + 1) - bounded;
    this.#x -= this.#left;
    this.#atMargin = false;
    this.#y = this.#top + bounded;
  }

  eraseInLine(mode: number): void {
    const from = mode === 0 ? this.#x : this.#left;
    this.row.erase(from, mode === 1 ? this.#x + 1 : this.#left + this.#columns);
    // With its last line of the screen gone, a row no longer wraps.
    if (from > 0 && from === this.#left && from === this.row.width) this.row.trimEnd();
  }

  eraseInDisplay(mode: number): void {
    if (mode === 2 || (mode === 0 && this.#y === this.#top && this.#x === 0)) this.newPage();
    else if (mode === 0) {
      this.row.erase(this.#x);
      for (let y = this.#y + 1; y < 0; y++) this.#above[-1 - y]?.erase(0);
      this.#rows.length = Math.max(this.#y + 1, 1);
      if (this.#y < 0) this.#rows[0]?.erase(0);
    }
  }

  newPage(): void {
    while (this.#rows.length > 1 && this.#rows.at(-1)?.width === 0) this.#rows.pop();
    this.#top = this.#y = this.#rows.at(-1)?.width ? this.#rows.length : 0;
    this.#x = 0;
    this.#atMargin = false;
  }

  save(): void {
    this.#saved = { x: this.#x, y: this.#y, rows: this.#rows.length, top: this.#top };
  }

  restore(): void {
    if (!this.#saved) return;
    const { x, y, rows, top } = this.#saved;
    // A jump to an unknown place and back drew a status bar, which the next lines must not be written over.
    if (top === undefined && this.#top !== undefined) this.#rows.length = Math.min(this.#rows.length, rows);
    [this.#x, this.#y, this.#top, this.#atMargin] = [x, y, top, false];
  }

  /** The cursor, or else one blank past the row's end. */
  #reachable(): number {
    const blanks = Math.max(0, this.#x - this.row.width);
    if (blanks > this.#blanksLeft) return this.row.width + 1;
    this.#blanksLeft -= blanks;
    return this.#x;
  }

  #advanceTo(x: number): void {
    this.#wrapsLeft = this.#columns === Infinity ? Math.floor((x - 1) / ASSUMED_COLUMNS) : 0;
    this.#x = x;
    this.#atMargin = this.#x > 0 && this.#x % this.#columns === 0;
  }
}
