import type { Omitted } from "../../protocol/results.js";
import type { Entry } from "./entry.js";

/** The lines that a digest shows, and the size of their text with its markers. */
export class Page {
  /** What to print under a line, in the room that `add` kept for it. */
  readonly remarks = new Map<Entry, string>();
  readonly #entries: Entry[];
  readonly #first: number;
  readonly #last: number;
  readonly #shown = new Set<number>();
  /** No gap's marker is longer. */
  readonly #markerSize: number;
  #size: number;

  /** `entries` are some of the lines from `first` to `last`. */
  constructor(entries: Entry[], first: number, last: number) {
    this.#entries = entries;
    this.#first = first;
    this.#last = last;
    this.#size = this.#markerSize = gapMarker(last, last + 1).length;
  }

  get shown(): Entry[] {
    return [...this.#shown].sort((a, b) => a - b).map((index) => this.#entries[index] as Entry);
  }

  /** Shows a line, unless the text would grow past `limit`. `extra` is room for a remark on it. */
  add(index: number, limit: number, extra = 0): boolean {
    if (this.#shown.has(index)) return true;
    const joins = Number(this.#joins(index - 1, index)) + Number(this.#joins(index + 1, index));
    const size = this.#size + this.#sizeOf(index) + extra + (1 - joins) * this.#markerSize;
    if (size > limit) return false;
    this.#size = size;
    this.#shown.add(index);
    return true;
  }

  /** Shows the lines of each gap that are no longer than its marker. */
  closeSmallGaps(): void {
    for (const index of [-1, ...this.#shown]) {
      let size = 0;
      let end = index + 1;
      const isOpen = (): boolean => size <= this.#markerSize && this.#follows(end);
      for (; isOpen() && end < this.#entries.length && !this.#shown.has(end); end++) size += this.#sizeOf(end);
      if (isOpen()) for (let at = index + 1; at < end; at++) this.#shown.add(at);
    }
  }

  render(): { output: string; omitted?: Omitted } {
    let output = "";
    const missing: number[] = [];
    let next = this.#first;
    const skipTo = (line: number): void => {
      if (line <= next) return;
      output += gapMarker(next, line - 1);
      missing.push(next, line - 1);
    };
    for (const entry of this.shown) {
      skipTo(entry.line);
      output += `${entry.text}\n${this.remarks.get(entry) ?? ""}`;
      if (entry.isCut) missing.push(entry.line);
      next = Math.max(next, entry.line + 1);
    }
    skipTo(this.#last + 1);
    const fromLine = Math.min(...missing);
    return missing.length === 0
      ? { output }
      : { output, omitted: { fromLine, lines: Math.max(...missing) - fromLine + 1 } };
  }

  /** Whether no line is missing between the entry at `index`, or the end, and the one before it, or the start. */
  #follows(index: number): boolean {
    return (this.#entries[index]?.line ?? this.#last + 1) === (this.#entries[index - 1]?.line ?? this.#first - 1) + 1;
  }

  #joins(neighbour: number, index: number): boolean {
    return this.#shown.has(neighbour) && this.#follows(Math.max(neighbour, index));
  }

  #sizeOf(index: number): number {
    return Buffer.byteLength((this.#entries[index] as Entry).text) + 1;
  }
}

export function gapMarker(first: number, last: number): string {
  return first === last ? `[... line ${first} omitted ...]\n` : `[... lines ${first}-${last} omitted ...]\n`;
}
