import { waitUntil } from "../engine/watchers.js";
import { summarize } from "../jobs/answer.js";
import type { Call } from "../operations/call.js";
import { DEFAULT_WAIT_MS } from "../operations/conditions.js";
import { consumeEvent } from "../operations/poll.js";
import { HawserError } from "../protocol/errors.js";
import type { Item, OperationName } from "../protocol/operations.js";
import type { JobResult, ListResult } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import { aboutJob, ask, isUnreachable } from "./ask.js";
import type { Computers } from "./computers.js";
import { discard, stateOf } from "./launch.js";
import { deadlineOf, relay, supplyCaller, withLastState } from "./relay.js";
import type { RemoteExecution } from "./remote-execution.js";

const INPUTS: OperationName[] = ["write", "submit", "send-keys", "paste", "feed", "submit-secret"];
const STREAMS: OperationName[] = ["attach", "stream", "follow", "follow-raw"];
const CONSUMING: OperationName[] = ["poll", "kill", "write", "submit", "send-keys", "paste"];
/** A list is about every computer, so one that is down must not hold it up for long. */
const LIST_WAIT_MS = 3000;

interface JobParams {
  jobId?: string;
  waitMs?: number;
  signal?: string;
  untilOutput?: string;
}

/** An operation on a job of another computer. `locally` answers from the record and the copy of the log here. */
export async function forward(
  name: OperationName,
  params: JobParams,
  execution: RemoteExecution,
  call: Call,
  locally: () => unknown,
): Promise<unknown> {
  const { job } = execution;
  const waitMs = params.waitMs ?? (name === "poll" ? DEFAULT_WAIT_MS.poll : undefined);
  const deadline = deadlineOf(waitMs, call);
  if (name === "remove") return remove(execution, call);
  if (!isLaunched(execution)) await beforeLaunch(name, waitMs, execution, call);
  if (execution.answersHere || (job.ended && name === "show")) return locally();
  await supplyCaller(execution, call);

  const once = [...INPUTS, ...STREAMS, "raw"].includes(name) || params.signal !== undefined;
  // The copy here cannot tell what became of input or a kill, give every stored byte, or go on with a stream.
  let needsFarSide = name === "kill" || (once && !(job.ended && name === "follow"));
  const onItem = (item: Item): unknown => {
    needsFarSide = true;
    return call.emit(item);
  };
  let result: JobResult | undefined;
  try {
    // A feed is the other half of a stream, and has to outlast what the stream outlasts.
    const options = { deadline, once, onItem, persist: name === "feed" };
    if (isLaunched(execution))
      result = await relay(execution, { name, params: { ...params, jobId: job.id } }, call, options);
  } catch (error) {
    if (!job.ended || !isUnreachable(error) || needsFarSide) throw withLastState(error, job);
    const answer = (await locally()) as JobResult;
    const note = joinNotes(answer.note, `${error.message} This is from the copy of the log's start and end.`);
    return name === "show" ? answer : { ...answer, note };
  }
  if (name === "show" || (!result && job.ended)) return locally();
  if (!result && INPUTS.includes(name)) {
    throw new HawserError("stdin_closed", `Job ${job.id} has not started yet, so nothing was sent. Poll it first.`);
  }
  if (result && CONSUMING.includes(name) && result.status === job.state().status) consumeEvent(job, call);
  return result ?? stateOf(job, params);
}

export async function listWithComputers(
  computers: Computers,
  call: Call,
  all: boolean,
  locally: () => ListResult,
): Promise<ListResult> {
  const live = call.runtime.jobs.live(all ? undefined : call.scope);
  const executions = live.filter(({ facts }) => facts.remote).map((job) => computers.executionOf(job));
  if (executions.length === 0) return locally();
  const signal = AbortSignal.any([call.signal, AbortSignal.timeout(LIST_WAIT_MS)]);
  const silent = new Set<string | undefined>();
  const refresh = async (execution: RemoteExecution): Promise<void> => {
    const { job } = execution;
    if (!isLaunched(execution) || execution.settled) return;
    await supplyCaller(execution, call);
    await ask(computers.store, execution, aboutJob(job, "report"), { signal }).catch(() =>
      silent.add(job.facts.computer),
    );
  };
  await Promise.all(executions.map(refresh));

  const inputs = new Map(executions.map(({ job, lastReport }) => [job.id, lastReport?.input]));
  const notes = [...silent].map((name) => `Cannot reach the computer "${name}": its jobs are shown as last known.`);
  const { jobs, note } = locally();
  return { jobs: jobs.map((job) => ({ ...job, ...inputs.get(job.jobId) })), note: joinNotes(note, ...notes) };
}

function isLaunched({ job, launchesSent, deferredLaunch }: RemoteExecution): boolean {
  return job.ended || (launchesSent > 0 && !deferredLaunch);
}

async function beforeLaunch(
  name: OperationName,
  waitMs: number | undefined,
  execution: RemoteExecution,
  call: Call,
): Promise<void> {
  const { job } = execution;
  if (name === "kill") await job.kill("It was killed.");
  const longest = waitMs ?? (STREAMS.includes(name) ? undefined : DEFAULT_WAIT_MS.input);
  const waits = [...CONSUMING, ...INPUTS, ...STREAMS].includes(name);
  if (waits) await waitUntil(job, () => isLaunched(execution), call.signal, longest);
  if (name === "kill") consumeEvent(job, call);
}

async function remove(execution: RemoteExecution, call: Call): Promise<JobResult> {
  const { job } = execution;
  const notes = [`Removed job ${job.id}.`];
  const params = { jobId: job.id };
  if (!isLaunched(execution)) await job.kill("It was killed.");
  await supplyCaller(execution, call);
  try {
    // The outcome and the log come with the kill's answer, and go to the mirror before they are deleted.
    if (!job.ended) await relay(execution, { name: "kill", params }, call, {});
    await relay(execution, { name: "remove", params }, call, {});
    execution.loseTrack();
    await discard(execution);
  } catch (error) {
    // Taking a computer out of the settings is how its user says that it will not come back.
    const expected = Object.hasOwn(call.session.settings.computers ?? {}, job.facts.computer ?? "");
    if (!isUnreachable(error) || (expected && !job.released)) throw withLastState(error, job);
    notes.push(`${error.message} Whatever it has of the job stays there.`);
    execution.loseTrack();
    job.remove();
  }
  return { ...summarize(job, "no"), note: joinNotes(...notes) };
}
