import { readSync } from "node:fs";
import type { OnReadOpts, Socket } from "node:net";
import { errnoOf } from "../../protocol/errors.js";
import { KIB } from "../../protocol/limits.js";
import { ENDED, NOTHING_YET, Output } from "../output.js";

const buffer = Buffer.allocUnsafeSlow(64 * KIB);

/** With `onread` a socket keeps nothing back, so its descriptor can also be read directly, in order. */
export class SocketOutput extends Output {
  readonly #fd: number;
  readonly #socket: Socket;

  constructor(fd: number, open: (options: { onread: OnReadOpts }) => Socket) {
    super();
    const callback = (count: number): boolean => {
      this.sink?.data(buffer.subarray(0, count));
      return true;
    };
    this.#fd = fd;
    this.#socket = open({ onread: { buffer, callback } });
    // libuv takes a hang-up after a short read for the end, though a terminal may hold more.
    this.#socket.on("end", () => this.drain());
    // A terminal ends with EIO.
    this.#socket.on("error", () => this.close());
    this.#socket.on("close", () => this.close());
    this.#socket.resume();
  }

  /** False as soon as the descriptor's number may be another file's. */
  get usable(): boolean {
    return !this.#socket.destroyed;
  }

  protected read(into: Buffer): number {
    try {
      return this.usable ? readSync(this.#fd, into) : ENDED;
    } catch (error) {
      return errnoOf(error) === "EAGAIN" ? NOTHING_YET : ENDED;
    }
  }

  protected watch(on: boolean): void {
    if (on) this.#socket.resume();
    else this.#socket.pause();
  }

  protected release(): void {
    this.#socket.destroy();
  }
}
