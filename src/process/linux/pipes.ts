import { constants, fstatSync, type Stats, writeSync } from "node:fs";
import type { Io } from "../backend.js";
import { type Input, READER_GONE, writeAll } from "../input.js";
import { LARGEST_PIPE } from "../output.js";
import { DescriptorOutput, type Descriptors, DescriptorWriter, type Role } from "./descriptors.js";
import type { InputFile } from "./input-wait.js";
import { checked, libc, memoryFile, O_CLOEXEC, pollNow } from "./libc.js";
import type { LinuxStreams, Wiring } from "./wiring.js";

const F_SETFL = 4;
const FIONREAD = 0x541b;
const SPLICE_F_NONBLOCK = 2;

const ends = new Int32Array(2);
const unread = new Int32Array(1);

/**
 * What does not fit in the pipe waits in a file in memory, from which the kernel moves it on. That file's own position
 * says how far it has come, so another keeper can go on with it and neither drop nor repeat a byte.
 */
class PipeInput extends DescriptorWriter implements Input, InputFile {
  /** What an earlier keeper had spooled goes first. */
  #inherited: Promise<unknown> | undefined;

  constructor(descriptors: Descriptors) {
    super(descriptors, "stdin");
    const spool = descriptors.open.get("spool");
    if (spool !== undefined) this.#inherited = this.#flushSpool(spool).then(() => (this.#inherited = undefined));
  }

  override get open(): boolean {
    return super.open && !pollNow(this.fd).broken;
  }

  async send(data: Buffer): Promise<boolean> {
    if (this.#inherited) await this.#inherited;
    const count = this.write(data);
    if (count === READER_GONE || count === data.length) return count !== READER_GONE;
    const spool = spoolOf(data.subarray(count));
    if (spool === undefined) return writeAll(this, data.subarray(count));
    this.descriptors.add("spool", spool);
    return this.#flushSpool(spool);
  }

  async end(): Promise<void> {
    if (this.#inherited) await this.#inherited;
    this.close();
  }

  async #flushSpool(spool: number): Promise<boolean> {
    let emptied = false;
    const splice = (): number => {
      const count = libc.splice(spool, null, this.fd, null, LARGEST_PIPE, SPLICE_F_NONBLOCK);
      emptied = count === 0;
      return count;
    };
    for (let count = this.attempt(splice); !emptied && count !== READER_GONE; count = this.attempt(splice)) {
      if (count === 0) await this.room();
    }
    this.descriptors.close("spool");
    return emptied;
  }

  hasUnread(): boolean {
    return libc.ioctl(this.fd, FIONREAD, unread) === 0 && unread[0] !== 0;
  }

  identity(): Stats {
    return fstatSync(this.fd);
  }
}

/** Real pipes, on which `/dev/stderr` can be opened. One for both streams keeps their true order. */
export function wirePipes(io: Extract<Io, { kind: "pipes" }>, own: (fd: number) => number): Wiring {
  const pipe = (): { read: number; write: number } => {
    checked("pipe2", libc.pipe2(ends, O_CLOEXEC));
    return { read: own(ends[0] as number), write: own(ends[1] as number) };
  };
  const stdin = io.stdin === "open" ? pipe() : undefined;
  const stdout = pipe();
  const stderr = io.streams === "separate" ? pipe() : stdout;
  return {
    stdio: [stdin?.read ?? "/dev/null", stdout.write, stderr.write],
    connect() {
      const ours = new Map<Role, number>([["stdout", stdout.read]]);
      for (const { write } of new Set([stdout, stderr])) libc.close(write);
      if (stderr !== stdout) ours.set("stderr", stderr.read);
      if (!stdin) return ours;
      libc.close(stdin.read);
      libc.fcntl(stdin.write, F_SETFL, constants.O_NONBLOCK);
      return ours.set("stdin", stdin.write);
    },
  };
}

export function pipeStreams(descriptors: Descriptors): LinuxStreams {
  const { open } = descriptors;
  const roles = (["stdout", "stderr"] as const).filter((role) => open.has(role));
  const input = open.has("stdin") ? new PipeInput(descriptors) : undefined;
  if (!input) descriptors.close("spool");
  return { outputs: roles.map((role) => new DescriptorOutput(descriptors, role)), input, inputFile: input };
}

/** Nothing where no descriptor is left, or the limit on a file's size is too low. */
function spoolOf(data: Buffer): number | undefined {
  let fd: number | undefined;
  try {
    fd = memoryFile();
    if (writeSync(fd, data, 0, data.length, 0) === data.length) return fd;
  } catch {
    // The input then waits in this process's own memory.
  }
  if (fd !== undefined) libc.close(fd);
  return undefined;
}
