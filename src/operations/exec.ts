import { waitUntil } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import { HawserError } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";
import type { Params } from "../protocol/operations.js";
import type { JobResult } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import { type Call, keeperOf, type LaunchParams, type Runner, type Started } from "./call.js";
import { conditionsOf, DEFAULT_WAIT_MS } from "./conditions.js";
import { startOnce } from "./keys.js";
import { launchFault } from "./launch-fault.js";
import { localRunner } from "./local-runner.js";
import { noteRefusal } from "./view/rows.js";

const FOUND_BY_KEY = "The key named this job already, so nothing new was started.";
const FOUND_RUNNING = "It was running already, so nothing new was started. The restart action starts it anew.";
const HOW_TO_RERUN = "To run it again, use a new key, or remove this job first.";
const NOT_DURABLE = "there is nowhere durable to record it";

/** `exec`, and with `wrapped` also `run`, on any computer. */
export async function exec(given: LaunchParams, call: Call): Promise<JobResult> {
  const { notDurable } = call.runtime;
  const fault = launchFault(given, call.origin);
  if (fault) throw new HawserError("invalid_params", `Invalid parameters: ${fault}.`);
  const params = given.name === undefined ? given : { ...given, background: true };
  conditionsOf(params, call);
  if (params.background && notDurable) {
    const message = `A background job cannot start: ${notDurable.cause}, so ${NOT_DURABLE}. Run it in the foreground.`;
    throw new HawserError("not_durable", joinNotes(message, notDurable.remedy) ?? "");
  }

  const runner = runnerFor(params, call);
  let started: Started;
  try {
    started = await startOnce(params, call, runner);
  } catch (error) {
    await noteRefusal(error, params, call);
    throw error;
  }
  return answerLaunch(started, params, call, runner);
}

export async function restart(job: Job, { waitMs }: Params<"restart">, call: Call): Promise<JobResult> {
  const { services } = keeperOf(call, "A restart");
  const { params, ...started } = await services.restart(job, call);
  const waiting = { ...params, waitMs: waitMs ?? params.waitMs ?? DEFAULT_WAIT_MS.poll };
  return answerLaunch(started, waiting, { ...call, view: params.view ?? call.view }, services);
}

function runnerFor({ name, computer }: LaunchParams, call: Call): Runner {
  if (computer !== undefined) return keeperOf(call, "Another computer").remote;
  return name === undefined ? localRunner : keeperOf(call, "A service").services;
}

/** Waits as the launch asks, and hands the job back if it still runs. */
async function answerLaunch(started: Started, params: LaunchParams, call: Call, runner: Runner): Promise<JobResult> {
  const { notDurable, keeper } = call.runtime;
  const { job, fresh } = started;
  // One that was handed back earlier has a caller who knows it, so the loss of this answer must not end it.
  if (!fresh && job.handedBack && job.lifecycle.claims === 0) job.apply({ type: "claimed" });
  job.apply({ type: "claimed" });
  // Whoever repeats the key of a job that was killed wants a new run, and not its log.
  const budget = !fresh && job.state().exitReason === "manual-cancel" ? Math.min(call.budget, KIB) : call.budget;
  const awaited = await runner.awaitLaunch(started, params, { ...call, budget });
  if (!awaited) return exec(params, call);

  const mustEnd = !job.ended && notDurable !== undefined && !call.signal.aborted;
  if (mustEnd) {
    const state = awaited.atPrompt ? "was waiting for input" : "was still running at the end of the wait";
    const why = `It was killed, because it ${state} and could not be handed back: ${notDurable.cause}, so ${NOT_DURABLE}.`;
    const survivors = await job.kill(why);
    if (survivors.length === 0) await waitUntil(job, () => job.ended);
  }
  if (!job.ended) handBack(job, call);
  if (job.handedBack) keeper?.services.remember(started, params, call);

  const result = await awaited.answer(mustEnd);
  // The far side knows every job by a key, so there a launch that was sent again is no news.
  const isRepeat = !fresh && !params.wrapped && !call.relayed;
  if (!isRepeat) return result;
  const byKey = params.key !== undefined && params.key === job.facts.key;
  const how = byKey ? joinNotes(FOUND_BY_KEY, job.ended && HOW_TO_RERUN) : FOUND_RUNNING;
  return { ...result, repeated: true, note: joinNotes(result.note, how) };
}

export function handBack(job: Job, { unlessReceived }: Pick<Call, "unlessReceived">): void {
  job.apply({ type: "handed-back" });
  unlessReceived(({ code }) => job.apply({ type: "answer-lost", callerGone: code === "closed" }));
}
