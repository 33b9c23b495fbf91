// A tree's mark is the soft RLIMIT_LOCKS of its processes. Linux no longer enforces that limit, every child inherits
// it, and neither `env -i`, `setsid` nor a double fork sheds it.
import { markInLimits } from "../mark.js";
import { checked, failedWith, libc } from "./libc.js";
import { readProc } from "./proc.js";

const RLIMIT_LOCKS = 10;

const own = new BigUint64Array(2);
const limit = new BigUint64Array(2);
checked("prlimit", libc.prlimit(0, RLIMIT_LOCKS, null, own));

/** What the children that were not started as jobs carry. */
export const OWN_MARK: number = Number(own[0]);

/** Whatever `start` spawns carries the mark. */
export function withMark<Result>(mark: number, start: () => Result): Result {
  limit.set(own);
  limit[0] = BigInt(mark);
  checked("prlimit", libc.prlimit(0, RLIMIT_LOCKS, limit, null));
  try {
    return start();
  } finally {
    libc.prlimit(0, RLIMIT_LOCKS, own, null);
  }
}

/** Nothing if there is no such process. */
export function markOf(pid: number): number | undefined {
  if (libc.prlimit(pid, RLIMIT_LOCKS, null, limit) === 0) return Number(limit[0]);
  if (failedWith("ESRCH")) return undefined;
  // Another user's limits, such as those of a program under sudo, can be read only here.
  return markInLimits(readProc(`/proc/${pid}/limits`)) ?? OWN_MARK;
}
