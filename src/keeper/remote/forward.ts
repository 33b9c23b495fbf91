import { aboutJob, ask, isUnreachable } from "../../computers/ask.js";
import type { RemoteJob } from "../../computers/remote-job.js";
import { joinNotes, summarize } from "../../jobs/answer.js";
import { waitUntil } from "../../jobs/waiting.js";
import { HawserError } from "../../protocol/errors.js";
import type { Item, OperationName } from "../../protocol/operations.js";
import type { JobResult, ListResult } from "../../protocol/results.js";
import type { Call } from "../call.js";
import { DEFAULT_WAIT_MS } from "../handlers/conditions.js";
import { consumeEvent } from "../handlers/poll.js";
import { deadlineOf, lendCaller, relay, withLastState } from "./asking.js";
import { discard, stateOf } from "./launch.js";

const INPUTS: OperationName[] = ["write", "submit", "send-keys", "paste", "feed"];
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
  job: RemoteJob,
  call: Call,
  locally: () => unknown,
): Promise<unknown> {
  const waitMs = params.waitMs ?? (name === "poll" ? DEFAULT_WAIT_MS.poll : undefined);
  const deadline = deadlineOf(waitMs);
  if (name === "remove") return remove(job, call);
  if (!isLaunched(job)) await beforeLaunch(name, waitMs, job, call);
  if (job.answersHere || (job.ended && name === "show")) return locally();
  await lendCaller(job, call);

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
    if (isLaunched(job)) result = await relay(job, { name, params: { ...params, jobId: job.id } }, call, options);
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
  if (result && CONSUMING.includes(name) && result.status === job.record.state.status) consumeEvent(job, call);
  return result ?? stateOf(job, params);
}

/** Asks each computer how its jobs stand, and then lists them as `locally` does. */
export async function listWithComputers(call: Call, all: boolean, locally: () => ListResult): Promise<ListResult> {
  const { registry, computers } = call.keeper;
  const jobs = registry.live(all ? undefined : call.scope).flatMap((job) => computers.remoteOf(job) ?? []);
  if (jobs.length === 0) return locally();
  const signal = AbortSignal.any([call.signal, AbortSignal.timeout(LIST_WAIT_MS)]);
  const silent = new Set<string | undefined>();
  const refresh = async (job: RemoteJob): Promise<void> => {
    if (!isLaunched(job) || job.settled) return;
    await lendCaller(job, call);
    await ask(registry, job, aboutJob(job, "report"), { signal }).catch(() => silent.add(job.record.computer));
  };
  await Promise.all(jobs.map(refresh));

  const inputs = new Map(jobs.map((job) => [job.id, job.lastReport?.input]));
  const notes = [...silent].map((name) => `Cannot reach the computer "${name}": its jobs are shown as last known.`);
  const { jobs: listed, note } = locally();
  return { jobs: listed.map((job) => ({ ...job, ...inputs.get(job.jobId) })), note: joinNotes(note, ...notes) };
}

function isLaunched(job: RemoteJob): boolean {
  return job.ended || (job.launchesSent > 0 && !job.deferredLaunch);
}

async function beforeLaunch(
  name: OperationName,
  waitMs: number | undefined,
  job: RemoteJob,
  call: Call,
): Promise<void> {
  if (name === "kill") await job.kill("It was killed.");
  const longest = waitMs ?? (STREAMS.includes(name) ? undefined : DEFAULT_WAIT_MS.input);
  const waits = [...CONSUMING, ...INPUTS, ...STREAMS].includes(name);
  if (waits) await waitUntil(job, () => isLaunched(job), call.signal, longest);
  if (name === "kill") consumeEvent(job, call);
}

async function remove(job: RemoteJob, call: Call): Promise<JobResult> {
  const notes = [`Removed job ${job.id}.`];
  const params = { jobId: job.id };
  if (!isLaunched(job)) await job.kill("It was killed.");
  await lendCaller(job, call);
  try {
    // The outcome and the log come with the kill's answer, and go to the mirror before they are deleted.
    if (!job.ended) await relay(job, { name: "kill", params }, call, {});
    await relay(job, { name: "remove", params }, call, {});
    job.loseTrack();
    await discard(job, call);
  } catch (error) {
    // Taking a computer out of the settings is how its user says that it will not come back.
    const expected = Object.hasOwn(call.session.settings.computers ?? {}, job.record.computer ?? "");
    if (!isUnreachable(error) || (expected && job.record.storedBytes === undefined)) throw withLastState(error, job);
    notes.push(`${error.message} Whatever it has of the job stays there.`);
    job.loseTrack();
    call.keeper.registry.remove(job);
  }
  return { ...summarize(job, "no"), note: joinNotes(...notes) };
}
