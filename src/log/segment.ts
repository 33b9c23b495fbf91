import { closeSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { errnoOf } from "../protocol/errors.js";

/** Consecutive bytes of a log, at their positions in it. */
export interface Segment {
  readonly start: number;
  readonly end: number;
  /** The position at which it is full. */
  readonly limit: number;
  /** If this throws, `end` tells how much was taken. */
  append(bytes: Buffer): void;
  /** Fills `target`, or as much of it as there is. */
  read(target: Buffer, position: number): number;
  close(): void;
  remove(): void;
}

export class FileSegment implements Segment {
  readonly start: number;
  readonly limit: number;
  end: number;
  readonly #file: string;
  #fd: number | undefined;

  static fileOf(path: string, start: number): string {
    return start === 0 ? path : `${path}.${start}`;
  }

  constructor(path: string, start: number, end: number, limit: number) {
    this.#file = FileSegment.fileOf(path, start);
    this.start = start;
    this.end = end;
    this.limit = limit;
  }

  append(bytes: Buffer): void {
    this.#fd ??= openSync(this.#file, this.end > this.start ? "a+" : "w+", 0o600);
    for (const first = this.end; this.end - first < bytes.length; ) {
      this.end += writeSync(this.#fd, bytes, this.end - first);
    }
  }

  read(target: Buffer, position: number): number {
    let fd = this.#fd;
    try {
      fd ??= openSync(this.#file, "r");
      return readSync(fd, target, 0, Math.min(target.length, this.end - position), position - this.start);
    } catch (error) {
      if (errnoOf(error) === "ENOENT") return 0;
      throw error;
    } finally {
      if (fd !== undefined && fd !== this.#fd) closeSync(fd);
    }
  }

  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) closeSync(fd);
  }

  remove(): void {
    this.close();
    rmSync(this.#file, { force: true });
  }
}

/** For a log with no file. It also stands in while the disk is full, when the output of `df` and `rm` matters most. */
export class MemorySegment implements Segment {
  readonly start: number;
  readonly limit: number;
  end: number;
  readonly #bytes: Buffer;

  constructor(start: number, limit: number) {
    this.start = this.end = start;
    this.limit = limit;
    this.#bytes = Buffer.allocUnsafeSlow(this.limit - start);
  }

  append(bytes: Buffer): void {
    this.end += bytes.copy(this.#bytes, this.end - this.start);
  }

  read(target: Buffer, position: number): number {
    return this.#bytes.copy(target, 0, position - this.start, this.end - this.start);
  }

  close(): void {}

  remove(): void {}
}
