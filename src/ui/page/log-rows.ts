import type { Inspection } from "../../protocol/view.js";

/** A log's rows, from 0. Each is one line, but for a single row that stands for all the dropped ones. */
export class LogRows {
  readonly #gapRow: number;
  readonly #hidden: number;

  constructor(dropped: Inspection["dropped"]) {
    this.#gapRow = dropped ? dropped.fromLine - 1 : Infinity;
    this.#hidden = dropped ? dropped.lines - 1 : 0;
  }

  /** Nothing for the gap. */
  lineAt(row: number): number | undefined {
    return row === this.#gapRow ? undefined : row + 1 + (row > this.#gapRow ? this.#hidden : 0);
  }

  rowOf(line: number): number {
    return line <= this.#gapRow ? line - 1 : Math.max(this.#gapRow, line - 1 - this.#hidden);
  }

  /** The lines of the rows from `first` up to `end`, in one range for each side of the gap. */
  ranges(first: number, end: number): { offset: number; limit: number }[] {
    const sides = [
      [first, Math.min(end, this.#gapRow)],
      [Math.max(first, this.#gapRow + 1), end],
    ] as const;
    return sides.flatMap(([from, to]) => (from < to ? { offset: this.lineAt(from) as number, limit: to - from } : []));
  }
}
