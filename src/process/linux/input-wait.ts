import { readlinkSync, type Stats, statSync } from "node:fs";
import type { InputWait } from "../backend.js";
import { idsIn, isBusy, readProc, type Stat } from "./proc.js";
import { type Wait, waitOf } from "./syscalls.js";

/** The pipe or terminal that a job's input goes into. */
export interface InputFile {
  hasUnread(): boolean;
  identity(): Stats;
}

/** The device number of `/dev/tty`, which stands for the controlling terminal. */
const DEV_TTY = 5 << 8;

/** What event loops use to wake themselves. */
const WAKE_UPS = /^anon_inode:\[(eventfd|signalfd|io_uring)\]$/;

export const isStopped = ({ state }: Stat): boolean => state === "T" || state === "t";
const roster = (members: Stat[]): string => members.map(({ pid, state, threads }) => [pid, state, threads]).join();
const sameFile = (a: Stats, b: Stats | undefined): boolean => a.ino === b?.ino && a.dev === b.dev;

/** Asks the kernel what each thread of a job is waiting for. */
export function inputWait(input: InputFile, members: () => Stat[]): InputWait {
  if (input.hasUnread()) return "no";
  const unstopped = (): Stat[] => members().filter((member) => !isStopped(member));
  const processes = unstopped();
  if (processes.some(isBusy)) return "no";

  const tasks = processes.map(tasksOf);
  // Threads are read one by one, and work may pass between them meanwhile. The picture is true if none has run
  // and none has come or gone.
  const runs = (): string => tasks.flatMap((own) => own.map((task) => readProc(`${task}/schedstat`))).join();
  const before = runs();
  const file = input.identity();
  const verdicts = processes.map((member, index) => judge(member, tasks[index] ?? [], file));
  if (verdicts.includes("busy")) return "no";
  const wait = (["blocked", "watching", "unknown"] as const).find((verdict) => verdicts.includes(verdict));
  return wait && runs() === before && roster(unstopped()) === roster(processes) ? wait : "no";
}

export function tasksOf({ pid, threads, state }: Stat): string[] {
  if (threads === 1) return [`/proc/${pid}`];
  const alive = idsIn(`/proc/${pid}/task`).filter((tid) => tid !== pid || state !== "Z");
  return alive.map((tid) => `/proc/${pid}/task/${tid}`);
}

function judge(member: Stat, tasks: string[], input: Stats): InputWait | "busy" {
  const waits: Wait[] = [];
  for (const task of tasks) {
    const wait = waitOf(task);
    if (wait === "busy") return "busy";
    if (wait === "hidden") return "unknown";
    waits.push(wait);
  }
  const controlled = input.isCharacterDevice() && member.terminal === input.rdev;
  // What is typed goes to the foreground group alone.
  if (controlled && member.pgid !== member.foreground) return "no";

  const others: number[] = [];
  let reads = false;
  for (const fd of waits.flatMap((wait) => wait.fds)) {
    const file = fileAt(member.pid, fd);
    if (sameFile(input, file) || (controlled && file?.rdev === DEV_TTY)) reads = true;
    else others.push(fd);
  }
  if (!reads) return "no";
  return waits.some((wait) => wait.timed) || !others.every((fd) => isWakeUp(member.pid, fd)) ? "watching" : "blocked";
}

function isWakeUp(pid: number, fd: number): boolean {
  const file = fileAt(pid, fd);
  // A pipe to itself: the two ends were opened together, so they are neighbours.
  if (file?.isFIFO()) return sameFile(file, fileAt(pid, fd + 1));
  return WAKE_UPS.test(linkOf(pid, fd));
}

export function linkOf(pid: number, fd: number): string {
  return unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? "";
}

export function fileAt(pid: number, fd: number): Stats | undefined {
  return unlessGone(() => statSync(`/proc/${pid}/fd/${fd}`, { throwIfNoEntry: false }));
}

export function unlessGone<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
