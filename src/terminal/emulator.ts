import { KIB } from "../protocol/limits.js";
import type { Screen } from "../protocol/results.js";
import { atOnce, type Steps } from "../protocol/slices.js";
import { BACKLOG_BYTES, Backlog } from "./backlog.js";
import { type Frame, screenOf, visibleRows } from "./frame.js";
import type { Modes } from "./keys.js";
import { type Run, type SecretFinder, styledRuns } from "./rows.js";
import { SCROLLBACK, Xterm } from "./xterm.js";

/** How much is drawn between two pauses. */
const PIECE_BYTES = 4 * KIB;
/** A screen with more cells takes too long to read in one go, and too much memory to keep for nothing. */
const MANY_CELLS = 32_000;

export interface EmulatorOptions {
  cols: number;
  rows: number;
  /** Receives the terminal's answers to the program's queries, at the end of the `write` that asked. */
  reply?(bytes: Buffer): void;
}

/** What a terminal would show. Plain output is drawn only when somebody looks, and only the part that they could see. */
export class Emulator {
  readonly #options: EmulatorOptions;
  readonly #backlog = new Backlog();
  #xterm: Xterm | undefined;
  #replies = "";
  /** The backlog is full of what cannot be skipped, such as a progress bar, and is being drawn bit by bit. */
  #isCatchingUp = false;

  constructor(options: EmulatorOptions) {
    this.#options = options;
  }

  /** The caller may reuse the buffer afterwards. */
  write(chunk: Buffer): void {
    if (!this.#backlog.isPlain(chunk) || this.#xterm?.withinSequence) {
      this.#drawn().write(chunk);
    } else {
      this.#backlog.append(chunk);
      if (this.#backlog.length >= BACKLOG_BYTES) {
        this.#skipScrolledLines();
        this.#isCatchingUp = this.#backlog.length > BACKLOG_BYTES / 2;
      }
      if (this.#isCatchingUp) this.#draw(2 * chunk.length);
    }
    const replies = this.#replies;
    this.#replies = "";
    if (replies !== "") this.#options.reply?.(Buffer.from(replies));
  }

  /** As `write`, for much output at once. */
  *play(bytes: Buffer): Steps<void> {
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      this.write(bytes.subarray(at, at + PIECE_BYTES));
      yield;
    }
  }

  get isLarge(): boolean {
    const { cols, rows } = this.#xterm?.terminal ?? this.#options;
    return cols * rows > MANY_CELLS;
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
    return atOnce(screenOf(this.#frame(false), redactor));
  }

  styled(redactor: SecretFinder): Run[][] {
    const frame = this.#frame(false);
    return atOnce(visibleRows(frame, redactor)).map((row) => styledRuns(row, frame.cols));
  }

  /** A copy of what it shows, which can be read while more is written. */
  *snapshot(): Steps<Frame> {
    this.#skipScrolledLines();
    for (let left = this.#backlog.length; left > PIECE_BYTES; left -= PIECE_BYTES) {
      this.#draw(PIECE_BYTES);
      yield;
    }
    return this.#frame(true);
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

  /** For when no more output is expected. */
  shrink(): void {
    this.#skipScrolledLines();
    this.#backlog.shrink();
  }

  dispose(): void {
    this.#xterm?.terminal.dispose();
  }

  #frame(copy: boolean): Frame {
    const xterm = this.#drawn();
    const { cols, rows, buffer } = xterm.terminal;
    const cursor = { x: Math.min(buffer.active.cursorX, cols - 1), y: buffer.active.cursorY };
    return { lines: xterm.lines(copy), cursor, cols, rows, alternate: this.alternate, cursorHidden: this.cursorHidden };
  }

  #drawn(): Xterm {
    this.#skipScrolledLines();
    return this.#draw(Infinity);
  }

  /** Draws about this much of the backlog. */
  #draw(bytes: number): Xterm {
    const { cols, rows } = this.#options;
    this.#xterm ??= new Xterm(cols, rows, (text) => (this.#replies += text));
    this.#xterm.write(this.#backlog.take(bytes));
    if (this.#backlog.length === 0) this.#isCatchingUp = false;
    return this.#xterm;
  }

  #skipScrolledLines(): void {
    if (this.#xterm && !this.#xterm.scrollsWholeScreen) return;
    const { rows } = this.#xterm?.terminal ?? this.#options;
    // One screenful takes the cursor to the bottom from anywhere, and the rest replaces every line that is remembered.
    this.#backlog.keepLastLines(2 * rows + SCROLLBACK);
  }
}
