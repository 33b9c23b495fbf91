import { KIB } from "../../protocol/limits.js";
import { type NonBlockingWriter, READER_GONE } from "../input.js";
import { ENDED, LARGEST_PIPE, NOTHING_YET, Output } from "../output.js";
import { failedWith, libc } from "./libc.js";
import { Watch } from "./watch.js";

const F_SETPIPE_SZ = 1031;
const DEFAULT_PIPE = 64 * KIB;

/** Past 64 MiB of pipes, Linux gives all of a user's new pipes the smallest size. */
const MOST_GROWN_PIPES = 16;
const grown = new Set<DescriptorOutput>();

export class DescriptorOutput extends Output {
  readonly #fd: number;
  readonly #watch: Watch;
  #mayGrow = true;

  constructor(fd: number) {
    super();
    this.#fd = fd;
    this.#watch = new Watch(fd, "readable", () => {
      if (this.pump() >= DEFAULT_PIPE) this.#grow();
    });
  }

  protected read(into: Buffer): number {
    const count = libc.read(this.#fd, into, into.length);
    if (count >= 0) return count;
    // A terminal ends with EIO.
    return failedWith("EAGAIN") || failedWith("EINTR") ? NOTHING_YET : ENDED;
  }

  protected watch(on: boolean): void {
    this.#watch.setActive(on);
  }

  protected release(): void {
    grown.delete(this);
    this.#watch.close();
    libc.close(this.#fd);
  }

  #grow(): void {
    if (!this.#mayGrow || this.closed || grown.size >= MOST_GROWN_PIPES) return;
    this.#mayGrow = false;
    if (libc.fcntl(this.#fd, F_SETPIPE_SZ, LARGEST_PIPE) > 0) grown.add(this);
  }
}

/** Owns a non-blocking descriptor that nothing else watches. */
export class DescriptorWriter implements NonBlockingWriter {
  protected readonly fd: number;
  #closed = false;
  #wake: (() => void) | undefined;

  constructor(fd: number) {
    this.fd = fd;
  }

  get open(): boolean {
    return !this.#closed;
  }

  write(data: Buffer): number {
    if (this.#closed) return READER_GONE;
    const count = libc.write(this.fd, data, data.length);
    if (count >= 0) return count;
    return failedWith("EAGAIN") || failedWith("EINTR") ? 0 : READER_GONE;
  }

  room(): Promise<void> {
    return new Promise((resolve) => {
      const watch = new Watch(this.fd, "writable", () => this.#wake?.());
      this.#wake = () => {
        this.#wake = undefined;
        watch.close();
        resolve();
      };
    });
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#wake?.();
    libc.close(this.fd);
  }
}
