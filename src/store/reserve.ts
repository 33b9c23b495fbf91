import { appendFileSync, rmSync, statSync } from "node:fs";
import { KIB } from "../protocol/limits.js";

const RESERVE_BYTES = 512 * KIB;

/** Leaves free pages in the store's own file, where no other writer can take them. One transaction would leave a hole. */
export const ADD_FREE_PAGES = writeAndDrop(RESERVE_BYTES);
export const FEWEST_FREE_PAGES = 64;

/** A write-ahead log of this size takes any ordinary transaction without growing. */
export const SMALLEST_LOG_BYTES = 128 * KIB;
export const GROW_LOG = writeAndDrop(SMALLEST_LOG_BYTES);

function writeAndDrop(bytes: number): string {
  return `CREATE TABLE IF NOT EXISTS ballast AS SELECT zeroblob(${bytes}); DROP TABLE ballast`;
}

/** A file that holds some room on the disk, for the write-ahead log to grow into when the disk is full. */
export class Reserve {
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  /** Takes what is missing, or as much of it as there is. */
  refill(): void {
    try {
      const missing = RESERVE_BYTES - (statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0);
      if (missing > 0) appendFileSync(this.#path, Buffer.alloc(missing));
    } catch {
      // The disk is full.
    }
  }

  /** Frees the room for `work` alone: left free, it would go to the next job that prints. */
  whileFreed<Result>(work: () => Result): Result {
    rmSync(this.#path, { force: true });
    try {
      return work();
    } finally {
      this.refill();
    }
  }
}
