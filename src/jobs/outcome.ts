import type { Exit } from "../process/backend.js";
import type { Outcome } from "../store/stored-job.js";

/** Why Hawser ended a job. */
export interface Stop {
  reason: "timeout" | "manual-cancel";
  detail: string;
}

/** All that was observed of a job's end. */
export type Facts =
  | { kind: "exited"; exit: Exit; stop?: Stop; finalizerError?: string; remark?: string }
  | { kind: "not-launched"; error: string }
  | { kind: "lost" };

/** The one place where a job's outcome is decided. */
export function decideOutcome(facts: Facts, endedAt: number): Outcome {
  if (facts.kind === "lost") {
    const detail = "Its keeper died, or its computer restarted, before it was seen to end: treat it as not running.";
    return { status: "unknown", endedAt, detail };
  }
  if (facts.kind === "not-launched") {
    return { status: "failed", exitReason: "launch-error", endedAt, detail: `It could not start: ${facts.error}` };
  }

  const { exit, stop, finalizerError, remark } = facts;
  if (finalizerError !== undefined) {
    const detail = `The sandbox's finalizer failed: ${finalizerError}`;
    return { status: "failed", exitReason: "finalizer-error", endedAt, detail };
  }
  const detail = [stop?.detail, remark].filter(Boolean).join(" ") || undefined;
  if (stop) return { status: "failed", exitReason: stop.reason, ...observed(exit), endedAt, detail };
  if (exit.signal !== undefined) return { status: "failed", exitReason: "signal", ...observed(exit), endedAt, detail };
  return { status: "completed", exitReason: "exit", exitCode: exit.code, endedAt, detail };
}

export function observed(exit: Exit): { exitCode: number; signal?: string } {
  return exit.signal === undefined
    ? { exitCode: exit.code }
    : { exitCode: 128 + exit.signalNumber, signal: exit.signal };
}
