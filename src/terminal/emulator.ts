import type { Screen } from "../protocol/results.js";
import { BACKLOG_BYTES, Backlog } from "./backlog.js";
import type { Modes } from "./keys.js";
import { type Run, type SecretFinder, styledRuns, visibleRows } from "./rows.js";
import { SCROLLBACK, Xterm } from "./xterm.js";

export interface EmulatorOptions {
  cols: number;
  rows: number;
  /** Receives the terminal's answers to the program's queries, during the `write` that asked. */
  reply?(bytes: Buffer): void;
}

/** What a terminal would show. Plain output is drawn only when somebody looks, and only the part that they could see. */
export class Emulator {
  readonly #options: EmulatorOptions;
  readonly #backlog = new Backlog();
  #xterm: Xterm | undefined;

  constructor(options: EmulatorOptions) {
    this.#options = options;
  }

  /** The caller may reuse the buffer afterwards. */
  write(chunk: Buffer): void {
    if (!this.#backlog.isPlain(chunk) || this.#xterm?.withinSequence) {
      this.#drawn().write(chunk);
      return;
    }
    this.#backlog.append(chunk);
    if (this.#backlog.length < BACKLOG_BYTES) return;
    this.#skipScrolledLines();
    if (this.#backlog.length > BACKLOG_BYTES / 2) this.#drawn();
  }

  resize(cols: number, rows: number): void {
    this.#drawn().terminal.resize(cols, rows);
  }

  get alternate(): boolean {
    return this.#xterm?.terminal.buffer.active.type === "alternate";
  }

  get cursorHidden(): boolean {
    return this.#xterm?.cursorHidden ?? false;
  }

  get modes(): Modes {
    const modes = this.#xterm?.terminal.modes;
    return {
      applicationCursor: modes?.applicationCursorKeysMode ?? false,
      applicationKeypad: modes?.applicationKeypadMode ?? false,
      bracketedPaste: modes?.bracketedPasteMode ?? false,
    };
  }

  screen(redactor: SecretFinder): Screen {
    const { terminal } = this.#drawn();
    const { cols, rows } = terminal;
    const { cursorX, cursorY } = terminal.buffer.active;
    return {
      lines: visibleRows(terminal, redactor).map((row) => row.text.trimEnd()),
      cursor: { x: Math.min(cursorX, cols - 1), y: cursorY },
      cols,
      rows,
      alternate: this.alternate,
    };
  }

  styled(redactor: SecretFinder): Run[][] {
    const { terminal } = this.#drawn();
    return visibleRows(terminal, redactor).map((row) => styledRuns(row, terminal.cols));
  }

  /** The rows that continue the row above them. */
  wrappedRows(): number[] {
    const { buffer, rows } = this.#drawn().terminal;
    return [...Array(rows).keys()].filter((y) => buffer.active.getLine(buffer.active.baseY + y)?.isWrapped);
  }

  /** The escape sequences that clear a terminal of this size and repaint it, with cursor and modes. They are not redacted. */
  redraw(): string {
    return `\x1b[0m\x1b[H\x1b[2J${this.#drawn().serialize()}`;
  }

  dispose(): void {
    this.#xterm?.terminal.dispose();
  }

  #drawn(): Xterm {
    const { cols, rows, reply } = this.#options;
    this.#xterm ??= new Xterm(cols, rows, (text) => reply?.(Buffer.from(text)));
    this.#skipScrolledLines();
    this.#xterm.write(this.#backlog.take());
    return this.#xterm;
  }

  #skipScrolledLines(): void {
    if (this.#xterm && !this.#xterm.scrollsWholeScreen) return;
    const { rows } = this.#xterm?.terminal ?? this.#options;
    // One screenful takes the cursor to the bottom from anywhere, and the rest replaces every line that is remembered.
    this.#backlog.keepLastLines(2 * rows + SCROLLBACK);
  }
}
