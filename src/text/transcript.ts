import { CONTROL, switchesScreen } from "./escapes.js";
import { Grid, MAX_COLUMNS } from "./grid.js";
import { RECORD_END } from "./pipe-text.js";
import type { Row } from "./row.js";

/** A line of clean text, with its newline if it has one. */
export interface Line {
  /** The line of the log in which it began. */
  line: number;
  text: string;
}

export interface Start {
  line: number;
  alternate: boolean;
  /** The terminal's width, on which moves within a line that wraps depend: `Infinity` if unknown, and none for a pipe. */
  columns?: number | undefined;
}

/** What a terminal that forgets nothing would hold after some output, but for its alternate screen. A pipe has none. */
export class Transcript {
  readonly #grid: Grid;
  readonly #isPipe: boolean;
  #alternate: boolean;
  #recordEnded = false;
  #shown = new Map<Row, string>();
  /** The last record that was shown, whose end the reader has yet to get. */
  #openRecord: Row | undefined;

  constructor(start: Start) {
    this.#grid = new Grid(start.line, start.columns ?? Infinity);
    this.#isPipe = start.columns === undefined;
    this.#alternate = start.alternate && !this.#isPipe;
  }

  write(text: string): void {
    this.#grid.allowBlanksFor(text.length);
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
    this.#grid.line += newlines;
  }

  /** The reader has what was written so far: `lines` is to give only what continues or replaces it. */
  markShown(): void {
    if (this.#isPipe) this.#openRecord = this.#grid.row;
    this.#shown = new Map(this.#grid.allRows().map((row) => [row, this.#grid.textOf(row)]));
  }

  lines(): Line[] {
    const rows = this.#grid.allRows();
    const cursorRow = this.#grid.row;
    while (rows.at(-1) !== cursorRow && rows.at(-1)?.width === 0) rows.pop();
    const lines: Line[] = [];
    for (const [index, row] of rows.entries()) {
      const isLast = index === rows.length - 1;
      const whole = this.#grid.textOf(row);
      const shown = this.#shown.get(row);
      if (!row.used || (shown === whole && row.line === this.#grid.line && row !== this.#openRecord)) continue;
      const continues = shown !== undefined && (whole.startsWith(shown) || whole === shown.trimEnd());
      const text = (continues ? whole.slice(shown.length) : whole) + (isLast ? "" : "\n");
      if (text !== "") lines.push({ line: row.line, text });
    }
    return lines;
  }

  #print(text: string): void {
    if (this.#recordEnded && this.#grid.row.width > 0) this.#grid.newLine();
    this.#recordEnded = false;
    if (!this.#alternate) this.#grid.print(text);
  }

  #control(control: string): void {
    const grid = this.#grid;
    if (control === "\n") grid.line++;
    if (control === "\x1bc") {
      this.#alternate = false;
      grid.newPage();
    }
    if (this.#alternate) return;
    switch (control) {
      case "\n":
      case "\x1bE":
        grid.newLine();
        break;
      case "\r":
        grid.toColumn(0);
        break;
      case "\b":
        grid.toColumn(grid.column - 1);
        break;
      case RECORD_END:
        this.#recordEnded = this.#isPipe;
        break;
      case "\t":
        this.#print("");
        grid.tab();
        break;
      case "\v":
      case "\f":
      case "\x1bD":
        grid.moveDown(1);
        break;
      case "\x1bM":
        grid.moveUp(1);
        break;
      case "\x1b7":
        grid.save();
        break;
      case "\x1b8":
        grid.restore();
        break;
    }
  }

  #sequence(parameters: string, final: string): void {
    const grid = this.#grid;
    const entered = switchesScreen(parameters, final);
    if (entered !== undefined && this.#isPipe) grid.newPage();
    else this.#alternate = entered ?? this.#alternate;
    if (this.#alternate || /[^\d;]/.test(parameters)) return;
    const first = Number.parseInt(parameters, 10) || 0;
    const count = Math.min(first || 1, MAX_COLUMNS);
    switch (final) {
      case "A":
        grid.moveUp(count);
        break;
      case "B":
        grid.moveDown(count);
        break;
      case "C":
        grid.toColumn(grid.column + count);
        break;
      case "D":
        grid.toColumn(grid.column - (first || 1));
        break;
      case "E":
        grid.moveDown(count);
        grid.toColumn(0);
        break;
      case "F":
        grid.moveUp(count);
        grid.toColumn(0);
        break;
      case "G":
      case "`":
        grid.toColumn(count - 1);
        break;
      case "H":
      case "f":
        grid.toScreenRow(count - 1);
        grid.toColumn(Number(parameters.split(";")[1] || 1) - 1);
        break;
      case "d":
        grid.toScreenRow(count - 1);
        break;
      case "J":
        grid.eraseInDisplay(first);
        break;
      case "K":
        grid.eraseInLine(first);
        break;
      case "X":
        grid.eraseCharacters(count);
        break;
      case "P":
        grid.deleteCharacters(count);
        break;
      case "@":
        grid.insertBlanks(count);
        break;
      case "s":
        grid.save();
        break;
      case "u":
        grid.restore();
        break;
    }
  }
}
