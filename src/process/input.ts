/** The writing end of a pipe or terminal. */
export interface Input {
  /** False once it is known that nobody can read it. */
  readonly open: boolean;
  /** Resolves once the kernel has all of it, or false if the reader went away. Calls never overlap. */
  send(data: Buffer): Promise<boolean>;
  end(): Promise<unknown>;
  /** Also settles a `send` that is waiting. */
  close(): void;
}

export const READER_GONE = -1;

export interface NonBlockingWriter {
  /** A count of bytes, 0 if there is no room, or `READER_GONE`. */
  write(data: Buffer): number;
  /** Resolves when it is worth trying again. */
  room(): Promise<void>;
}

export async function writeAll(writer: NonBlockingWriter, data: Buffer): Promise<boolean> {
  for (let rest = data; ; await writer.room()) {
    const count = writer.write(rest);
    if (count === READER_GONE) return false;
    if (count === rest.length) return true;
    rest = rest.subarray(count);
  }
}

/** Keeps writes in order. With nothing before it, a write reaches the kernel before the call returns. */
export class InputQueue {
  #pending = 0;
  #latest: Promise<unknown> | undefined;
  #finishedAt = Number.NEGATIVE_INFINITY;

  get busy(): boolean {
    return this.#pending > 0;
  }

  get idleMs(): number {
    return performance.now() - this.#finishedAt;
  }

  add<Result>(step: () => Promise<Result>): Promise<Result> {
    const started = this.#pending++ > 0 && this.#latest ? this.#latest.then(step, step) : step();
    const finished = started.finally(() => {
      this.#pending--;
      this.#finishedAt = performance.now();
    });
    this.#latest = finished;
    return finished;
  }
}
