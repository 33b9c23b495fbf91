import { MIB } from "../protocol/limits.js";
import type { Retention } from "../settings/settings.js";
import type { Expirable, JobTable } from "../store/job-table.js";

export const DEFAULT_RETENTION: Required<Retention> = { days: 7, totalBytes: 2048 * MIB, logBytes: 256 * MIB };

const DAY_MS = 24 * 60 * 60 * 1000;
const BATCH = 100;

/** The next ended jobs to delete, oldest first, to bring the store within its age and size. */
export function expired(
  table: Pick<JobTable, "oldest">,
  storedBytes: number,
  { days, totalBytes }: Required<Retention>,
): Expirable[] {
  const oldestKept = Date.now() - days * DAY_MS;
  let excess = storedBytes - totalBytes;
  return table.oldest(BATCH).filter(({ endedAt, bytes }) => {
    const goes = excess > 0 || endedAt < oldestKept;
    if (goes) excess -= bytes;
    return goes;
  });
}
