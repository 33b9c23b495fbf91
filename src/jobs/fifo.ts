import { execFileSync } from "node:child_process";
import { constants, openSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { KIB } from "../protocol/limits.js";

/** A named pipe on which a job reports to the keeper, with no descriptor in the job and nothing on disk. */
export class Fifo {
  readonly path: string;
  readonly #fd: number;
  #chunks: Buffer[] = [];

  constructor(path: string) {
    this.path = path;
    execFileSync("mkfifo", ["-m", "600", path], { stdio: "ignore" });
    this.#fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    new Socket({ fd: this.#fd, readable: true, writable: false })
      .on("data", (chunk) => this.#chunks.push(chunk))
      .unref();
  }

  /** All that has been written since the last call. */
  take(): Buffer {
    for (let chunk = this.#readNow(); chunk; chunk = this.#readNow()) this.#chunks.push(chunk);
    return Buffer.concat(this.#chunks.splice(0));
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
