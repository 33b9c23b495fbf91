import { constants } from "node:os";
import { waitUntil } from "../engine/watchers.js";
import { describe, summarize } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { detachedOf } from "../jobs/local.js";
import { HawserError } from "../protocol/errors.js";
import type { Params } from "../protocol/operations.js";
import type { JobResult, Leftover } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import type { Call } from "./call.js";
import { DEFAULT_WAIT_MS } from "./conditions.js";
import { consumeEvent } from "./poll.js";

/** After one of these there is no end to wait for. */
const NEVER_FATAL = ["SIGSTOP", "SIGTSTP", "SIGCONT", "SIGWINCH"];

export async function kill(job: Job, { signal, waitMs, graceSec }: Params<"kill">, call: Call): Promise<JobResult> {
  let note: string | undefined;
  if (signal !== undefined) note = await sendSignal(job, signalNamed(signal), waitMs, call);
  else if (!job.released) {
    const detached = detachedOf(job);
    const longest = waitMs ?? (graceSec ?? job.graceSec) * 1000 + DEFAULT_WAIT_MS.afterGrace;
    const obstacle = await terminate(job, { waitMs: longest, graceSec }, call);
    note = obstacle ?? joinNotes(detached.length > 0 && `It also ended detached processes: ${listOf(detached)}.`);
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

export async function remove(job: Job, _: Params<"remove">, call: Call): Promise<JobResult> {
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
): Promise<string | undefined> {
  let survivors: Leftover[] | undefined;
  void job.kill(killedBy(reader, job), graceSec).then((processes) => {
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
function killedBy(reader: string, { facts }: Job): string {
  if (reader === facts.reader) return "It was killed.";
  return `It was killed by someone ${reader === "cli" ? "at the command line" : "other than its starter"}.`;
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
  job.processes?.signal?.(name);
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
