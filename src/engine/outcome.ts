import type { Exit } from "../process/backend.js";
import { shellCodeOf, UNSEEN_EXIT } from "../process/exit.js";
import type { Outcome } from "../protocol/outcome.js";

/** Why Hawser ended a job. */
export interface Stop {
  reason: "timeout" | "manual-cancel";
  /** The timeout was the one for silence. */
  idle?: boolean;
  detail: string;
}

/** What a sandbox's finalizer adds to an outcome. */
export interface Finalized {
  finalizerError?: string;
  remark?: string;
}

/** All that was observed of a job's end. A stop has no exit if the program never started, or would not end. */
export type Facts =
  | ({ kind: "exited"; exit: Exit; stop?: Stop } & Finalized)
  | ({ kind: "stopped"; exit?: undefined; stop: Stop } & Finalized)
  | { kind: "not-launched"; error: string }
  | { kind: "lost"; detail?: string };

const LOST = "Its keeper died, or its computer restarted, before it was seen to end: treat it as not running.";
const UNSEEN = "It has ended, but its exit status was lost, as when its keeper and then their holder die.";

/** The one place where a job's outcome is decided. */
export function decideOutcome(facts: Facts, endedAt: number = Date.now()): Outcome {
  if (facts.kind === "lost") return { status: "unknown", endedAt, detail: facts.detail ?? LOST };
  if (facts.kind === "not-launched") {
    return { status: "failed", exitReason: "launch-error", endedAt, detail: `It could not start: ${facts.error}` };
  }

  if (facts.finalizerError !== undefined) {
    const detail = finalizerFailed(facts.finalizerError);
    return { status: "failed", exitReason: "finalizer-error", endedAt, detail };
  }
  const detail = [facts.stop?.detail, facts.remark].filter(Boolean).join(" ") || undefined;
  if (facts.kind === "stopped") return { status: "failed", exitReason: facts.stop.reason, endedAt, detail };
  const { exit, stop } = facts;
  if (exit.signal === undefined && exit.code === UNSEEN_EXIT.code) {
    return stop
      ? decideOutcome({ ...facts, kind: "stopped", exit: undefined, stop }, endedAt)
      : { status: "unknown", endedAt, detail: UNSEEN };
  }
  if (stop) return { status: "failed", exitReason: stop.reason, ...observed(exit), endedAt, detail };
  if (exit.signal !== undefined) return { status: "failed", exitReason: "signal", ...observed(exit), endedAt, detail };
  return { status: "completed", exitReason: "exit", exitCode: exit.code, endedAt, detail };
}

export function finalizerFailed(error: string): string {
  return `The sandbox's finalizer failed: ${error}`;
}

export function observed(exit: Exit): { exitCode: number; signal?: string } {
  return { exitCode: shellCodeOf(exit), ...(exit.signal !== undefined && { signal: exit.signal }) };
}
