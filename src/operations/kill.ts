import { constants } from "node:os";
import { waitUntil } from "../engine/watchers.js";
import { describe, summarize } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { detachedOf } from "../jobs/local.js";
import { OBSERVER } from "../jobs/readers.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { Params } from "../protocol/operations.js";
import { pace } from "../protocol/pace.js";
import type { JobResult, JobSummary, Leftover, ListResult } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import { type Call, callingJob } from "./call.js";
import { DEFAULT_WAIT_MS } from "./conditions.js";
import { consumeEvent } from "./poll.js";

/** After one of these there is no end to wait for. */
const NEVER_FATAL = ["SIGSTOP", "SIGTSTP", "SIGCONT", "SIGWINCH"];

export async function kill(job: Job, { signal, waitMs, graceSec }: Params<"kill">, call: Call): Promise<JobResult> {
  // A signal such as SIGHUP may only ask a server to reload.
  const wasRestarting = (signal === undefined || job.ended) && call.runtime.keeper?.services.keepDown(job);
  let note = joinNotes(wasRestarting && "It will not be restarted.");
  if (signal !== undefined) note = await sendSignal(job, signalNamed(signal), waitMs, call);
  else if (!job.released) {
    const detached = detachedOf(job);
    const longest = waitMs ?? (graceSec ?? job.graceSec) * 1000 + DEFAULT_WAIT_MS.afterGrace;
    // A grace of its own would begin a second stop.
    const isUnderWay = call.resumed && job.execution?.stopping;
    const obstacle = await terminate(job, { waitMs: longest, graceSec: isUnderWay ? undefined : graceSec }, call);
    const alsoEnded = detached.length > 0 && `It also ended detached processes: ${listOf(detached)}.`;
    note = joinNotes(obstacle ?? alsoEnded, call.runtime.backend.blindSpot?.());
  }
  consumeEvent(job, call);
  try {
    return describe(job, { note }, "no");
  } catch {
    // With no descriptor left the log cannot be read, and the caller must still learn what was done.
    const summary = summarize(job, "no");
    return { ...summary, note: joinNotes(summary.note, note) };
  }
}

/** All but the job that the caller itself runs in. */
export async function killAll(call: Call, killOne: (job: Job) => unknown): Promise<ListResult> {
  const { jobs, keeper } = call.runtime;
  const own = callingJob(call);
  const targets = new Set([...jobs.live(call.scope), ...(keeper?.services.restarting(call.scope) ?? [])]);
  if (own) targets.delete(own);
  if (targets.size > 0) call.runtime.admitChange(call);
  const summaryOf = async (job: Job): Promise<JobSummary> => {
    try {
      await pace();
      return { ...((await killOne(job)) as JobResult), command: job.title };
    } catch (error) {
      // One computer that is down must not cost the answers about the other jobs.
      return { ...summarize(job, "no"), note: messageOf(error), command: job.title };
    }
  };
  return { jobs: await Promise.all([...targets].map(summaryOf)) };
}

/** Makes room for the job that is to take this one's place. */
export async function stopToReplace(job: Job, how: "restarted" | "replaced", call: Call): Promise<void> {
  const why = `It was stopped to be ${how}${byWhom(call.reader, job)}.`;
  const obstacle = !job.released && (await terminate(job, {}, call, why));
  call.signal.throwIfAborted();
  if (obstacle) throw new HawserError("keeper_busy", `Job ${job.id} was not ${how}. ${obstacle}`);
  // A crash stays news, whoever starts it again.
  if (!job.crashed) consumeEvent(job, call);
}

export async function remove(job: Job, _: Params<"remove">, call: Call): Promise<JobResult> {
  call.runtime.keeper?.services.keepDown(job);
  const obstacle = !job.released && (await terminate(job, {}, call));
  call.signal.throwIfAborted();
  if (obstacle) throw new HawserError("keeper_busy", `Job ${job.id} was not removed. ${obstacle}`);
  const result = describe(job, { note: `Removed job ${job.id}.` });
  job.remove();
  return result;
}

/** Nothing once the whole tree is gone, and otherwise what stands in the way. */
async function terminate(
  job: Job,
  { waitMs, graceSec }: Pick<Params<"kill">, "waitMs" | "graceSec">,
  { signal, reader }: Call,
  why = `It was killed${byWhom(reader, job)}.`,
): Promise<string | undefined> {
  let survivors: Leftover[] | undefined;
  void job.kill(why, graceSec).then((processes) => {
    survivors = processes;
    job.wake();
  });
  const isBlind = (): boolean => job.ended && job.unchecked !== undefined;
  const settled = (): boolean => survivors !== undefined && (job.released || survivors.length > 0 || isBlind());
  if (waitMs !== 0) await waitUntil(job, settled, signal, waitMs);

  if (!settled()) return joinNotes(`Termination requested for job ${job.id}.`, job.unchecked);
  const unended = survivors?.length ? `These processes could not be ended: ${listOf(survivors)}.` : undefined;
  return joinNotes(unended, job.unchecked);
}

/** The agent that started the job reads this too, and must not take the kill for its own. */
function byWhom(reader: string, { facts }: Job): string {
  if (reader === facts.reader) return "";
  if (reader === OBSERVER) return " by someone who was watching it";
  return ` by someone ${reader === "cli" ? "at the command line" : "other than its starter"}`;
}

function listOf(processes: Leftover[]): string {
  return processes.map(({ pid, command }) => `pid ${pid} (${command})`).join(", ");
}

async function sendSignal(
  job: Job,
  name: NodeJS.Signals,
  given: number | undefined,
  call: Call,
): Promise<string | undefined> {
  const waitMs = given ?? (NEVER_FATAL.includes(name) ? 0 : DEFAULT_WAIT_MS.signal);
  if (job.released) return undefined;
  if (!job.execution?.journal.hasActed(call.callId)) {
    job.execution?.journal.noteCall(call.callId);
    job.processes?.signal?.(name);
  }
  if (waitMs !== 0) await waitUntil(job, () => job.released, call.signal, waitMs);
  return joinNotes(`Sent ${name} to job ${job.id}.`, job.unchecked);
}

function signalNamed(given: string): NodeJS.Signals {
  const wanted = given.toUpperCase().replace(/^-/, "");
  const signals = Object.entries(constants.signals);
  const [name] = signals.find(([name, number]) => [name, name.slice(3), String(number)].includes(wanted)) ?? [];
  if (name) return name as NodeJS.Signals;
  throw new HawserError("invalid_params", `Unknown signal "${given}". Use ${signals.map(([it]) => it).join(", ")}.`);
}
