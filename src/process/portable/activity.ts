import type { Usage } from "../../protocol/view.js";
import { type Activity, IDLE, ON_DISK, type ProcessActivity, programName, SLEEPING, STOPPED } from "../activity.js";
import type { ProcessTree } from "../backend.js";
import type { ProcessUsage } from "../usage.js";
import { runUtilityAsync } from "./utilities.js";

const PS_MS = 2000;
const ROW = /^ *(\d+) +(\S)\S* +([\d.]+) +(\d+) *$/gm;
const USAGE_ROW = /^ *(\d+) +(\d+) +(\d+) +(\S)\S* +([\d.]+) +(\d+) *$/gm;
/** By the first letter of the state. macOS has U where Linux has D. */
const STATES: Record<string, Activity> = { T: STOPPED, t: STOPPED, D: ON_DISK, U: ON_DISK };

/** `ps` keeps an average of its own, so there is no first look to take. */
export function watchActivity(tree: ProcessTree): () => Promise<ProcessActivity[]> {
  return async () => {
    const members = new Map(tree.members().map((member) => [member.pid, member]));
    if (members.size === 0) return [];
    const args = ["-o", "pid=", "-o", "stat=", "-o", "pcpu=", "-o", "rss=", "-p", [...members.keys()].join()];
    const table = await runUtilityAsync("ps", args, PS_MS);
    return Array.from(table.matchAll(ROW), ([, pid, state = "", cpu, kibibytes]) => {
      const { command = "", ppid } = members.get(Number(pid)) ?? {};
      const asleep = programName(command) === "sleep" ? SLEEPING : IDLE;
      return {
        command,
        ...usageFrom(state, cpu, kibibytes),
        blockedOn: state === "R" ? undefined : (STATES[state] ?? asleep),
        // `ps` shows no descriptors, but a later part of a pipeline has an elder sibling.
        readsPipe: [...members.values()].some((other) => other.ppid === ppid && other.pid < Number(pid)),
      };
    });
  };
}

export async function usage(): Promise<ProcessUsage[]> {
  const columns = ["pid", "ppid", "pgid", "stat", "pcpu", "rss"].flatMap((name) => ["-o", `${name}=`]);
  const table = await runUtilityAsync("ps", ["-A", ...columns], PS_MS);
  return Array.from(table.matchAll(USAGE_ROW), ([, pid, ppid, pgid, state, cpu, kibibytes]) => ({
    pid: Number(pid),
    ppid: Number(ppid),
    pgid: Number(pgid),
    ...usageFrom(state, cpu, kibibytes),
  }));
}

function usageFrom(state?: string, cpu?: string, kibibytes?: string): Usage {
  // On Linux the average is over the whole life, which says nothing of a process that sleeps now.
  const cpuPercent = state === "R" || process.platform === "darwin" ? Number(cpu) : 0;
  return { cpuPercent, residentBytes: 1024 * Number(kibibytes) };
}
