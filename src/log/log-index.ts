import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";

/** A place in a log, with what it takes to start reading there. */
export interface Point {
  position: number;
  /** From 1: one more than the newlines before it. */
  line: number;
  alternate: boolean;
}

export const ORIGIN: Point = { position: 0, line: 1, alternate: false };

/** Position, line and flags, each a double. */
const FIELDS = 3;
const ALTERNATE = 1;
const STARTS_SEGMENT = 2;

/** Points of a log in order, so that no reader has to scan it from the start. The origin is implied. */
export class LogIndex {
  readonly #file: string;
  #records: Float64Array = new Float64Array(0);
  #count = 0;
  #saved = 0;

  constructor(file: string) {
    this.#file = file;
  }

  /** Takes the records up to the first that a crash has damaged. */
  load(): void {
    if (!existsSync(this.#file)) return;
    const bytes = readFileSync(this.#file);
    const records = new Float64Array(bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / 8));
    let at = 0;
    for (let last = 0; at + FIELDS <= records.length; at += FIELDS) {
      const position = records[at] as number;
      if (!(position > last && Number.isSafeInteger(position) && Number.isSafeInteger(records[at + 1]))) break;
      last = position;
    }
    this.#records = records;
    this.#count = this.#saved = at / FIELDS;
  }

  get unsaved(): number {
    return this.#count - this.#saved;
  }

  add({ position, line, alternate }: Point, startsSegment: boolean): void {
    if (position === 0) return;
    if (this.#field(this.#count - 1, 0) === position) this.#count--;
    if ((this.#count + 1) * FIELDS > this.#records.length) {
      const larger = new Float64Array(2 * (this.#count + 8) * FIELDS);
      larger.set(this.#records);
      this.#records = larger;
    }
    const flags = (alternate ? ALTERNATE : 0) | (startsSegment ? STARTS_SEGMENT : 0);
    this.#records.set([position, line, flags], this.#count++ * FIELDS);
  }

  /** Forgets the points from `from` up to, but without, `to`. */
  drop(from: number, to: number): void {
    const first = this.#countBelow(0, from);
    const next = this.#countBelow(0, to);
    this.#records.copyWithin(first * FIELDS, next * FIELDS, this.#count * FIELDS);
    this.#count -= next - first;
  }

  segmentStarts(): number[] {
    const starts = [0];
    for (let i = 0; i < this.#count; i++) if (this.#field(i, 2) & STARTS_SEGMENT) starts.push(this.#field(i, 0));
    return starts;
  }

  atOrBefore(position: number): Point {
    return this.#point(this.#countBelow(0, position + 1) - 1);
  }

  /** The last point in an earlier line, and the position of the point after it. */
  aroundLine(line: number): { before: Point; next: number } {
    const below = this.#countBelow(1, line);
    return { before: this.#point(below - 1), next: below < this.#count ? this.#field(below, 0) : Infinity };
  }

  saveNew(): void {
    const bytes = this.#bytesFrom(this.#saved);
    this.#saved = this.#count;
    appendFileSync(this.#file, bytes, { mode: 0o600 });
  }

  saveAll(): void {
    this.#saved = this.#count;
    writeFileSync(`${this.#file}.new`, this.#bytesFrom(0), { mode: 0o600 });
    renameSync(`${this.#file}.new`, this.#file);
  }

  #bytesFrom(record: number): Uint8Array {
    const { buffer, byteOffset, byteLength } = this.#records.subarray(record * FIELDS, this.#count * FIELDS);
    return new Uint8Array(buffer, byteOffset, byteLength);
  }

  #field(record: number, field: number): number {
    return this.#records[record * FIELDS + field] as number;
  }

  #point(record: number): Point {
    if (record < 0) return ORIGIN;
    const alternate = (this.#field(record, 2) & ALTERNATE) !== 0;
    return { position: this.#field(record, 0), line: this.#field(record, 1), alternate };
  }

  #countBelow(field: number, value: number): number {
    let low = 0;
    let high = this.#count;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#field(middle, field) < value) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
