import { constants } from "node:os";
import { describe } from "../../jobs/answer.js";
import type { Job } from "../../jobs/job.js";
import { waitUntil } from "../../jobs/waiting.js";
import type { ProcessInfo } from "../../process/backend.js";
import { HawserError } from "../../protocol/errors.js";
import type { Params } from "../../protocol/operations.js";
import type { JobResult } from "../../protocol/results.js";
import type { Call } from "../call.js";
import { DEFAULT_WAIT_MS } from "./conditions.js";
import { consumeEvent } from "./poll.js";

/** After one of these there is no end to wait for. */
const NEVER_FATAL = ["SIGSTOP", "SIGTSTP", "SIGCONT", "SIGWINCH"];

export async function kill(job: Job, { signal, waitMs }: Params<"kill">, call: Call): Promise<JobResult> {
  let note: string | undefined;
  if (signal !== undefined) note = await sendSignal(job, signalNamed(signal), waitMs, call);
  else if (job.tree) note = await terminate(job, waitMs ?? DEFAULT_WAIT_MS.kill, call);
  consumeEvent(job, call);
  return describe(job, { note }, "no");
}

export async function remove(job: Job, _: Params<"remove">, call: Call): Promise<JobResult> {
  const obstacle = job.tree && (await terminate(job, undefined, call));
  call.signal.throwIfAborted();
  if (obstacle) throw new HawserError("keeper_busy", `Job ${job.id} was not removed. ${obstacle}`);
  const result = describe(job, { note: `Removed job ${job.id}.` });
  call.keeper.registry.remove(job);
  return result;
}

/** Nothing once the whole tree is gone, and otherwise what stands in the way. */
async function terminate(job: Job, waitMs: number | undefined, { signal }: Call): Promise<string | undefined> {
  let survivors: ProcessInfo[] | undefined;
  void job.kill("It was killed.").then((processes) => {
    survivors = processes;
    job.changed();
  });
  const settled = (): boolean => survivors !== undefined && ((job.ended && !job.tree) || survivors.length > 0);
  if (waitMs !== 0) await waitUntil(job, settled, signal, waitMs);

  if (!settled()) return `Termination requested for job ${job.id}.`;
  const named = job.name(survivors ?? []).map(({ pid, command }) => `pid ${pid} (${command})`);
  return named.length > 0 ? `These processes could not be ended: ${named.join(", ")}.` : undefined;
}

async function sendSignal(
  job: Job,
  name: NodeJS.Signals,
  given: number | undefined,
  call: Call,
): Promise<string | undefined> {
  const waitMs = given ?? (NEVER_FATAL.includes(name) ? 0 : DEFAULT_WAIT_MS.kill);
  if (!job.tree) return undefined;
  if (job.run) job.run.signal(name);
  else job.tree.signal(name);
  if (waitMs !== 0) await waitUntil(job, () => !job.tree, call.signal, waitMs);
  return `Sent ${name} to job ${job.id}.`;
}

function signalNamed(given: string): NodeJS.Signals {
  const wanted = given.toUpperCase().replace(/^-/, "");
  const signals = Object.entries(constants.signals);
  const [name] = signals.find(([name, number]) => [name, name.slice(3), String(number)].includes(wanted)) ?? [];
  if (name) return name as NodeJS.Signals;
  throw new HawserError("invalid_params", `Unknown signal "${given}". Use ${signals.map(([it]) => it).join(", ")}.`);
}
