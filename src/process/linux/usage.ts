import { setImmediate as nextTurn } from "node:timers/promises";
import type { ProcessUsage } from "../usage.js";
import { lifetimeShare, residentBytesOf, share } from "./activity.js";
import { markOf, OWN_MARK } from "./marks.js";
import { idsIn, type Stat, statOf } from "./proc.js";

/** A reading serves every caller for this long, and one that is much older says nothing of the present. */
const FRESH_MS = 900;
const STALE_MS = 10_000;
const READ_AT_ONCE = 32;

interface Reading extends Pick<ProcessUsage, "mark" | "residentBytes"> {
  stat: Stat;
  at: number;
  /** Its children that have gone since the reading before. */
  reaped: Stat[];
}

let latest: { at: number; table: Promise<ProcessUsage[]> } | undefined;
let earlier = new Map<number, Reading>();

/** The use of the CPU is that since the last reading. */
export function usage(): Promise<ProcessUsage[]> {
  if (!latest || performance.now() - latest.at > FRESH_MS) latest = { at: performance.now(), table: read() };
  return latest.table;
}

async function read(): Promise<ProcessUsage[]> {
  const seen = new Map<number, Reading>();
  for (const [index, pid] of idsIn("/proc").entries()) {
    if (index % READ_AT_ONCE === 0) await nextTurn();
    const mark = markOf(pid);
    // A process that no job started has the mark that this one has.
    const stat = mark === OWN_MARK ? undefined : statOf(pid);
    if (stat) seen.set(pid, { stat, mark, at: performance.now(), residentBytes: residentBytesOf(pid), reaped: [] });
  }
  const before = earlier;
  earlier = seen;
  for (const { stat } of before.values()) if (!seen.has(stat.pid)) seen.get(stat.ppid)?.reaped.push(stat);
  return Array.from(seen, ([pid, { stat, mark, at, residentBytes, reaped }]) => {
    const last = before.get(pid);
    const measured = last?.stat.started === stat.started && at - last.at < STALE_MS;
    const cpuPercent = measured ? share(stat, last.stat, reaped, at - last.at) : lifetimeShare(stat);
    return { pid, ppid: stat.ppid, pgid: stat.pgid, mark, cpuPercent, residentBytes };
  });
}
