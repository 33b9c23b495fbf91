import type { Exit } from "../backend.js";
import { killedBy, UNSEEN_EXIT } from "../exit.js";
import { kill } from "../tree.js";
import { checked, libc, pidfdOpen, systemError, WNOHANG } from "./libc.js";
import { markOf, OWN_MARK } from "./marks.js";
import { Watch } from "./watch.js";

const PR_SET_CHILD_SUBREAPER = 36;
const P_ALL = 0;
const WEXITED = 4;
const WNOWAIT = 0x1000000;
const P_PID = 1;
const CLD_EXITED = 1;
/** Places in a `siginfo_t`, counted in ints. */
const SI = { code: 2, pid: 4, status: 6 };

/** libuv reaps its own children in the turn after they end. A zombie that is older than this is nobody's. */
const UNCLAIMED_MS = 250;

interface EndedChild {
  pid: number;
  exit: Exit;
}

const reapers = new Map<number, () => boolean>();
const siginfo = new Int32Array(32);

/** Waits for this one child, so that it is safe beside `child_process`. */
export function onExit(pid: number, exited: (exit: Exit) => void): void {
  const pidfd = pidfdOpen(pid);
  if (pidfd < 0) {
    const error = systemError("pidfd_open");
    kill(-pid, "SIGKILL");
    libc.waitpid(pid, null, 0);
    throw error;
  }
  const reap = (): boolean => {
    const ended = endedChild(P_PID, pid, WNOWAIT);
    if (ended === undefined) return false;
    reapers.delete(pid);
    watch.close();
    libc.close(pidfd);
    try {
      // Other native code in this process may have taken the status.
      exited(ended === "none" ? UNSEEN_EXIT : ended.exit);
    } finally {
      // Only now, so that a death of this process before it has noted the exit leaves that to its holder.
      libc.waitpid(pid, null, WNOHANG);
    }
    return true;
  };
  const watch = new Watch(pidfd, "readable", reap);
  reapers.set(pid, reap);
}

/** Nothing while the children in question still run, and `none` if there is no such child. */
function endedChild(kind: number, pid: number, flags: number): EndedChild | "none" | undefined {
  siginfo[SI.pid] = 0;
  if (libc.waitid(kind, pid, siginfo, WEXITED | WNOHANG | flags) < 0) return "none";
  const status = siginfo[SI.status] as number;
  const exit = siginfo[SI.code] === CLD_EXITED ? { code: status } : killedBy(status);
  return siginfo[SI.pid] ? { pid: siginfo[SI.pid] as number, exit } : undefined;
}

/** For a process that has no children of `child_process`, whose status this would steal. */
export function reapAny(): EndedChild | undefined {
  const ended = endedChild(P_ALL, 0, 0);
  return ended === "none" ? undefined : ended;
}

export function becomeSubreaper(): void {
  checked("prctl", libc.prctl(PR_SET_CHILD_SUBREAPER, 1));
}

let adopting = false;
let suspect: number | undefined;

export function adoptOrphans(): void {
  if (adopting) return;
  adopting = true;
  becomeSubreaper();
  process.on("SIGCHLD", reapOrphans);
}

/** Looks at a child that has ended, and leaves it there. */
function firstZombie(): number {
  const ended = endedChild(P_ALL, 0, WNOWAIT);
  return typeof ended === "object" ? ended.pid : 0;
}

function reapOrphans(): void {
  for (let pid = firstZombie(); pid !== 0; pid = firstZombie()) {
    const reap = reapers.get(pid);
    if (!reap && markOf(pid) === OWN_MARK) {
      reapIfUnclaimed(pid);
      return;
    }
    if (!(reap ? reap() : libc.waitpid(pid, null, WNOHANG) > 0)) return;
  }
}

/** Without a mark it is a child of `child_process`, whose status must not be stolen, or an orphan of one. */
function reapIfUnclaimed(pid: number): void {
  if (suspect === pid) return;
  suspect = pid;
  const decide = (): void => {
    if (suspect !== pid) return;
    suspect = undefined;
    if (firstZombie() === pid) libc.waitpid(pid, null, WNOHANG);
    reapOrphans();
  };
  // The immediate gives libuv its turn even if the event loop was held up for the whole delay.
  setTimeout(() => setImmediate(decide), UNCLAIMED_MS).unref();
  setImmediate(reapOrphans);
}
