import { KIB } from "../../protocol/limits.js";
import { type NonBlockingWriter, READER_GONE } from "../input.js";
import { ENDED, LARGEST_PIPE, NOTHING_YET, Output } from "../output.js";
import { failedWith, libc } from "./libc.js";
import { claimQuota } from "./quota.js";
import { Watch } from "./watch.js";

const F_SETPIPE_SZ = 1031;
const DEFAULT_PIPE = 64 * KIB;

/** Past 64 MiB of pipes, Linux gives all of a user's new pipes the smallest size. */
const MOST_GROWN_PIPES = 16;
const grown = new Set<DescriptorOutput>();

/** Our ends of a child's streams. A terminal is read as `screen`, and `spool` is input that a pipe has yet to take. */
export const ROLES = ["stdout", "stderr", "stdin", "spool", "screen", "keyboard", "slave"] as const;

export type Role = (typeof ROLES)[number];

/** The descriptors that are open for one child. */
export class Descriptors {
  readonly open: Map<Role, number>;
  /** Told of each that is opened, and with no `fd` of each that is about to close. */
  onChange: ((role: Role, fd?: number) => void) | undefined;
  readonly #releaseQuota: () => void;

  constructor(open: Map<Role, number>) {
    this.open = open;
    // Besides these it may come to need a pidfd, a log, a journal of two files, a spool, and a log for each stream.
    const more = 4 + (open.has("stdin") ? 1 : 0) + (open.has("stderr") ? 2 : 0);
    this.#releaseQuota = open.size > 0 ? claimQuota(open.size + more) : () => {};
  }

  add(role: Role, fd: number): void {
    this.open.set(role, fd);
    this.onChange?.(role, fd);
  }

  close(role: Role): void {
    const fd = this.open.get(role);
    if (fd === undefined) return;
    this.open.delete(role);
    this.onChange?.(role);
    libc.close(fd);
    if (this.open.size === 0) this.#releaseQuota();
  }
}

export class DescriptorOutput extends Output {
  protected readonly fd: number;
  readonly #close: () => void;
  readonly #watch: Watch;
  #mayGrow = true;

  constructor(descriptors: Descriptors, role: Role) {
    super();
    const fd = descriptors.open.get(role) as number;
    this.stream = role === "stderr" ? role : "stdout";
    this.fd = fd;
    this.#close = () => descriptors.close(role);
    this.#watch = new Watch(fd, "readable", () => {
      // A drain has to take all that the pipe holds, so one whose output is slow to deal with stays small.
      if (this.pump() >= DEFAULT_PIPE && this.pace >= 2 * DEFAULT_PIPE) this.#grow();
    });
  }

  protected read(into: Buffer): number {
    const count = libc.read(this.fd, into, into.length);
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
    this.#close();
  }

  #grow(): void {
    if (!this.#mayGrow || this.closed || grown.size >= MOST_GROWN_PIPES) return;
    this.#mayGrow = false;
    if (libc.fcntl(this.fd, F_SETPIPE_SZ, LARGEST_PIPE) > 0) grown.add(this);
  }
}

/** Owns a non-blocking descriptor that nothing else watches. */
export class DescriptorWriter implements NonBlockingWriter {
  protected readonly fd: number;
  protected readonly descriptors: Descriptors;
  readonly #role: Role;
  #closed = false;
  #wake: (() => void) | undefined;

  constructor(descriptors: Descriptors, role: Role) {
    this.fd = descriptors.open.get(role) as number;
    this.descriptors = descriptors;
    this.#role = role;
  }

  get open(): boolean {
    return !this.#closed;
  }

  write(data: Buffer): number {
    return this.attempt(() => libc.write(this.fd, data, data.length));
  }

  /** Makes a system call that writes, and answers as `write` does. */
  protected attempt(call: () => number): number {
    if (this.#closed) return READER_GONE;
    const count = call();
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
    this.descriptors.close(this.#role);
  }
}
