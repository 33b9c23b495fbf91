import { CONTROL, switchesScreen } from "./escapes.js";
import { Row } from "./row.js";

/** A line of clean text, with its newline if it has one. */
export interface Line {
  /** The line of the log in which it began. */
  line: number;
  text: string;
}

export interface Start {
  line: number;
  alternate: boolean;
  /** The width of the terminal, if there is one: moves within a line that wraps depend on it. */
  columns?: number | undefined;
}

/** No screen is larger, so no move goes further into empty space. */
const MAX_ROWS = 200;
const MAX_COLUMNS = 500;
/** Moves may leave this many blanks, and this many more for each character, so that little output cannot fill the memory. */
const BLANKS = { atFirst: 100_000, perCharacter: 16 };

/**
 * What a terminal with endless paper would hold after some output. Unlike a screen it loses nothing:
 * long lines stay whole, and clearing the screen starts a new page. The alternate screen is left out.
 */
export class Transcript {
  #line: number;
  #alternate: boolean;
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
  #blanksLeft = BLANKS.atFirst;
  #shown = new Map<Row, string>();

  constructor(start: Start) {
    this.#line = start.line;
    this.#alternate = start.alternate;
    this.#columns = start.columns ?? Infinity;
    this.#rows = [new Row(start.line)];
  }

  write(text: string): void {
    this.#blanksLeft += BLANKS.perCharacter * text.length;
    let from = 0;
    CONTROL.lastIndex = 0;
    for (let match = CONTROL.exec(text); match; match = CONTROL.exec(text)) {
      if (match.index > from) this.#print(text.slice(from, match.index));
      from = CONTROL.lastIndex;
      if (match[2] === undefined) this.#control(match[0]);
      else if (match[2] !== "m") this.#sequence(match[1] as string, match[2]);
    }
    if (from < text.length) this.#print(text.slice(from));
  }

  /** Stands a description in for output that held this many newlines. */
  describe(description: string, newlines: number): void {
    this.#print(description);
    this.#line += newlines;
  }

  /** The reader has what was written so far: `lines` is to give only what continues or replaces it. */
  markShown(): void {
    this.#shown = new Map(this.#allRows().map((row) => [row, this.#textOf(row)]));
  }

  lines(): Line[] {
    const rows = this.#allRows();
    const cursorRow = this.#row;
    while (rows.at(-1) !== cursorRow && rows.at(-1)?.width === 0) rows.pop();
    const lines: Line[] = [];
    for (const [index, row] of rows.entries()) {
      const isLast = index === rows.length - 1;
      const whole = this.#textOf(row);
      const shown = this.#shown.get(row);
      if (!row.used || (shown === whole && row.line === this.#line)) continue;
      const continues = shown !== undefined && (whole.startsWith(shown) || whole === shown.trimEnd());
      const text = (continues ? whole.slice(shown.length) : whole) + (isLast ? "" : "\n");
      if (text !== "") lines.push({ line: row.line, text });
    }
    return lines;
  }

  #allRows(): Row[] {
    return this.#above.toReversed().concat(this.#rows);
  }

  #textOf(row: Row): string {
    return row.text(row === this.#row ? this.#x : 0);
  }

  get #row(): Row {
    const rows = this.#y < 0 ? this.#above : this.#rows;
    const index = this.#y < 0 ? -1 - this.#y : this.#y;
    while (rows.length <= index) rows.push(new Row(this.#y < 0 ? (this.#rows[0] as Row).line : this.#line));
    return rows[index] as Row;
  }

  /** Where in the row the cursor's line of the screen begins. */
  get #left(): number {
    const x = this.#x - Number(this.#atMargin);
    return x - (x % this.#columns);
  }

  /** Within the cursor's line of the screen. */
  get #column(): number {
    return this.#x - Number(this.#atMargin) - this.#left;
  }

  #print(text: string): void {
    if (!this.#alternate) this.#advanceTo(this.#row.write(this.#reachable(), text));
  }

  /** The cursor, or else one blank past the row's end. */
  #reachable(): number {
    const blanks = Math.max(0, this.#x - this.#row.width);
    if (blanks > this.#blanksLeft) return this.#row.width + 1;
    this.#blanksLeft -= blanks;
    return this.#x;
  }

  #advanceTo(x: number): void {
    this.#x = x;
    this.#atMargin = this.#x > 0 && this.#x % this.#columns === 0;
  }

  #control(control: string): void {
    if (control === "\n") this.#line++;
    if (control === "\x1bc") {
      this.#alternate = false;
      this.#newPage();
    }
    if (this.#alternate) return;
    switch (control) {
      case "\n":
      case "\x1bE":
        this.#row.used = true;
        this.#moveDown(1);
        this.#toColumn(0);
        break;
      case "\r":
        this.#toColumn(0);
        break;
      case "\b":
        this.#toColumn(this.#column - 1);
        break;
      case "\t":
        this.#advanceTo(this.#row.tab(this.#reachable()));
        break;
      case "\v":
      case "\f":
      case "\x1bD":
        this.#moveDown(1);
        break;
      case "\x1bM":
        this.#moveUp(1);
        break;
      case "\x1b7":
        this.#save();
        break;
      case "\x1b8":
        this.#restore();
        break;
    }
  }

  #sequence(parameters: string, final: string): void {
    this.#alternate = switchesScreen(parameters, final) ?? this.#alternate;
    if (this.#alternate || /[^\d;]/.test(parameters)) return;
    const first = Number.parseInt(parameters, 10) || 0;
    const count = Math.min(first || 1, MAX_COLUMNS);
    switch (final) {
      case "A":
        this.#moveUp(count);
        break;
      case "B":
        this.#moveDown(count);
        break;
      case "C":
        this.#toColumn(this.#column + count);
        break;
      case "D":
        this.#toColumn(this.#column - (first || 1));
        break;
      case "E":
        this.#moveDown(count);
        this.#toColumn(0);
        break;
      case "F":
        this.#moveUp(count);
        this.#toColumn(0);
        break;
      case "G":
      case "`":
        this.#toColumn(count - 1);
        break;
      case "H":
      case "f":
        this.#toScreenRow(count - 1);
        this.#toColumn(Number(parameters.split(";")[1] || 1) - 1);
        break;
      case "d":
        this.#toScreenRow(count - 1);
        break;
      case "J":
        this.#eraseInDisplay(first);
        break;
      case "K":
        this.#eraseInLine(first);
        break;
      case "X":
        this.#row.erase(this.#x, this.#x + count);
        break;
      case "P":
        this.#row.delete(this.#x, count);
        break;
      case "@":
        this.#row.insertBlanks(this.#x, count);
        break;
      case "s":
        this.#save();
        break;
      case "u":
        this.#restore();
        break;
    }
  }

  #toColumn(column: number): void {
    const last = Math.min(this.#columns - 1, Math.max(this.#row.width, MAX_COLUMNS));
    this.#x = this.#left + Math.max(0, Math.min(column, last));
    this.#atMargin = false;
  }

  #moveUp(count: number): void {
    this.#toColumn(this.#column);
    for (let step = 0; step < count; step++) {
      if (this.#x >= this.#columns) this.#x -= this.#columns;
      else if (this.#y > Math.max(this.#top ?? -Infinity, this.#rows.length - 1 - MAX_ROWS)) {
        this.#y--;
        const last = Math.max(0, this.#row.width - 1);
        this.#x += last - (last % this.#columns);
      }
    }
  }

  #moveDown(count: number): void {
    this.#toColumn(this.#column);
    for (let step = 0; step < count; step++) {
      if (this.#left + this.#columns < this.#row.width) this.#x += this.#columns;
      else if (this.#y < this.#rows.length - 1 || step === 0) {
        this.#x %= this.#columns;
        this.#y++;
      }
    }
  }

  /** Until the top of the screen is known, a jump goes to fresh paper, where it overwrites nothing. */
  #toScreenRow(row: number): void {
    const bounded = Math.min(row, MAX_ROWS);
    if (this.#top === undefined || this.#rows.length - this.#top > MAX_ROWS + 1)
      this.#top = Math.max(this.#rows.length, this.#y + 1) - bounded;
    this.#x -= this.#left;
    this.#atMargin = false;
    this.#y = this.#top + bounded;
  }

  #eraseInLine(mode: number): void {
    const from = mode === 0 ? this.#x : this.#left;
    this.#row.erase(from, mode === 1 ? this.#x + 1 : this.#left + this.#columns);
    // With its last line of the screen gone, a row no longer wraps.
    if (from > 0 && from === this.#left && from === this.#row.width) this.#row.trimEnd();
  }

  #eraseInDisplay(mode: number): void {
    if (mode === 2 || (mode === 0 && this.#y === this.#top && this.#x === 0)) this.#newPage();
    else if (mode === 0) {
      this.#row.erase(this.#x);
      for (let y = this.#y + 1; y < 0; y++) this.#above[-1 - y]?.erase(0);
      this.#rows.length = Math.max(this.#y + 1, 1);
      if (this.#y < 0) this.#rows[0]?.erase(0);
    }
  }

  #newPage(): void {
    while (this.#rows.length > 1 && this.#rows.at(-1)?.width === 0) this.#rows.pop();
    this.#top = this.#y = this.#rows.at(-1)?.width ? this.#rows.length : 0;
    this.#x = 0;
    this.#atMargin = false;
  }

  #save(): void {
    this.#saved = { x: this.#x, y: this.#y, rows: this.#rows.length, top: this.#top };
  }

  #restore(): void {
    if (!this.#saved) return;
    const { x, y, rows, top } = this.#saved;
    // A jump to an unknown place and back drew a status bar, which the next lines must not be written over.
    if (top === undefined && this.#top !== undefined) this.#rows.length = Math.min(this.#rows.length, rows);
    [this.#x, this.#y, this.#top, this.#atMargin] = [x, y, top, false];
  }
}
