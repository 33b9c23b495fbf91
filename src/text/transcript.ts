import { CONTROL, switchesScreen } from "./escapes.js";
import { MAX_COLUMNS, Paper } from "./paper.js";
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
  /** The width of the terminal, if there is one: moves within a line that wraps depend on it. */
  columns?: number | undefined;
}

/** What a terminal with endless paper would hold after some output. Only the alternate screen is left out. */
export class Transcript {
  readonly #paper: Paper;
  #alternate: boolean;
  #shown = new Map<Row, string>();

  constructor(start: Start) {
    this.#paper = new Paper(start.line, start.columns ?? Infinity);
    this.#alternate = start.alternate;
  }

  write(text: string): void {
    this.#paper.allowBlanksFor(text.length);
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
    this.#paper.line += newlines;
  }

  /** The reader has what was written so far: `lines` is to give only what continues or replaces it. */
  markShown(): void {
    this.#shown = new Map(this.#paper.allRows().map((row) => [row, this.#paper.textOf(row)]));
  }

  lines(): Line[] {
    const rows = this.#paper.allRows();
    const cursorRow = this.#paper.row;
    while (rows.at(-1) !== cursorRow && rows.at(-1)?.width === 0) rows.pop();
    const lines: Line[] = [];
    for (const [index, row] of rows.entries()) {
      const isLast = index === rows.length - 1;
      const whole = this.#paper.textOf(row);
      const shown = this.#shown.get(row);
      if (!row.used || (shown === whole && row.line === this.#paper.line)) continue;
      const continues = shown !== undefined && (whole.startsWith(shown) || whole === shown.trimEnd());
      const text = (continues ? whole.slice(shown.length) : whole) + (isLast ? "" : "\n");
      if (text !== "") lines.push({ line: row.line, text });
    }
    return lines;
  }

  #print(text: string): void {
    if (!this.#alternate) this.#paper.print(text);
  }

  #control(control: string): void {
    const paper = this.#paper;
    if (control === "\n") paper.line++;
    if (control === "\x1bc") {
      this.#alternate = false;
      paper.newPage();
    }
    if (this.#alternate) return;
    switch (control) {
      case "\n":
      case "\x1bE":
        paper.newLine();
        break;
      case "\r":
        paper.toColumn(0);
        break;
      case "\b":
        paper.toColumn(paper.column - 1);
        break;
      case "\t":
        paper.tab();
        break;
      case "\v":
      case "\f":
      case "\x1bD":
        paper.moveDown(1);
        break;
      case "\x1bM":
        paper.moveUp(1);
        break;
      case "\x1b7":
        paper.save();
        break;
      case "\x1b8":
        paper.restore();
        break;
    }
  }

  #sequence(parameters: string, final: string): void {
    const paper = this.#paper;
    this.#alternate = switchesScreen(parameters, final) ?? this.#alternate;
    if (this.#alternate || /[^\d;]/.test(parameters)) return;
    const first = Number.parseInt(parameters, 10) || 0;
    const count = Math.min(first || 1, MAX_COLUMNS);
    switch (final) {
      case "A":
        paper.moveUp(count);
        break;
      case "B":
        paper.moveDown(count);
        break;
      case "C":
        paper.toColumn(paper.column + count);
        break;
      case "D":
        paper.toColumn(paper.column - (first || 1));
        break;
      case "E":
        paper.moveDown(count);
        paper.toColumn(0);
        break;
      case "F":
        paper.moveUp(count);
        paper.toColumn(0);
        break;
      case "G":
      case "`":
        paper.toColumn(count - 1);
        break;
      case "H":
      case "f":
        paper.toScreenRow(count - 1);
        paper.toColumn(Number(parameters.split(";")[1] || 1) - 1);
        break;
      case "d":
        paper.toScreenRow(count - 1);
        break;
      case "J":
        paper.eraseInDisplay(first);
        break;
      case "K":
        paper.eraseInLine(first);
        break;
      case "X":
        paper.eraseCharacters(count);
        break;
      case "P":
        paper.deleteCharacters(count);
        break;
      case "@":
        paper.insertBlanks(count);
        break;
      case "s":
        paper.save();
        break;
      case "u":
        paper.restore();
        break;
    }
  }
}
