import type { Exit } from "../backend.js";
import { killedBy } from "../exit.js";
import { kill } from "../tree.js";
import { checked, libc, pidfdOpen, systemError, WNOHANG } from "./libc.js";
import { markOf, OWN_MARK } from "./marks.js";
import { Watch } from "./watch.js";

const PR_SET_CHILD_SUBREAPER = 36;
const P_ALL = 0;
const WEXITED = 4;
const WNOWAIT = 0x1000000;
const SI_PID = 4;

/** libuv reaps its own children in the turn after they end. A zombie that is older than this is nobody's. */
const UNCLAIMED_MS = 250;

/** Not a code that a process can give: other native code in this process took the status. */
const STATUS_LOST = -1;

const reapers = new Map<number, () => boolean>();
const status = new Int32Array(1);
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
    const reaped = libc.waitpid(pid, status, WNOHANG);
    if (reaped === 0) return false;
    reapers.delete(pid);
    watch.close();
    libc.close(pidfd);
    exited(reaped < 0 ? { code: STATUS_LOST } : exitOf(status[0] as number));
    return true;
  };
  const watch = new Watch(pidfd, "readable", reap);
  reapers.set(pid, reap);
}

function exitOf(waitStatus: number): Exit {
  const signal = waitStatus & 0x7f;
  return signal === 0 ? { code: (waitStatus >> 8) & 0xff } : killedBy(signal);
}

let adopting = false;
let suspect: number | undefined;

export function adoptOrphans(): void {
  if (adopting) return;
  adopting = true;
  checked("prctl", libc.prctl(PR_SET_CHILD_SUBREAPER, 1));
  process.on("SIGCHLD", reapOrphans);
}

/** Looks at a child that has ended, and leaves it there. */
function firstZombie(): number {
  siginfo[SI_PID] = 0;
  libc.waitid(P_ALL, 0, siginfo, WEXITED | WNOHANG | WNOWAIT);
  return siginfo[SI_PID];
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
