// Which pids are worth a look, so that finding one tree does not cost a look at every process.
import { NO_REUSE_MS } from "../tree.js";
import { markOf } from "./marks.js";
import { idsIn, type Stat, statOf } from "./proc.js";

/** Past this many pids it is cheaper to list the processes than to try each number. */
const LONGEST_RANGE = 256;
/** A pid is given out a moment before its process can be seen, so the latest few may yet appear. */
const UNSETTLED_PIDS = 32;

/** Shared by the trees that are searched at about the same time, as when many jobs end together. */
let census: { takenAt: number; last: number; marks: [pid: number, mark: number | undefined][] } | undefined;

const recentStats = { since: 0, byPid: new Map<number, Stat | undefined>() };

export const settledUpTo = (last: number): number => Math.max(0, last - UNSETTLED_PIDS);

/** The pids given out after one and up to another, if those are few. */
export function pidsBetween(after: number, last: number): number[] | undefined {
  const length = last - after;
  return length >= 0 && length <= LONGEST_RANGE ? Array.from({ length }, (_, index) => after + 1 + index) : undefined;
}

/** The first pids that were given out after one. */
export function pidsAfter(pid: number): number[] {
  return pidsBetween(pid, pid + LONGEST_RANGE) ?? [];
}

/** Every process up to the pid `last`, less those whose mark rules them out. */
export function everyPid(last: number, ruledOut: (mark: number) => boolean): number[] {
  const now = performance.now();
  if (!census || now - census.takenAt > NO_REUSE_MS || !pidsBetween(settledUpTo(census.last), last)) {
    census = { takenAt: now, last, marks: idsIn("/proc").map((pid) => [pid, markOf(pid)]) };
  }
  const listed = census.marks.filter(([, mark]) => mark !== undefined && !ruledOut(mark)).map(([pid]) => pid);
  return [...listed, ...(pidsBetween(settledUpTo(census.last), last) ?? [])];
}

/** A process as it was a moment ago. Every tree looks for relatives among the same strangers, who are read only once. */
export function recentStatOf(pid: number): Stat | undefined {
  const now = performance.now();
  if (now - recentStats.since > NO_REUSE_MS) {
    recentStats.since = now;
    recentStats.byPid.clear();
  }
  const stat = recentStats.byPid.get(pid) ?? statOf(pid);
  recentStats.byPid.set(pid, stat);
  return stat;
}
