import { KIB } from "../protocol/limits.js";
import { countNewlines, EMPTY, LF, nextCharacter, startOfLine } from "../text/bytes.js";
import { type Cleaned, cleanLines } from "../text/clean.js";
import { wholeLength } from "../text/escapes.js";
import type { Span } from "../text/pattern.js";
import type { Point } from "./log-index.js";
import type { LogStore } from "./log-store.js";

/** No more of an unfinished line than this is read again to see how it goes on. */
const LOOK_BACK = 16 * KIB;

/** A log as a reader sees it at one moment: the stored bytes, then what may be shown of the held tail. */
export class LogView {
  readonly columns: number | undefined;
  readonly #store: LogStore;
  readonly #stored: Point;
  readonly #preview: Buffer;
  #lastLine: Buffer | undefined;

  constructor(store: LogStore, preview: Buffer, columns: number | undefined) {
    this.#store = store;
    this.#stored = store.end;
    this.#preview = preview;
    this.columns = columns;
  }

  get storedEnd(): number {
    return this.#stored.position;
  }

  get end(): number {
    return this.#stored.position + this.#preview.length;
  }

  /** The end, short of a character or escape sequence that is not yet whole. */
  wholeEnd(): number {
    this.#lastLine ??= this.lineBefore(this.end);
    return this.end - this.#lastLine.length + wholeLength(this.#lastLine);
  }

  endsMidLine(): boolean {
    this.#lastLine ??= this.lineBefore(this.end);
    return this.#lastLine.length > 0 && this.clean(this.#lastLine, this.end - this.#lastLine.length).lines.length > 0;
  }

  stretches(from: number, to: number): Span[] {
    const stored = this.#stored.position;
    const stretches = this.#store.stretches(from, Math.min(to, stored));
    const last = stretches.at(-1);
    if (to > stored && last?.end === stored) last.end = to;
    else if (to > Math.max(from, stored)) stretches.push({ start: Math.max(from, stored), end: to });
    return stretches;
  }

  isDropped(position: number): boolean {
    return position < this.end && this.stretches(position, position + 1).length === 0;
  }

  droppedBytes(): number {
    return this.#store.end.position - this.#store.storedBytes;
  }

  /** The bytes up to `to` or to a gap. */
  read(from: number, to: number, memory: Buffer = Buffer.allocUnsafe(to - from)): Buffer {
    const stored = this.#stored.position;
    const length = this.#store.read(from, memory.subarray(0, Math.max(0, Math.min(to, stored) - from))).length;
    if (to <= stored || from + length < stored) return memory.subarray(0, length);
    const preview = this.#preview.subarray(from + length - stored, to - stored);
    return memory.subarray(0, length + preview.copy(memory, length));
  }

  /** The stored bytes from `from` to `to`, in blocks that end with a line, unless it is longer. Each is valid until the next. */
  *blocks(from: number, to: number, size: number): Generator<{ position: number; bytes: Buffer }> {
    const memory = Buffer.allocUnsafe(Math.max(0, Math.min(size, to - from)));
    for (let next = from; ; ) {
      // Asked each time, since a running job's log drops segments meanwhile.
      const stretch = this.stretches(next, to)[0];
      if (!stretch) return;
      const read = this.read(stretch.start, Math.min(stretch.end, stretch.start + size), memory);
      const isLast = read.length < size || stretch.start + size === stretch.end;
      const bytes = isLast ? read : read.subarray(0, startOfLine(read, size) || wholeLength(read) || size);
      yield { position: stretch.start, bytes };
      next = isLast ? stretch.end : stretch.start + bytes.length;
    }
  }

  pointAt(position: number): Point {
    const beyond = position - this.#stored.position;
    if (beyond < 0) return this.#store.pointAt(position);
    return { ...this.#stored, position, line: this.#stored.line + countNewlines(this.#preview.subarray(0, beyond)) };
  }

  startOfLine(line: number): number {
    if (line <= this.#stored.line) return this.#store.startOfLine(line);
    let at = 0;
    for (let current = this.#stored.line; current < line && at < this.#preview.length; current++) {
      at = this.#preview.indexOf(LF, at) + 1 || this.#preview.length;
    }
    return this.#stored.position + at;
  }

  /** The bytes from the start of the line up to `position`; of a huge line, the last of them. */
  lineBefore(position: number): Buffer {
    for (const reach of [256, LOOK_BACK]) {
      const stretch = this.stretches(position - reach, position).at(-1);
      if (stretch?.end !== position) break;
      const bytes = this.read(stretch.start, position);
      const start = startOfLine(bytes, bytes.length);
      if (start > 0 || stretch.start === 0) return bytes.subarray(start);
      if (reach === LOOK_BACK) return bytes.subarray(nextCharacter(bytes, 0));
    }
    return EMPTY;
  }

  /** `bytes` stand at `position`. If the reader `continues`, it has the start of their first line already. */
  clean(bytes: Buffer, position: number, continues = false): Cleaned {
    const shown = continues ? this.lineBefore(position) : EMPTY;
    const { line, alternate } = this.pointAt(position - shown.length);
    return cleanLines(bytes, { line, alternate, columns: this.columns }, shown);
  }
}
