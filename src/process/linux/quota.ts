// Jobs may hold only part of this process's descriptors. The rest is for callers, so that one can always connect and kill.
import { LaunchError } from "../backend.js";
import { libc } from "./libc.js";

const RLIMIT_NOFILE = 7;
const RESERVE = { least: 48, most: 256, share: 1 / 4 };

const limits = new BigUint64Array(2);
let claimed = 0;

/** Asked each time, since it can be changed from outside. */
function descriptorLimit(): number {
  libc.prlimit(0, RLIMIT_NOFILE, null, limits);
  return Number(limits[0]);
}

/** Whether jobs may hold more descriptors. One job always may. */
export function hasQuota(): boolean {
  if (claimed === 0) return true;
  const limit = descriptorLimit();
  return claimed < limit - Math.max(RESERVE.least, Math.min(RESERVE.most, limit * RESERVE.share));
}

export function checkQuota(): void {
  if (hasQuota()) return;
  const cause = `running jobs hold their whole share of the ${descriptorLimit()} files that may be open (EMFILE)`;
  throw new LaunchError("EMFILE", `Cannot start a job: ${cause}. Kill some, or raise \`ulimit -Hn\`.`);
}

/** Counts descriptors as a job's, until the returned function is called. */
export function claimQuota(count: number): () => void {
  claimed += count;
  return () => {
    claimed -= count;
  };
}
