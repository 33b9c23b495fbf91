import { aboutJob, ask, isUnreachable } from "../../computers/ask.js";
import type { RemoteJob } from "../../computers/remote-job.js";
import { letGo } from "../../computers/tending.js";
import { deliver, describe, joinNotes, summarize } from "../../jobs/answer.js";
import { streamStored } from "../../jobs/streaming.js";
import { waitUntil } from "../../jobs/waiting.js";
import { HawserError, messageOf } from "../../protocol/errors.js";
import type { JobResult } from "../../protocol/results.js";
import type { Call, LaunchParams } from "../call.js";
import { answersAtOnce, conditionsOf, hasCondition } from "../handlers/conditions.js";
import {
  checkCombination,
  FOUND_BY_KEY,
  handBack,
  killInsteadOfHandingBack,
  refuseIfNotDurable,
} from "../handlers/exec.js";
import { launchOnce } from "../keys.js";
import { askerOf, deadlineOf, relay, withLastState } from "./asking.js";
import { intend } from "./intent.js";

/** `exec` or `run` with a `computer`. */
export async function launchRemotely(name: "exec" | "run", params: LaunchParams, call: Call): Promise<JobResult> {
  const { computers, registry, ephemeral } = call.keeper;
  checkCombination(params);
  refuseIfNotDurable(params, call);
  conditionsOf(params, call);
  const deadline = deadlineOf(params.waitMs);
  const { job: found, fresh } = await launchOnce({ ...params, wrapped: name === "run" }, call, intend);
  const job = computers.remoteOf(found) as RemoteJob;
  if (!fresh) call.keeper.admitLaunch(call.session);
  job.place.channel.lend(call.session.caller);
  job.claims++;

  let result: JobResult | undefined;
  job.launchers++;
  try {
    result = await send(name, params, job, call, deadline).finally(() => {
      job.launchers--;
      job.changed();
    });
  } catch (error) {
    throw await afterFailure(error, job, call);
  } finally {
    computers.tend(job);
  }

  if (job.remote.neverLaunched && !fresh) {
    // It is proved that the key's job never ran, so this retry is its first start.
    await discard(job, call);
    return launchRemotely(name, params, call);
  }
  if (!job.ended && ephemeral) {
    await killInsteadOfHandingBack(job, { prompt: result?.waitingForInput ? "waiting" : undefined });
    result = undefined;
  }
  if (!job.ended) handBack(job, call);
  else if (!result && name === "run") await streamStored(job, call, false);

  result ??= job.ended && name === "exec" ? deliver(registry, job, call, {}, 0) : stateOf(job, params);
  // The far side knows every job by a key, and so takes a launch that was sent again for a repeat.
  const note = joinNotes(result.note?.replace(FOUND_BY_KEY, "").trim(), !fresh && name === "exec" && FOUND_BY_KEY);
  return { ...result, note };
}

/** How a job stands whose far keeper has nothing to say. */
export function stateOf(job: RemoteJob, params: LaunchParams): JobResult {
  if (job.ended) return describe(job);
  return { ...summarize(job, "no"), output: "", met: hasCondition(params) ? false : undefined };
}

/** Deletes the job here, with its allocation if it has one. */
export async function discard(job: RemoteJob, { keeper: { registry } }: Call): Promise<void> {
  if (job.record.storedBytes === undefined) {
    await letGo(registry, job).catch((error) => Promise.reject(job.place.channel.unreachable(messageOf(error))));
  }
  registry.remove(job);
}

async function send(
  name: "exec" | "run",
  { computer: _, key: __, ...params }: LaunchParams,
  job: RemoteJob,
  call: Call,
  deadline: number | undefined,
): Promise<JobResult | undefined> {
  if (job.queue) {
    const over = (): boolean => !job.queue || (answersAtOnce(params) && job.queue.blocked);
    await waitUntil(job, over, call.signal, params.waitMs);
    call.signal.throwIfAborted();
  }
  if (job.queue) {
    job.deferredLaunch ??= { name, params, asker: { ...askerOf(call), reader: "queue" } };
    return undefined;
  }
  if (job.answersHere && params.streams !== "separate") return undefined;

  return relay(job, { name, params }, call, { deadline, once: name === "run" });
}

/** Decides what becomes of a job whose launch got no answer, and gives the error for its caller. */
async function afterFailure(error: unknown, job: RemoteJob, call: Call): Promise<unknown> {
  if (job.ended) return withLastState(error, job);
  if (call.signal.aborted || isUnreachable(error)) {
    // The message names the job, so it counts as handed back unless its caller is gone.
    handBack(job, call.signal.aborted ? call : { ...call, unlessReceived: () => {} });
    return withLastState(error, job);
  }
  if (job.launchers > 0 || job.record.state.status !== "starting" || !(error instanceof HawserError)) return error;

  // A refusal leaves no job behind, here as on one computer. The far side confirms that it has none.
  const { handedBack } = job.record;
  job.record.handedBack = undefined;
  job.refusal = error.message;
  if (job.launchesSent === 0) job.neverLaunched(error.message);
  else await ask(call.keeper.registry, job, aboutJob(job, "report")).catch(() => {});
  if (job.remote.neverLaunched) await discard(job, call).catch(() => {});
  else job.record.handedBack = handedBack;
  return error;
}
