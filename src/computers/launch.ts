import { streamStored } from "../engine/streaming.js";
import { waitUntil } from "../engine/watchers.js";
import { deliver, describe, summarize } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import type { AwaitedLaunch, Started } from "../operations/call.js";
import { type Call, callerOf, keeperOf, type LaunchParams } from "../operations/call.js";
import { answersAtOnce, hasCondition } from "../operations/conditions.js";
import { handBack } from "../operations/exec.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { JobResult } from "../protocol/results.js";
import { aboutJob, ask, isUnreachable } from "./ask.js";
import type { Computers } from "./computers.js";
import { release } from "./reconcile.js";
import { askerOf, deadlineOf, relay, withLastState } from "./relay.js";
import type { RemoteExecution } from "./remote-execution.js";

/** Sends a recorded launch to its computer, where a repeat finds the job, and waits for the far keeper's answer. */
export async function sendLaunch(
  computers: Computers,
  { job, fresh }: Started,
  params: LaunchParams,
  call: Call,
): Promise<AwaitedLaunch | undefined> {
  const execution = computers.executionOf(job);
  if (!fresh) call.runtime.admitLaunch(call, params);
  execution.place.channel.useCaller(callerOf(call));

  let result: JobResult | undefined;
  try {
    result = await execution.launching(() => send(params, execution, call));
  } catch (error) {
    throw await afterFailure(error, execution, call);
  } finally {
    computers.follow(execution);
  }
  if (execution.remote.neverLaunched && !fresh) return void (await discard(execution));

  return {
    atPrompt: result?.waitingForInput === true,
    async answer(killed) {
      if (result && !killed) return result;
      if (job.ended && !params.wrapped) return deliver(job, call, {}, 0);
      if (job.ended) await streamStored(job, call, false);
      return stateOf(job, params);
    },
  };
}

/** How a job stands whose far keeper has nothing to say. */
export function stateOf(job: Job, params: LaunchParams): JobResult {
  if (job.ended) return describe(job);
  return { ...summarize(job, "no"), output: "", met: hasCondition(params) ? false : undefined };
}

/** Deletes the job here, with its allocation if it has one. */
export async function discard(execution: RemoteExecution): Promise<void> {
  const { job, place } = execution;
  if (!job.released)
    await release(execution).catch((error) => Promise.reject(place.channel.unreachable(messageOf(error))));
  job.remove();
}

async function send(
  { computer: _, key: __, wrapped, ...params }: LaunchParams,
  execution: RemoteExecution,
  call: Call,
): Promise<JobResult | undefined> {
  const { job } = execution;
  const name = wrapped ? "run" : "exec";
  const deadline = deadlineOf(params.waitMs, call);
  if (execution.queued) {
    const over = (): boolean => job.phase.name !== "queued" || (answersAtOnce(params) && job.phase.blocked);
    await waitUntil(job, over, call.signal, params.waitMs);
    call.signal.throwIfAborted();
  }
  if (execution.queued) {
    execution.deferredLaunch ??= { name, params, asker: { ...askerOf(call), reader: "queue" } };
    return undefined;
  }
  if (execution.answersHere && params.streams !== "separate") return undefined;
  return relay(execution, { name, params }, call, { deadline, once: wrapped });
}

/** Decides what becomes of a job whose launch got no answer, and gives the error for its caller. */
async function afterFailure(error: unknown, execution: RemoteExecution, call: Call): Promise<unknown> {
  const { job } = execution;
  if (job.ended) return withLastState(error, job);
  if (call.signal.aborted || isUnreachable(error)) {
    // The message names the job, so it counts as handed back unless its caller is gone.
    handBack(job, call.signal.aborted ? call : { unlessReceived: () => {} });
    return withLastState(error, job);
  }
  if (execution.launchers > 0 || !execution.starting || !(error instanceof HawserError)) return error;

  // A refusal leaves no job behind, here as on one computer. The far side confirms that it has none.
  const refusal = { message: error.message, callerWaits: true };
  execution.refusal = refusal;
  if (execution.launchesSent === 0) execution.neverLaunched(error.message);
  else await ask(keeperOf(call).store, execution, aboutJob(job, "report")).catch(() => {});
  refusal.callerWaits = false;
  if (execution.remote.neverLaunched) await discard(execution).catch(() => {});
  return error;
}
