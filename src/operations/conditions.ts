import type { Conditions } from "../engine/waiting.js";
import type { Job } from "../jobs/job.js";
import type { Params } from "../protocol/operations.js";
import { compilePattern } from "../text/pattern.js";
import type { Call } from "./call.js";

/** How long a call waits if it has no `waitMs`. */
export const DEFAULT_WAIT_MS = { poll: 30_000, input: 5000, signal: 5000, afterGrace: 3000 };

type Until = Pick<Params<"poll">, "waitMs" | "untilOutput" | "untilPort">;

/** In two steps, so that a wrong pattern is refused before anything is launched or sent. */
export function conditionsOf(
  { waitMs, untilOutput, untilPort }: Until,
  { reader, signal }: Call,
): (job: Job, options?: { from?: number; echo?: string }) => Conditions {
  const pattern = untilOutput === undefined ? undefined : compilePattern(untilOutput);
  return (job, { from = job.positionOf(reader), echo } = {}) => ({
    reader,
    signal,
    waitMs,
    output: pattern && { pattern, from, echo },
    port: untilPort,
  });
}

export function hasCondition({ untilOutput, untilPort }: Until): boolean {
  return untilOutput !== undefined || untilPort !== undefined;
}

/** Whether a launch is answered as soon as it has started. */
export function answersAtOnce(params: Until & Pick<Params<"exec">, "background">): boolean {
  return params.background === true && !hasCondition(params);
}
