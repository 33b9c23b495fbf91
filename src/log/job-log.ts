import { KIB } from "../protocol/limits.js";
import type { Omitted } from "../protocol/results.js";
import { atOnce, inSlices } from "../protocol/slices.js";
import type { Redactor } from "../secrets/redactor.js";
import { EMPTY } from "../text/bytes.js";
import type { Pattern } from "../text/pattern.js";
import { colouredLines, droppedLines } from "./coloured-lines.js";
import { digestOf } from "./digest/digest.js";
import { type Excerpt, excerptOf, type Range } from "./excerpt.js";
import type { Point } from "./log-index.js";
import { LogStore } from "./log-store.js";
import { LogView } from "./log-view.js";
import { type Found, searchLog } from "./search.js";
import { Watch } from "./watch.js";

export type { Excerpt };

const PAGE_LINES = 200;
/** So little is digested without a pause. */
const END_BYTES = 64 * KIB;

/** A held tail as it was handed to a reader. */
interface Preview {
  start: number;
  bytes: Buffer;
}

/**
 * One job's output. It is redacted and stored as it comes, and cleaned only where it is read.
 * A position counts bytes of redacted output, dropped ones included.
 */
export class JobLog {
  /** The width of the job's terminal, if it has one. Without it, an edit within a line that wraps is misplaced. */
  columns: number | undefined;
  readonly #store: LogStore;
  #redactor: Redactor | undefined;
  #settled: boolean;
  #previews: Preview[] = [];
  #view: LogView | undefined;

  private constructor(store: LogStore, redactor: Redactor | undefined) {
    this.#store = store;
    this.#redactor = redactor;
    this.#settled = !redactor;
  }

  /** `path` is a prefix of file names. With none, the log stays in memory. */
  static create(path: string | undefined, options: { redactor: Redactor; limitBytes: number }): JobLog {
    return new JobLog(new LogStore(path, options.limitBytes), options.redactor);
  }

  /** Goes on with the log of a writer that has gone. */
  static resume(path: string, options: { redactor: Redactor; limitBytes: number }): JobLog {
    return new JobLog(LogStore.open(path, options.limitBytes), options.redactor);
  }

  /** A stored log, for reading. A missing one is empty. */
  static open(path: string | undefined): JobLog {
    return new JobLog(path === undefined ? new LogStore(path, 0) : LogStore.open(path), undefined);
  }

  static remove(path: string): void {
    LogStore.remove(path);
  }

  /** Keeps nothing of `chunk`, and never throws. */
  append(chunk: Buffer): void {
    if (!this.#redactor) return;
    this.#settled = false;
    this.#write(this.#redactor.pushBorrowed(chunk));
  }

  /** Releases the held tail, once the job's first process has ended. Leftovers may still append. */
  settle(): void {
    this.#settled = true;
    if (this.#redactor) this.#write(this.#redactor.flush());
  }

  close(): void {
    if (!this.#redactor) return;
    this.settle();
    this.#store.close();
    this.#redactor = undefined;
  }

  get size(): number {
    return this.#store.end.position;
  }

  get storedBytes(): number {
    return this.#store.storedBytes;
  }

  get totalLines(): number {
    const view = this.#look();
    return view.pointAt(view.end).line - (this.endsMidLine ? 0 : 1);
  }

  /** Whether the last line is unfinished, and has something to see. */
  get endsMidLine(): boolean {
    return this.#look().endsMidLine();
  }

  noteIncomplete(why: string): void {
    this.#store.noteIncomplete(why);
  }

  /** A sentence, if some output could not be stored. */
  get incomplete(): string | undefined {
    const { failure } = this.#store.notes;
    return failure && `The log is incomplete: ${failure}.`;
  }

  /** What is new to a reader at `position`, and its next position, which may lie past `size`, in a held tail. */
  since(position: number, budget: number): Excerpt & { position: number } {
    const view = this.#look();
    const range = this.#after(position, view);
    if (range.start >= range.end) return { output: "", position };
    const excerpt = excerptOf(view, range, budget);
    if (range.end > this.size && !this.#previews.some(({ start, bytes }) => start + bytes.length === range.end)) {
      this.#previews.push({ start: this.size, bytes: view.read(this.size, range.end) });
    }
    // The number now stands for what is really there.
    delete this.#store.notes.revised?.[range.end];
    return { ...excerpt, position: range.end };
  }

  /** As `since`, but output over the budget is a digest. What it covers is settled before the first pause. */
  async digest(position: number, budget: number, signal?: AbortSignal): Promise<Excerpt & { position: number }> {
    const view = this.#look();
    const range = this.#after(position, view);
    const ends = this.since(position, budget);
    const digest = ends.omitted && (await inSlices(digestOf(view, range, budget), "digest", signal));
    return digest ? { ...digest, position: ends.position } : ends;
  }

  /** For a reader that counts in lines. Of a document over the budget, it gives the start and the end. */
  async digestFrom(
    line: number,
    budget: number,
    signal?: AbortSignal,
  ): Promise<{ output: string; isDocument: boolean }> {
    const view = this.#look();
    const range = { start: view.startOfLine(Math.max(1, line)), end: this.#readableEnd(view) };
    const ends = excerptOf(view, range, budget);
    const digest = ends.omitted && (await inSlices(digestOf(view, range, budget), "digest", signal));
    return { output: (digest || ends).output, isDocument: ends.omitted !== undefined && !digest };
  }

  /** The digest of the last `lines` lines after `position`, such as what led to a crash. It moves no reader. */
  digestOfEnd(lines: number, budget: number, position = 0): string {
    const view = this.#look();
    const start = Math.max(position, view.startOfLine(this.#lineAt(-lines)), this.size - END_BYTES);
    const range = { start, end: this.#readableEnd(view) };
    const ends = excerptOf(view, range, budget);
    return ((ends.omitted && atOnce(digestOf(view, range, budget, true))) || ends).output;
  }

  /** `offset` is the first line, from 1; a negative one counts from the end. */
  page(
    range: { offset?: number | undefined; limit?: number | undefined },
    budget: number,
  ): Excerpt & { fromLine: number } {
    const view = this.#look();
    const { offset = -(range.limit ?? PAGE_LINES), limit = offset < 0 ? Infinity : PAGE_LINES } = range;
    const fromLine = this.#lineAt(offset);
    const start = view.startOfLine(fromLine);
    const end = Math.min(view.startOfLine(fromLine + limit), this.#readableEnd(view));
    return {
      ...excerptOf(view, { start, end, lines: { first: fromLine, last: fromLine + limit - 1 } }, budget),
      fromLine,
    };
  }

  /** For a person: each line on its own, with its colours. `offset` is as for `page`. */
  async coloured(offset: number, limit: number, signal?: AbortSignal): Promise<{ fromLine: number; lines: string[] }> {
    const fromLine = this.#lineAt(offset);
    return { fromLine, lines: await inSlices(colouredLines(this.#look(), fromLine, limit), "read", signal) };
  }

  get droppedLines(): Omitted | undefined {
    return droppedLines(this.#look());
  }

  tail(lines: number, budget: number): string {
    return this.page({ limit: lines }, budget).output;
  }

  /** `offset` is the first line to search, as for `page`. */
  search(
    pattern: Pattern,
    { limit, offset = 1, context = 0 }: { limit: number; offset?: number | undefined; context?: number | undefined },
    budget: number,
    signal?: AbortSignal,
  ): Promise<Found> {
    const query = { pattern, limit, context, fromLine: this.#lineAt(offset) };
    return inSlices(searchLog(this.#look(), query, budget), "search", signal);
  }

  /** For asking after each append whether the text after `position` matches, the echo of the input `echo` aside. */
  watch(pattern: Pattern, position: number, echo?: string): Watch {
    return new Watch(pattern, position, echo && this.#redactor?.text(echo), (from) => {
      const view = this.#look();
      return { view, range: this.#after(from, view) };
    });
  }

  pointAt(position: number): Point {
    return this.#store.pointAt(position);
  }

  /** The stored bytes from `position` on, or from the end of the gap that it lies in. */
  raw(position: number, maxBytes: number): { bytes: Buffer; position: number } {
    const stretch = this.#store.stretches(position, this.size)[0];
    if (!stretch) return { bytes: EMPTY, position };
    const length = Math.min(maxBytes, stretch.end - stretch.start);
    return { bytes: this.#store.read(stretch.start, Buffer.allocUnsafe(length)), position: stretch.start + length };
  }

  #write(bytes: Buffer): void {
    this.#store.append(bytes);
    this.#view = undefined;
    if (this.#previews.length > 0) this.#previews = this.#previews.filter((preview) => this.#isUndecided(preview));
  }

  /** A preview that turns out to have begun a secret is noted, so that its reader gets that line again. */
  #isUndecided({ start, bytes }: Preview): boolean {
    const view = this.#look();
    const actual = view.read(start, Math.max(start, Math.min(view.end, start + bytes.length)));
    if (actual.equals(bytes.subarray(0, actual.length))) return this.size < start + bytes.length;
    const { notes } = this.#store;
    notes.revised = { ...notes.revised, [start + bytes.length]: start };
    this.#store.saveNotes();
    return false;
  }

  #lineAt(offset: number): number {
    return Math.max(1, offset < 0 ? this.totalLines + 1 + offset : offset);
  }

  #look(): LogView {
    if (!this.#view || this.#view.columns !== this.columns) {
      this.#view = new LogView(this.#store, this.#redactor?.preview() ?? EMPTY, this.columns);
    }
    return this.#view;
  }

  #readableEnd(view: LogView): number {
    return this.#settled ? view.end : view.wholeEnd();
  }

  #after(position: number, view: LogView): Range {
    const end = this.#readableEnd(view);
    const revised = this.#store.notes.revised?.[position];
    if (revised === undefined) return { start: position, end, continues: true };
    return { start: revised - view.lineBefore(revised).length, end };
  }
}
