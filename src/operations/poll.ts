import type { Waited } from "../engine/waiting.js";
import { firstOf } from "../engine/watchers.js";
import { deliver, summarize, waitForJob } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { HawserError } from "../protocol/errors.js";
import type { Params } from "../protocol/operations.js";
import type { JobResult, JobSummary, ListResult } from "../protocol/results.js";
import { type Call, keeperOf } from "./call.js";
import { conditionsOf, DEFAULT_WAIT_MS, hasCondition } from "./conditions.js";

/** Looking for a prompt reads the process table, which a list of very many jobs must not do for each. */
const MAX_PROBED_IN_LIST = 32;

export async function poll(job: Job, params: Params<"poll">, call: Call): Promise<JobResult> {
  const conditions = conditionsOf({ waitMs: DEFAULT_WAIT_MS.poll, ...params }, call);
  return collect(job, call, await waitForJob(job, conditions(job)));
}

/** The answer of a `poll`. One that holds the outcome consumes the job's event. */
export function collect(job: Job, call: Call, waited: Waited): JobResult | Promise<JobResult> {
  const result = deliver(job, call, waited);
  consumeEvent(job, call);
  return result;
}

export function consumeEvent(job: Job, call: Call): void {
  try {
    if (job.ended && job.handedBack && !job.saveFailure) call.runtime.keeper?.events.consume(job.id, call);
  } catch {
    // The store cannot be written. An ending that is told again is better than an answer that is lost.
  }
}

export function list({ all }: Params<"list">, call: Call): ListResult | Promise<ListResult> {
  const { jobs, keeper, notDurable } = call.runtime;
  const locally = (): ListResult => ({ jobs: summaries(jobs.list(all ? undefined : call.scope), all) });
  if (keeper) return keeper.remote.list(call, all ?? false, locally);
  return { ...locally(), note: `Only commands that ran in direct mode are listed, because ${notDurable?.cause}.` };
}

/** The next of the reader's jobs to end. */
export async function pollAny(params: Params<"poll">, call: Call): Promise<JobResult | ListResult> {
  if (hasCondition(params)) throw new HawserError("invalid_params", "untilOutput and untilPort need a jobId.");
  const { waitMs = DEFAULT_WAIT_MS.poll } = params;
  const { events } = keeperOf(call);
  const running = (): Job[] =>
    call.runtime.jobs
      .live(call.scope)
      .filter((job) => !job.ended && job.handedBack && job.facts.reader === call.reader);
  const deadline = performance.now() + waitMs;
  for (;;) {
    const jobId = events.nextUncollected(call);
    if (jobId !== undefined) return collect(call.runtime.jobs.find(call.scope, jobId), call, {});

    const jobs = running();
    if (jobs.length === 0) return { jobs: [], note: "None of your jobs is running, and every ending has been told." };
    const left = deadline - performance.now();
    if (left <= 0 || call.signal.aborted) return { jobs: summaries(jobs), note: "None of your jobs has ended yet." };
    await firstOf(call.signal, left, (finish) => events.listen(({ scope }) => scope === call.scope && finish()));
  }
}

function summaries(jobs: Job[], withScope = false): JobSummary[] {
  const probed = new Set(jobs.filter((job) => !job.ended).slice(-MAX_PROBED_IN_LIST));
  return jobs.map((job) => ({
    ...summarize(job, (probed.has(job) && job.execution?.prompt()) || "no"),
    ...(!probed.has(job) && { waitingForInput: undefined }),
    command: job.title,
    scope: withScope ? job.facts.scope : undefined,
  }));
}
