import { KIB, MIB } from "../protocol/limits.js";
import type { StreamName } from "./backend.js";

export const ENDED = 0;
export const NOTHING_YET = -1;

/** The most that one job delivers in one turn of the event loop. */
const TURN_BYTES = 256 * KIB;

/** No pipe or terminal holds more, so a drain can stop here even if a leftover keeps writing. */
export const LARGEST_PIPE = MIB;

let spareBuffer: Buffer | undefined;

export interface OutputSink {
  data(chunk: Buffer): void;
  reading?(active: boolean): void;
  closed(): void;
}

/** The reading end of a pipe or terminal. A back end says how it is read and watched. */
export abstract class Output {
  sink: OutputSink | undefined;
  /** Default: by its place among a child's outputs. */
  stream: StreamName | undefined;
  /** Reads are joined until there is this much. */
  protected chunkBytes: number = TURN_BYTES;
  #closed = false;

  /** Reads without blocking: a count of bytes, `ENDED` or `NOTHING_YET`. */
  protected abstract read(into: Buffer): number;
  protected abstract watch(on: boolean): void;
  protected abstract release(): void;

  get closed(): boolean {
    return this.#closed;
  }

  setFlowing(on: boolean): void {
    if (!this.#closed) this.watch(on);
  }

  drain(): void {
    for (let total = 0; total <= LARGEST_PIPE; total += TURN_BYTES) {
      if (this.pump() < TURN_BYTES) return;
    }
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.release();
    this.sink?.closed();
  }

  /** Delivers one turn's worth, and counts it. */
  protected pump(): number {
    let total = 0;
    let count: number;
    if (this.#closed) return 0;
    this.sink?.reading?.(true);
    do {
      count = this.#deliverChunk();
      total += count;
    } while (count >= this.chunkBytes && total < TURN_BYTES);
    this.sink?.reading?.(false);
    return total;
  }

  #deliverChunk(): number {
    if (this.#closed) return 0;
    // A listener may drain another child while it still holds this chunk.
    const buffer = spareBuffer ?? Buffer.allocUnsafeSlow(TURN_BYTES);
    spareBuffer = undefined;
    let filled = 0;
    let count: number;
    do {
      count = this.read(filled ? buffer.subarray(filled) : buffer);
      if (count > 0) filled += count;
    } while (count > 0 && filled < this.chunkBytes);

    if (filled > 0) this.sink?.data(buffer.subarray(0, filled));
    spareBuffer = buffer;
    if (count === ENDED) this.close();
    return filled;
  }
}
