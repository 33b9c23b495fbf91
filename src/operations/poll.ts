import { watchActivity } from "../engine/activity.js";
import type { Waited } from "../engine/waiting.js";
import { firstOf } from "../engine/watchers.js";
import { deliver, summarize, waitForJob } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { OBSERVER } from "../jobs/readers.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { Params } from "../protocol/operations.js";
import type { JobResult, JobSummary, ListResult } from "../protocol/results.js";
import { type Call, findJob, keeperOf } from "./call.js";
import { conditionsOf, DEFAULT_WAIT_MS, hasCondition } from "./conditions.js";
import { summaries } from "./list.js";

const MAX_WITH_ACTIVITY = 4;
const MAX_POLLED = 64;
/** The fewest bytes of output for each of several jobs. */
const MIN_SHARE = 512;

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

/** The event stays for the reader that started the job, if that is another and still there. */
export function consumeEvent(job: Job, call: Call): void {
  const { keeper } = call.runtime;
  if (!keeper || !job.ended || !job.handedBack || job.saveFailure || call.reader === OBSERVER) return;
  try {
    if (job.facts.reader === call.reader || keeper.readers.isGone(job.facts)) keeper.events.consume(job.id, call);
  } catch {
    // The store cannot be written. An ending that is told again is better than an answer that is lost.
  }
}

/** The next of the reader's jobs to end, or of its services to break. */
export async function pollAny(params: Params<"poll">, call: Call): Promise<JobResult | ListResult> {
  if (hasCondition(params))
    throw new HawserError("invalid_params", "untilOutput, untilPort and untilHttp need a jobId.");
  const { waitMs = DEFAULT_WAIT_MS.poll } = params;
  const { events, readers, services } = keeperOf(call);
  const running = (): Job[] =>
    [
      ...call.runtime.jobs.live(call.scope).filter((job) => !job.ended && job.handedBack),
      ...services.restarting(call.scope),
    ].filter((job) => readers.standsFor(call, job.facts.reader));
  const deadline = performance.now() + waitMs;
  for (;;) {
    const jobId = events.nextUntold(call);
    const ended = jobId === undefined ? undefined : call.runtime.jobs.find(call.scope, jobId);
    if (ended) return { ...(await collect(ended, call, {})), command: ended.title };
    const noticed = services.withNotices(call);
    if (noticed.length > 0) return { jobs: summaries(noticed, call) };

    const jobs = running();
    if (jobs.length === 0) return { jobs: [], note: "None of your jobs is running, and every ending has been told." };
    const left = deadline - performance.now();
    if (left <= 0 || call.signal.aborted)
      return { jobs: await withActivity(jobs, call), note: "None of your jobs has ended yet." };
    await firstOf(call.signal, left, (finish) => {
      const stops = [events.listen(({ scope }) => scope === call.scope && finish()), services.watch(finish)];
      return () => stops.map((stop) => stop());
    });
  }
}

/** Waits for each of several jobs as `pollOne` does, all at once. They share the budget. */
export async function pollAll(
  { jobId, jobIds = [], ...params }: Params<"poll">,
  call: Call,
  pollOne: (params: Params<"poll">, call: Call) => unknown,
): Promise<ListResult> {
  const ids = jobId === undefined ? jobIds : [jobId, ...jobIds];
  if (ids.length > MAX_POLLED)
    throw new HawserError("limit_exceeded", `One poll takes up to ${MAX_POLLED} jobs. Poll the rest afterwards.`);
  conditionsOf(params, call);
  const jobs = new Map(ids.map((id) => findJob(id, call)).map((job) => [job.id, job]));
  const share = { ...call, budget: Math.max(Math.min(call.budget, MIN_SHARE), Math.floor(call.budget / jobs.size)) };
  const answer = async (job: Job): Promise<JobSummary> => {
    try {
      return { output: "", ...((await pollOne({ ...params, jobId: job.id }, share)) as JobResult), command: job.title };
    } catch (error) {
      // One computer that is down must not cost the answers about the other jobs.
      call.signal.throwIfAborted();
      return { ...summarize(job, "no"), output: "", note: messageOf(error), command: job.title };
    }
  };
  return { jobs: await Promise.all([...jobs.values()].map(answer)) };
}

function withActivity(jobs: Job[], call: Call): Promise<JobSummary[]> {
  return Promise.all(
    summaries(jobs, call).map(async (summary, index) => {
      const execution = index >= jobs.length - MAX_WITH_ACTIVITY && !summary.waitingForInput && jobs[index]?.execution;
      return execution ? { ...summary, activity: (await watchActivity(execution)())?.text } : summary;
    }),
  );
}
