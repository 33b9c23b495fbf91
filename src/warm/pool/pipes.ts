import { execFileSync } from "node:child_process";
import { closeSync, constants, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errnoOf } from "../../protocol/errors.js";
import { KIB, MIB } from "../../protocol/limits.js";

// A worker opens these named pipes anew for each command. So a command has real descriptors of its own, and
// where its output ends needs no marker in the stream.

const { O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = constants;

/** A private directory with the pipes `stdin`, `stdout` and `stderr`. */
export function makePipes(): string {
  const directory = mkdtempSync(join(tmpdir(), "hawser-warm-"));
  try {
    execFileSync("mkfifo", ["stdin", "stdout", "stderr"], { cwd: directory, env: utilityEnvironment(), stdio: "pipe" });
    return directory;
  } catch (error) {
    rmSync(directory, { recursive: true, force: true });
    throw error;
  }
}

export function utilityEnvironment(): NodeJS.ProcessEnv {
  return { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` };
}

/** The most that a pipe can hold, which bounds a drain while a leftover process keeps writing. */
const PIPE_CAPACITY = MIB;
const scratch = Buffer.allocUnsafe(64 * KIB);

export class OutputPipe {
  /** Held open so that the pipe does not end before the worker has opened it. */
  readonly writer: number;
  readonly #reader: number;
  readonly #socket: Socket;
  readonly #deliver: (chunk: Buffer) => void;

  /** The buffer is reused after each call of `deliver`. */
  constructor(path: string, deliver: (chunk: Buffer) => void) {
    this.#deliver = deliver;
    this.#reader = openSync(path, O_RDONLY | O_NONBLOCK);
    this.writer = openSync(path, O_WRONLY);
    // With `onread` the socket buffers nothing, so `drain` cannot overtake it.
    const onread = { buffer: scratch, callback: (bytes: number) => deliver(scratch.subarray(0, bytes)) };
    this.#socket = new Socket({ fd: this.#reader, writable: false, onread } as SocketConstructorOpts);
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  /** Delivers what has been written. True if no process can write any more. */
  drain(): boolean {
    try {
      for (let total = 0; total <= PIPE_CAPACITY; ) {
        const bytes = readSync(this.#reader, scratch);
        if (bytes === 0) return true;
        this.#deliver(scratch.subarray(0, bytes));
        total += bytes;
      }
    } catch (error) {
      if (errnoOf(error) !== "EAGAIN") throw error;
    }
    return false;
  }

  /** Delivers the rest. False if some process still holds the pipe. */
  close(): boolean {
    closeSync(this.writer);
    const ended = this.drain();
    this.#socket.destroy();
    return ended;
  }
}

const REOPEN_INTERVAL_MS = 10;

export class InputPipe {
  readonly #path: string;
  readonly #socket: Socket;
  readonly #onEnded: () => void;
  #opened = false;
  #ended = false;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #reopening: NodeJS.Timeout | undefined;

  /** `onEnded` is called once all of the input is in the pipe, and this end is closed. */
  constructor(path: string, onEnded: () => void) {
    this.#path = path;
    this.#onEnded = onEnded;
    this.#socket = new Socket({ fd: openSync(path, O_RDWR | O_NONBLOCK), readable: false });
    this.#socket.on("error", () => this.close());
  }

  write(data: Uint8Array | string): Promise<boolean> {
    if (this.#ended) return Promise.resolve(false);
    const written = new Promise<boolean>((resolve) => {
      this.#socket.write(data, (error) => resolve(!error && !this.#socket.destroyed));
    });
    this.#lastWrite = written;
    return written;
  }

  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#hangUpWhenDue();
  }

  /** The worker has the other end. Closing this one any sooner would discard the input. */
  opened(): void {
    this.#opened = true;
    this.#hangUpWhenDue();
  }

  close(): void {
    this.#ended = true;
    this.#socket.destroy();
    clearInterval(this.#reopening);
  }

  #hangUpWhenDue(): void {
    if (!this.#opened || !this.#ended) return;
    void this.#lastWrite.then(() => {
      if (this.#socket.destroyed) return;
      this.#socket.destroy();
      this.#onEnded();
      // Opening /dev/stdin on a named pipe waits for a writer, and nothing tells of that wait.
      this.#reopening = setInterval(() => this.#reopen(), REOPEN_INTERVAL_MS);
    });
  }

  #reopen(): void {
    try {
      closeSync(openSync(this.#path, O_WRONLY | O_NONBLOCK));
    } catch {
      // No reader is left.
      clearInterval(this.#reopening);
    }
  }
}
