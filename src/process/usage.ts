import type { Usage } from "../protocol/view.js";

/** A row of the process table. */
export interface ProcessUsage extends Usage {
  pid: number;
  ppid: number;
  pgid: number;
  /** Where the back end can read it cheaply. */
  mark?: number;
}

export interface Root {
  pid?: number;
  mark: number;
}

/** Adds up the use of each tree, in one pass over the table. A process counts for the nearest tree above it. */
export function usageOfTrees<Tree extends Root>(trees: Tree[], table: ProcessUsage[]): Map<Tree, Usage> {
  const byMark = new Map<number | undefined, Tree>(trees.map((tree) => [tree.mark, tree]));
  const byLeader = new Map(trees.map((tree) => [tree.pid, tree]));
  const byPid = new Map(table.map((row) => [row.pid, row]));
  const owners = new Map<number, Tree | undefined>();
  const ownerOf = ({ pid, ppid, pgid, mark }: ProcessUsage): Tree | undefined => {
    if (owners.has(pid)) return owners.get(pid);
    // The table is not read in one instant, so it can hold a loop.
    owners.set(pid, undefined);
    const parent = byPid.get(ppid);
    owners.set(pid, byMark.get(mark) ?? byLeader.get(pgid) ?? (parent && ownerOf(parent)));
    return owners.get(pid);
  };

  const totals = new Map<Tree, Usage>();
  for (const row of table) {
    const tree = ownerOf(row);
    if (!tree) continue;
    const { cpuPercent = 0, residentBytes = 0 } = totals.get(tree) ?? {};
    totals.set(tree, { cpuPercent: cpuPercent + row.cpuPercent, residentBytes: residentBytes + row.residentBytes });
  }
  return totals;
}
