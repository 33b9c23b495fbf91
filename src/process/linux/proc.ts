import { constants, readdirSync, statfsSync } from "node:fs";
import { errnoOf } from "../../protocol/errors.js";
import { KIB } from "../../protocol/limits.js";
import { CannotLook, type Relations } from "../tree.js";
import { failedWith, libc, O_CLOEXEC } from "./libc.js";

const PROC_SUPER_MAGIC = 0x9fa0;
const READ_ONLY = constants.O_RDONLY | O_CLOEXEC;
/** JSON can take six bytes for each, and a message from the holder has 128 KiB. */
const TRACED_BYTES = 16 * KIB;
const scratch = Buffer.allocUnsafeSlow(64 * KIB);

/** The failures that are this process's own, and say nothing of the one that it asked about. */
const SHORTAGES = {
  EMFILE: "Hawser has no file descriptor left (EMFILE)",
  ENFILE: "the system has no file descriptor left (ENFILE)",
  ENOMEM: "the system is out of memory (ENOMEM)",
};

type Shortage = keyof typeof SHORTAGES;

/** The shortage for which the latest system call failed, if it was one. */
export function latestShortage(): Shortage | undefined {
  return (Object.keys(SHORTAGES) as Shortage[]).find(failedWith);
}

/** Given up for a moment when no other descriptor is left. */
let spare = libc.open("/", READ_ONLY);
let strict = false;

/** Within `look`, a shortage throws `CannotLook`. Elsewhere it reads as a file that is not there. */
export function strictly<Result>(look: () => Result): Result {
  const before = strict;
  strict = true;
  try {
    return look();
  } finally {
    strict = before;
  }
}

function retryWithSpare<Result>(shortage: Shortage, read: () => Result): Result | undefined {
  const fd = spare;
  try {
    if (fd >= 0) {
      spare = -1;
      libc.close(fd);
      return read();
    }
    if (strict) throw new CannotLook(SHORTAGES[shortage]);
    return undefined;
  } finally {
    if (spare < 0) spare = libc.open("/", READ_ONLY);
  }
}

/** The start of a file, or nothing. Processes vanish all the time, and Node's exceptions cost more than the read. */
export function readProc(
  path: string,
  length: number = scratch.length,
  position: bigint | number = 0,
  encoding: BufferEncoding = "utf8",
): string | undefined {
  const fd = libc.open(path, READ_ONLY);
  if (fd < 0) {
    const shortage = latestShortage();
    return shortage && retryWithSpare(shortage, () => readProc(path, length, position, encoding));
  }
  const count = libc.pread(fd, scratch, Math.min(length, scratch.length), position);
  libc.close(fd);
  return count < 0 ? undefined : scratch.toString(encoding, 0, count);
}

type Reader = (path: string, length: number, position: bigint | number) => string | undefined;

let ancestor: Reader | undefined;

/** Names a process that is the ancestor of jobs of which this one is not. Yama lets only an ancestor trace. */
export function readDeniedWith(reader: Reader): void {
  ancestor = reader;
}

/** A file that takes the right to trace its process, in Latin-1. */
export function readTraced(path: string, length: number, position: bigint | number = 0): string | undefined {
  return readProc(path, length, position, "latin1") ?? ancestor?.(path, Math.min(length, TRACED_BYTES), position);
}

export interface Stat extends Relations {
  name: string;
  state: string;
  /** The controlling terminal's device number, and the group that is in its foreground. */
  terminal: number;
  foreground: number;
  threads: number;
  /** The CPU time that it has used, and that of the children which it has reaped. */
  ticks: number;
  childTicks: number;
}

export const isBusy = ({ state }: Stat): boolean => state === "R" || state === "D";

/** Nothing for a process that has ended, and for the id of a thread. */
export function statOf(pid: number): Stat | undefined {
  const text = readProc(`/proc/${pid}/stat`);
  if (!text) return undefined;
  const nameEnd = text.lastIndexOf(")");
  const fields = text.slice(nameEnd + 2).split(" ", 36);
  /** Numbered as in proc_pid_stat(5). */
  const field = (number: number): number => Number(fields[number - 3]);
  const [state = "X"] = fields;
  const threads = field(20);
  const isThread = field(38) === -1;
  // A process whose first thread has left shows as a zombie while the others run.
  if (isThread || state === "X" || (state === "Z" && threads <= 1)) return undefined;
  return {
    pid,
    name: text.slice(text.indexOf("(") + 1, nameEnd),
    state,
    ppid: field(4),
    pgid: field(5),
    sid: field(6),
    terminal: field(7),
    foreground: field(8),
    threads,
    ticks: field(14) + field(15),
    childTicks: field(16) + field(17),
    started: field(22),
  };
}

/** The numbered entries of a directory such as `/proc`, or none if it is gone. */
export function idsIn(directory: string): number[] {
  try {
    return readdirSync(directory).map(Number).filter(Number.isInteger);
  } catch (error) {
    const code = errnoOf(error) ?? "";
    return (code in SHORTAGES && retryWithSpare(code as Shortage, () => idsIn(directory))) || [];
  }
}

// Some containers put an imitation in this file's place.
const loadavg = statfsSync("/proc/loadavg").type === PROC_SUPER_MAGIC ? libc.open("/proc/loadavg", READ_ONLY) : -1;

/** The pid that was given out last, or NaN where that cannot be known. */
export function lastPid(): number {
  const count = libc.pread(loadavg, scratch, 128, 0);
  if (count <= 0) return Number.NaN;
  return Number(scratch.toString("latin1", scratch.lastIndexOf(0x20, count - 1), count)) || Number.NaN;
}
