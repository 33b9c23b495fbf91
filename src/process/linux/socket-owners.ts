// The kernel names a socket's inode and not its process, so that takes a search through everyone's descriptors.
// A socket is searched for once. After that, one look at the descriptor shows whether its owner still has it.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Owner } from "../backend.js";
import { linkOf } from "./input-wait.js";
import { markOf } from "./marks.js";
import { idsIn, lastPid, statOf } from "./proc.js";

const SLICE_MS = 2;
const MOST_REMEMBERED = 4096;

interface Found {
  owner: Owner;
  fd: number;
}

/** By the target of a descriptor's link. `undefined` is a socket of a process that cannot be looked into. */
const known = new Map<string, Found | undefined>();
let searching: Promise<void> | undefined;

/** The owner of each of these inodes, in order. */
export async function ownersOf(inodes: string[]): Promise<(Owner | undefined)[]> {
  const links = inodes.map((inode) => `socket:[${inode}]`);
  while (searching) await searching;
  if (known.size > MOST_REMEMBERED) known.clear();
  const wanted = new Set(links.filter((link) => !isKnown(link)));
  if (wanted.size > 0) {
    searching = search(wanted).finally(() => (searching = undefined));
    await searching;
  }
  return links.map((link) => known.get(link)?.owner);
}

function isKnown(link: string): boolean {
  const found = known.get(link);
  return found ? linkOf(found.owner.pid, found.fd) === link : known.has(link);
}

async function search(wanted: Set<string>): Promise<void> {
  const searched = new Set<number>();
  let sliceEnd = performance.now() + SLICE_MS;
  // A daemon may pass its socket to a new child meanwhile, and leave. The second round finds that child.
  for (let round = 0; round < 2 && wanted.size > 0; round++) {
    for (const pid of newestFirst()) {
      if (wanted.size === 0) return;
      if (searched.has(pid)) continue;
      searched.add(pid);
      for (const fd of idsIn(`/proc/${pid}/fd`)) {
        const link = linkOf(pid, fd);
        const owner = wanted.has(link) && ownerAt(pid);
        if (owner && wanted.delete(link)) known.set(link, { owner, fd });
        if (performance.now() < sliceEnd) continue;
        await nextTurn();
        sliceEnd = performance.now() + SLICE_MS;
      }
    }
  }
  for (const link of wanted) known.set(link, undefined);
}

/** A new socket is most likely a new process's. */
function newestFirst(): number[] {
  const pids = idsIn("/proc").sort((a, b) => b - a);
  const last = lastPid();
  return [...pids.filter((pid) => pid <= last), ...pids.filter((pid) => !(pid <= last))];
}

function ownerAt(pid: number): Owner | undefined {
  const stat = statOf(pid);
  if (!stat) return undefined;
  const marks = new Set<number | undefined>();
  for (let at: typeof stat | undefined = stat; at && at.pid !== process.pid; at = statOf(at.ppid)) {
    marks.add(markOf(at.pid));
  }
  return { pid, name: stat.name, marks: [...marks].filter((mark) => mark !== undefined) };
}
