import type { Conditions } from "../engine/waiting.js";
import type { Job } from "../jobs/job.js";
import { KIB } from "../protocol/limits.js";
import type { Params } from "../protocol/operations.js";
import { compilePattern } from "../text/pattern.js";
import type { Call } from "./call.js";

/** How long a call waits if it has no `waitMs`. */
export const DEFAULT_WAIT_MS = { poll: 30_000, input: 5000, signal: 5000, afterGrace: 3000 };

type Until = Pick<Params<"poll">, "waitMs" | "untilOutput" | "untilPort" | "untilHttp" | "fromNow">;

/** In two steps, so that a wrong pattern is refused before anything is launched or sent. */
export function conditionsOf(
  { waitMs, untilOutput, untilPort, untilHttp, fromNow }: Until,
  call: Call,
): (job: Job, options?: { from?: number; echo?: string }) => Conditions {
  const { reader, signal } = call;
  const pattern = untilOutput === undefined ? undefined : compilePattern(untilOutput);
  return (job, { from = job.positionOf(reader), echo } = {}) => ({
    reader,
    signal,
    waitMs,
    output: pattern && { pattern, from: fromNow ? startOfWait(job, call) : from, echo },
    port: untilPort ?? (untilHttp === undefined ? undefined : 0),
    http: untilHttp,
    jobWith: (marks) => describeJobWith(marks, call),
    throughLeftovers: job.facts.name !== undefined,
  });
}

export function hasCondition({ untilOutput, untilPort, untilHttp }: Until): boolean {
  return (untilOutput ?? untilPort ?? untilHttp) !== undefined;
}

/** For a call that is sent again, "now" is when it first came. */
function startOfWait(job: Job, { steps, noteStep }: Call): number {
  for (const step of steps ?? []) if (step.type === "waited" && step.jobId === job.id) return step.position;
  const position = endOfOutput(job);
  noteStep?.({ type: "waited", jobId: job.id, position });
  return position;
}

function endOfOutput({ execution, output }: Job): number {
  execution?.child.drain();
  // The position of a reader who has had it all, which counts what the redactor still holds back.
  return output.log.since(Math.max(0, output.log.size - 1), KIB).position;
}

function describeJobWith(marks: number[], { runtime, scope }: Call): string | undefined {
  const job = runtime.jobs.live().find(({ facts }) => marks.includes(facts.mark));
  if (!job) return undefined;
  const { name, cwd } = job.facts;
  return `job ${job.id} (${job.facts.scope === scope ? (name ?? job.title) : `of another scope, in ${cwd}`})`;
}

/** Whether a launch is answered as soon as it has started. */
export function answersAtOnce(params: Until & Pick<Params<"exec">, "background">): boolean {
  return params.background === true && !hasCondition(params);
}
