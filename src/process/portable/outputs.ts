import { closeSync, readSync } from "node:fs";
import type { OnReadOpts, Socket } from "node:net";
import type { Readable } from "node:stream";
import { errnoOf } from "../../protocol/errors.js";
import { KIB } from "../../protocol/limits.js";
import { type Backoff, backoff } from "../backoff.js";
import { ENDED, NOTHING_YET, Output } from "../output.js";

type OpenSocket = (options: { onread: OnReadOpts }) => Socket;

const buffer = Buffer.allocUnsafeSlow(64 * KIB);

/** Takes over a non-blocking descriptor. */
export function openOutput(fd: number, openSocket: OpenSocket): FileOutput {
  return process.versions.bun ? new PolledOutput(fd) : new SocketOutput(fd, openSocket);
}

export abstract class FileOutput extends Output {
  readonly fd: number;

  constructor(fd: number) {
    super();
    this.fd = fd;
  }

  /** False as soon as the descriptor's number may be another file's. */
  get usable(): boolean {
    return !this.closed;
  }

  protected read(into: Buffer): number {
    try {
      return this.usable ? readSync(this.fd, into) : ENDED;
    } catch (error) {
      return errnoOf(error) === "EAGAIN" ? NOTHING_YET : ENDED;
    }
  }
}

/** With `onread` a socket keeps nothing back, so its descriptor can also be read directly, in order. */
class SocketOutput extends FileOutput {
  readonly #socket: Socket;
  #isFlowing = true;

  constructor(fd: number, open: OpenSocket) {
    super(fd);
    const callback = (count: number): boolean => {
      // libuv would read on, up to 32 times in one turn.
      const goesOn = this.deliver(buffer.subarray(0, count));
      if (!goesOn) setImmediate(() => this.setFlowing(this.#isFlowing));
      return goesOn;
    };
    this.#socket = open({ onread: { buffer: () => buffer.subarray(0, this.pace), callback } });
    // libuv takes a hang-up after a short read for the end, though a terminal may hold more.
    this.#socket.on("end", () => this.drain());
    // A terminal ends with EIO.
    this.#socket.on("error", () => this.close());
    this.#socket.on("close", () => this.close());
    this.#socket.resume();
  }

  override get usable(): boolean {
    return !this.#socket.destroyed;
  }

  protected watch(on: boolean): void {
    this.#isFlowing = on;
    if (on) this.#socket.resume();
    else this.#socket.pause();
  }

  protected release(): void {
    this.#socket.destroy();
  }
}

/** For Bun, whose sockets cannot watch a FIFO or a terminal. */
class PolledOutput extends FileOutput {
  #polling: Backoff | undefined;

  constructor(fd: number) {
    super(fd);
    this.watch(true);
  }

  protected watch(on: boolean): void {
    this.#polling?.stop();
    // A new backoff for each chunk, because `reset` would slow a flood down to the steady pace.
    this.#polling = on ? backoff(() => this.pump() > 0 && this.#polling && this.watch(true)) : undefined;
  }

  protected release(): void {
    this.watch(false);
    closeSync(this.fd);
  }
}

/** One of Node's own streams, whose descriptor is hidden. */
export class StreamOutput extends Output {
  protected readonly fd = -1;
  readonly #stream: Readable;

  constructor(stream: Readable) {
    super();
    this.#stream = stream;
    stream.on("data", (chunk) => this.deliver(chunk));
    for (const end of ["error", "close"]) stream.on(end, () => this.close());
  }

  override abandon(): void {
    this.close();
  }

  protected read(): number {
    return NOTHING_YET;
  }

  protected watch(on: boolean): void {
    if (on) this.#stream.resume();
    else this.#stream.pause();
  }

  protected release(): void {
    this.#stream.destroy();
  }
}
