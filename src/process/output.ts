import { spawn } from "node:child_process";
import { KIB, MIB } from "../protocol/limits.js";
import type { StreamName } from "./backend.js";

export const ENDED = 0;
export const NOTHING_YET = -1;

/** The most that one job delivers in one turn of the event loop. */
const TURN_BYTES = 256 * KIB;
/** Some output costs a thousand times as much as plain text. Of that, a turn takes what can be dealt with in this time. */
const TURN_MS = 1;
const SMALLEST_CHUNK = 512;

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
  /** It holds no more, so a drain can stop there even if the program keeps writing. */
  protected capacity: number = LARGEST_PIPE;
  /** The largest chunk that is likely to be dealt with in a turn. */
  protected pace: number = TURN_BYTES;
  protected abstract readonly fd: number;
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
    this.#readOn(TURN_BYTES, (total) => total <= this.capacity);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.release();
    this.sink?.closed();
  }

  /** Leaves the reading to a `cat` that outlives this process, so that the writers get no SIGPIPE. */
  abandon(): void {
    if (this.#closed) return;
    const reader = spawn("/bin/cat", { cwd: "/", env: {}, stdio: [this.fd, "ignore", "ignore"], detached: true });
    reader.on("error", () => {}).unref();
    this.close();
  }

  /** Delivers one turn's worth, and counts it. */
  protected pump(): number {
    const end = performance.now() + TURN_MS;
    return this.#readOn(this.pace, (total) => total < TURN_BYTES && performance.now() < end);
  }

  /** Hands a chunk to the sink, and sets the pace by how long that took. Gives whether the turn has time left. */
  protected deliver(chunk: Buffer): boolean {
    const start = performance.now();
    this.sink?.data(chunk);
    const turns = (performance.now() - start) / TURN_MS;
    const fitting = Math.min(2 * this.pace, Math.floor(chunk.length / turns));
    // A chunk that was small and quick says little of the cost of a byte.
    if (turns > 1 || fitting > this.pace) this.pace = Math.max(SMALLEST_CHUNK, Math.min(TURN_BYTES, fitting));
    return turns < 1 / 2;
  }

  #readOn(most: number, goesOn: (total: number) => boolean): number {
    let total = 0;
    let count: number;
    if (this.#closed) return 0;
    const enough = Math.min(most, this.chunkBytes);
    this.sink?.reading?.(true);
    do {
      count = this.#deliverChunk(enough, most);
      total += count;
    } while (count >= enough && goesOn(total));
    this.sink?.reading?.(false);
    return total;
  }

  #deliverChunk(enough: number, most: number): number {
    if (this.#closed) return 0;
    // A listener may drain another child while it still holds this chunk.
    const buffer = spareBuffer ?? Buffer.allocUnsafeSlow(TURN_BYTES);
    spareBuffer = undefined;
    let filled = 0;
    let count: number;
    do {
      count = this.read(filled > 0 || most < TURN_BYTES ? buffer.subarray(filled, most) : buffer);
      if (count > 0) filled += count;
    } while (count > 0 && filled < enough);

    if (filled > 0) this.deliver(buffer.subarray(0, filled));
    spareBuffer = buffer;
    if (count === ENDED) this.close();
    return filled;
  }
}
