import type { JobResult, ListResult } from "../protocol/results.js";
import { hasEnded } from "../protocol/text.js";

export const STILL_RUNNING = 75;
const TIMED_OUT = 124;
export const HAWSER_FAILED = 125;
const NOT_LAUNCHED = 127;

/** The job's own code, but never 0 unless it is safe for `hawser exec … && next` to go on. */
export function exitCodeOf(result: JobResult | ListResult, { background = false } = {}): number {
  if ("jobs" in result) {
    const codes = result.jobs.map((job) => exitCodeOf(job));
    return codes.includes(STILL_RUNNING) ? STILL_RUNNING : (codes.find(Boolean) ?? 0);
  }
  if (!hasEnded(result)) return (result.met ?? background) ? 0 : STILL_RUNNING;
  if (result.status === "completed") return result.exitCode ?? HAWSER_FAILED;
  if (result.exitReason === "timeout") return TIMED_OUT;
  return result.exitReason === "launch-error" ? NOT_LAUNCHED : result.exitCode || HAWSER_FAILED;
}
