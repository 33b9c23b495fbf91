import { rmSync, statSync } from "node:fs";
import { errnoOf, messageOf } from "../protocol/errors.js";
import { KIB, MIB } from "../protocol/limits.js";
import { countNewlines, EMPTY, LF, Scratch } from "../text/bytes.js";
import { alternateAfter, SWITCH_LENGTH } from "../text/escapes.js";
import type { Span } from "../text/pattern.js";
import { LogIndex, ORIGIN, type Point } from "./log-index.js";
import { type LogNotes, readNotes, writeNotes } from "./log-notes.js";
import { FileSegment, MemorySegment, type Segment } from "./segment.js";

const POINT_EVERY = 64 * KIB;
const SAVE_EVERY = 16;
/** A full log has this many segments: the first, and the latest ones. */
const SEGMENTS = 8;
/** The most that a log with no file holds, and the size of a segment that a full disk keeps in memory. */
const MEMORY_BYTES = 32 * MIB;
const STAND_IN_BYTES = 64 * KIB;

const scanned = new Scratch();

/** The bytes of a log, within a size limit, addressed by position and by line. Writing never throws. */
export class LogStore {
  notes: LogNotes = {};
  readonly #path: string | undefined;
  readonly #segmentBytes: number;
  readonly #index: LogIndex;
  #segments: Segment[] = [];
  #writing: Segment | undefined;
  #end = ORIGIN;
  /** The last bytes, in which a switch of screens may have begun. */
  #recent = EMPTY;
  /** Readers mostly go on from where the last one was. */
  #lastFound = ORIGIN;

  /** With no `path`, it stays in memory. */
  constructor(path: string | undefined, limitBytes: number) {
    this.#path = path;
    this.#segmentBytes = Math.max(
      1,
      Math.floor(Math.min(limitBytes, path === undefined ? MEMORY_BYTES : Infinity) / SEGMENTS),
    );
    this.#index = new LogIndex(`${path}.index`);
  }

  /** With `limitBytes`, it can be written on. */
  static open(path: string, limitBytes = 0): LogStore {
    const store = new LogStore(path, limitBytes);
    store.notes = readNotes(path);
    store.#index.load();
    for (const start of store.#index.segmentStarts()) {
      const end = start + (statSync(FileSegment.fileOf(path, start), { throwIfNoEntry: false })?.size ?? 0);
      if (end > start)
        store.#segments.push(new FileSegment(path, start, end, Math.max(end, start + store.#segmentBytes)));
    }
    const size = store.#segments.at(-1)?.end ?? 0;
    store.#end = store.pointAt(size);
    if (limitBytes === 0) return store;
    store.#writing = store.#segments.at(-1);
    // The index may name a place that the last writer never reached.
    store.#index.drop(size + 1, Infinity);
    if (size > POINT_EVERY) store.#attempt(() => store.#index.saveAll());
    return store;
  }

  static remove(path: string): void {
    const index = new LogIndex(`${path}.index`);
    index.load();
    const segments = index.segmentStarts().map((start) => FileSegment.fileOf(path, start));
    for (const file of [...segments, `${path}.notes`, `${path}.index.new`, `${path}.index`]) {
      rmSync(file, { force: true });
    }
  }

  get end(): Point {
    return this.#end;
  }

  get storedBytes(): number {
    return this.#segments.reduce((sum, { start, end }) => sum + end - start, 0);
  }

  append(bytes: Buffer): void {
    for (let from = 0; from < bytes.length; ) {
      if (!this.#writing || this.#writing.end === this.#writing.limit) this.#startSegment(true);
      const segment = this.#writing as Segment;
      const start = segment.end;
      let failure: unknown;
      try {
        segment.append(bytes.subarray(from, from + segment.limit - start));
      } catch (error) {
        failure = error;
      }
      this.#count(bytes.subarray(from, from + segment.end - start));
      from += segment.end - start;
      if (failure) {
        this.#noteFailure(failure);
        this.#startSegment(false);
      }
    }
    if (this.#index.unsaved >= SAVE_EVERY) this.#saveIndex();
  }

  /** Leaves a gap, for a copy of part of another log. */
  skipTo(point: Point): void {
    this.#index.add(this.#end, false);
    this.#end = point;
    this.#recent = EMPTY;
    this.#startSegment(true);
  }

  close(): void {
    if (this.#end.position > POINT_EVERY) this.#index.add(this.#end, false);
    if (this.#index.unsaved > 0) this.#saveIndex();
    this.#attempt(() => this.#writing?.close());
  }

  /** The first reason stands. */
  noteIncomplete(why: string): void {
    if (this.notes.failure) return;
    this.notes.failure = why;
    this.saveNotes();
  }

  saveNotes(): void {
    if (this.#path !== undefined) writeNotes(this.#path, this.notes);
  }

  /** The stretches between `from` and `to` that are still there. */
  stretches(from: number, to: number): Span[] {
    const stretches: Span[] = [];
    for (const segment of this.#segments) {
      const [start, end] = [Math.max(from, segment.start), Math.min(to, segment.end)];
      const last = stretches.at(-1);
      if (start >= end) continue;
      if (last?.end === start) last.end = end;
      else stretches.push({ start, end });
    }
    return stretches;
  }

  /** Fills `target` from `position` on, up to the end or a gap, and gives the part that it filled. */
  read(position: number, target: Buffer): Buffer {
    let filled = 0;
    for (const segment of this.#segments) {
      const at = position + filled;
      if (filled < target.length && segment.start <= at && at < segment.end) {
        filled += segment.read(target.subarray(filled), at);
      }
    }
    return target.subarray(0, filled);
  }

  /** `position` is within a stretch, or at its end. */
  pointAt(position: number): Point {
    if (position === this.#end.position) return this.#end;
    let known = this.#index.atOrBefore(position);
    if (this.#lastFound.position > known.position && this.#lastFound.position <= position) known = this.#lastFound;
    if (known.position === position) return known;
    const from = this.stretches(known.position - SWITCH_LENGTH, known.position + 1).at(-1)?.start ?? known.position;
    const bytes = this.read(from, scanned.take(position - from));
    const line = known.line + countNewlines(bytes.subarray(known.position - from));
    this.#lastFound = { position, line, alternate: alternateAfter(bytes, known.alternate) };
    return this.#lastFound;
  }

  /** Where the line starts. One that starts in a gap gives a position in that gap, and one to come the end. */
  startOfLine(line: number): number {
    if (line <= 1) return 0;
    if (line > this.#end.line) return this.#end.position;
    const { before, next } = this.#index.aroundLine(line);
    const length = this.stretches(before.position, next)[0]?.end ?? before.position;
    const bytes = this.read(before.position, scanned.take(length - before.position));
    let at = 0;
    for (let current = before.line; current < line; current++) {
      at = bytes.indexOf(LF, at) + 1;
      if (at === 0) return Math.min(before.position + bytes.length + 1, this.#end.position);
    }
    return before.position + at;
  }

  #count(bytes: Buffer): void {
    for (let from = 0; from < bytes.length; ) {
      const { position, line, alternate } = this.#end;
      const piece = bytes.subarray(from, from + POINT_EVERY - (position % POINT_EVERY));
      const seam = this.#recent.length === 0 ? piece : Buffer.concat([this.#recent, piece.subarray(0, SWITCH_LENGTH)]);
      this.#end = {
        position: position + piece.length,
        line: line + countNewlines(piece),
        alternate: alternateAfter(piece, seam !== piece ? alternateAfter(seam, alternate) : alternate),
      };
      const recent = (piece.length < SWITCH_LENGTH ? seam : piece).subarray(-SWITCH_LENGTH);
      this.#recent = recent.includes(0x1b) ? Buffer.from(recent) : EMPTY;
      if (this.#end.position % POINT_EVERY === 0) this.#index.add(this.#end, false);
      from += piece.length;
    }
  }

  #startSegment(onDisk: boolean): void {
    const path = this.#path;
    const start = this.#end.position;
    this.#attempt(() => this.#writing?.close());
    const last = this.#segments.at(-1);
    if (last?.start === start) this.#drop(last);
    const inMemory = this.#segments.filter((segment, i) => i > 0 && segment instanceof MemorySegment);
    if (path !== undefined && inMemory.length > 1) this.#drop(inMemory[0] as Segment);
    if (this.#segments.length >= SEGMENTS) this.#drop(this.#segments[1] as Segment);

    // The index names a segment before its file exists, so that `remove` finds every file after a crash.
    this.#index.add(this.#end, true);
    const named = path !== undefined && onDisk && (start === 0 || this.#attempt(() => this.#index.saveAll()));
    const limit = start + this.#segmentBytes;
    const memoryLimit = path === undefined ? limit : Math.min(limit, start + STAND_IN_BYTES);
    this.#writing = named ? new FileSegment(path, start, start, limit) : new MemorySegment(start, memoryLimit);
    this.#segments.push(this.#writing);
  }

  #saveIndex(): void {
    if (this.#path !== undefined) this.#attempt(() => this.#index.saveNew());
  }

  #drop(segment: Segment): void {
    this.#segments = this.#segments.filter((other) => other !== segment);
    this.#attempt(() => segment.remove());
    // The point that ends the stretch before it stays, to number the lines of the gap.
    const endsStretch = this.#segments.some((other) => other.end === segment.start);
    this.#index.drop(segment.start + Number(endsStretch), segment.end);
  }

  #attempt(action: () => void): boolean {
    try {
      action();
      return true;
    } catch (error) {
      this.#noteFailure(error);
      return false;
    }
  }

  #noteFailure(error: unknown): void {
    this.noteIncomplete(["ENOSPC", "EDQUOT"].includes(errnoOf(error) ?? "") ? "the disk was full" : messageOf(error));
  }
}
