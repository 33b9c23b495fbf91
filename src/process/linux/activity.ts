import { uptime } from "node:os";
import type { ProcessActivity } from "../activity.js";
import type { ProcessTree } from "../backend.js";
import { blockerOf, KernelTables } from "./blockers.js";
import { linkOf } from "./input-wait.js";
import { readProc, type Stat, statOf } from "./proc.js";

/** `/proc` counts in hundredths of a second on every architecture that Hawser runs on. */
const TICK_MS = 10;
/** Over a shorter time, one tick more or less would decide the figure. */
const SHORTEST_WINDOW_MS = 100;
/** Only the newest are asked what they wait for, so that a huge tree holds up nobody. */
const MAX_EXAMINED = 64;

export function watchActivity(tree: ProcessTree): () => Promise<ProcessActivity[]> {
  const since = performance.now();
  const before = new Map(
    tree
      .members()
      .flatMap(({ pid }) => statOf(pid) ?? [])
      .map((stat) => [stat.pid, stat]),
  );

  return async () => {
    const members = tree.members().flatMap(({ pid, command }) => {
      const stat = statOf(pid);
      return stat ? [{ stat, command }] : [];
    });
    const windowMs = performance.now() - since;
    const alive = new Set(members.map(({ stat }) => stat.pid));
    const tables = new KernelTables();
    return members
      .map(({ stat, command }) => {
        const earlier = before.get(stat.pid);
        const reaped = [...before.values()].filter(({ pid, ppid }) => ppid === stat.pid && !alive.has(pid));
        const measured = earlier && windowMs >= SHORTEST_WINDOW_MS;
        return { stat, command, cpuPercent: measured ? share(stat, earlier, reaped, windowMs) : lifetimeShare(stat) };
      })
      .filter(({ cpuPercent }, index) => cpuPercent > 0 || index >= members.length - MAX_EXAMINED)
      .map(({ stat, command, cpuPercent }) => ({
        command,
        cpuPercent,
        residentBytes: residentBytesOf(stat.pid),
        blockedOn: blockerOf(stat, tables),
        readsPipe: linkOf(stat.pid, 0).startsWith("pipe:"),
      }));
  };
}

export function residentBytesOf(pid: number): number {
  return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readProc(`/proc/${pid}/status`) ?? "")?.[1] ?? 0);
}

/** Children that came and went count for their parent, so that a loop of short commands is seen as work. */
export function share(now: Stat, earlier: Stat, reaped: Stat[], windowMs: number): number {
  const countedEarlier = reaped.reduce((sum, { ticks, childTicks }) => sum + ticks + childTicks, earlier.childTicks);
  const ticks = now.ticks - earlier.ticks + Math.max(0, now.childTicks - countedEarlier);
  return (100 * ticks * TICK_MS) / windowMs;
}

/** All that can be said at one glance. What a sleeper did earlier is no news. */
export function lifetimeShare({ state, ticks, started }: Stat): number {
  return state === "R" ? (100 * ticks * TICK_MS) / Math.max(TICK_MS, uptime() * 1000 - started * TICK_MS) : 0;
}
