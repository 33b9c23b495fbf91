import { execFileSync } from "node:child_process";
import { constants, mkdirSync, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Holder } from "../process/backend.js";
import { KIB } from "../protocol/limits.js";

const HELD_AS = "fifo:";

/** The FIFOs of one directory. The holder keeps each open, so that what is written while no keeper runs is kept. */
export class FifoPool {
  readonly #directory: string;
  readonly #holder: Holder | undefined;
  readonly #free: Fifo[] = [];
  #made = 0;

  constructor(directory: string, holder: Holder | undefined) {
    this.#directory = directory;
    this.#holder = holder;
    if (!holder?.inherited(HELD_AS).length) rmSync(directory, { recursive: true, force: true });
  }

  take(): Fifo {
    return this.#free.pop() ?? this.#make();
  }

  /** One that a job of the last keeper reports on. */
  inherit(path: string): Fifo | undefined {
    const fd = this.#holder?.take(HELD_AS + path);
    return fd === undefined ? undefined : new Fifo(path, fd);
  }

  giveBack(fifo: Fifo): void {
    this.#free.push(fifo);
  }

  #make(): Fifo {
    mkdirSync(this.#directory, { recursive: true });
    const path = join(this.#directory, `${process.pid}-${this.#made++}`);
    rmSync(path, { force: true });
    execFileSync("mkfifo", ["-m", "600", path], { stdio: "ignore" });
    const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    this.#holder?.hold(HELD_AS + path, fd);
    return new Fifo(path, fd);
  }
}

/** A named pipe on which a job reports to the keeper, with no descriptor in the job and nothing on disk. */
export class Fifo {
  readonly path: string;
  /** What has been read since the last `take`. */
  chunks: Buffer[] = [];
  onData: (() => void) | undefined;
  readonly #fd: number;

  constructor(path: string, fd: number) {
    this.path = path;
    this.#fd = fd;
    new Socket({ fd, readable: true, writable: false })
      .on("data", (chunk) => {
        this.chunks.push(chunk);
        this.onData?.();
      })
      .unref();
  }

  /** All that has been written since the last call. */
  take(): Buffer {
    for (let chunk = this.#readNow(); chunk; chunk = this.#readNow()) this.chunks.push(chunk);
    return Buffer.concat(this.chunks.splice(0));
  }

  #readNow(): Buffer | undefined {
    const buffer = Buffer.allocUnsafe(64 * KIB);
    try {
      return buffer.subarray(0, readSync(this.#fd, buffer));
    } catch {
      // It is empty: this end keeps it open, so it never reaches its end.
      return undefined;
    }
  }
}
