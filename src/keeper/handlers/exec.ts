import { deliver, describe, joinNotes } from "../../jobs/answer.js";
import type { Job } from "../../jobs/job.js";
import { streamLive, streamStored } from "../../jobs/streaming.js";
import { type Waited, waitFor, waitUntil } from "../../jobs/waiting.js";
import { HawserError } from "../../protocol/errors.js";
import type { Params } from "../../protocol/operations.js";
import type { JobResult } from "../../protocol/results.js";
import type { Call } from "../call.js";
import { launchOnce } from "../keys.js";
import { answersAtOnce, conditionsOf } from "./conditions.js";

const NOT_KEPT_AWAKE = "Nothing keeps the computer awake: the job stops if it hibernates or is rebuilt.";
const NOT_DURABLE = "this host is ephemeral, so there is nowhere durable to record it";
export const FOUND_BY_KEY = "The key named this job already, so nothing new was started.";

export async function exec(params: Params<"exec">, call: Call): Promise<JobResult> {
  const { registry, ephemeral } = call.keeper;
  checkCombination(params);
  refuseIfNotDurable(params, call);
  const conditions = conditionsOf(params, call);
  const { job, fresh, note } = await launchOnce(params, call);
  job.claims++;

  const atOnce = answersAtOnce(params);
  // Whoever repeats a key never had the first answer, so the output starts over for them.
  if (!fresh) job.promptsShown.delete(call.reader);
  const waited: Waited = atOnce ? {} : await waitFor(job, conditions(job, { from: 0 }));
  if (!job.ended && ephemeral) await killInsteadOfHandingBack(job, waited);
  if (!job.ended) handBack(job, call);

  const notes = joinNotes(waited.note, note, !fresh && FOUND_BY_KEY, !job.ended && params.background && NOT_KEPT_AWAKE);
  if (atOnce && fresh) return describe(job, { note: notes }, "no");
  return deliver(registry, job, call, { ...waited, note: notes }, 0);
}

export async function run(params: Params<"run">, call: Call): Promise<JobResult> {
  checkCombination(params);
  const { job, fresh } = await launchOnce({ ...params, wrapped: true }, call);
  job.claims++;
  void call.emit({ kind: "started", jobId: job.id });
  await (fresh ? streamLive(job, call) : streamStored(job, call, true));
  if (!job.ended) handBack(job, call);
  return describe(job);
}

/** If its id reaches nobody, the job is killed. Only a key lets a caller who has vanished find it again. */
export function handBack(job: Job, { keeper: { registry }, unlessReceived }: Call): void {
  if (!job.record.handedBack) {
    job.record.handedBack = true;
    registry.save(job);
  }
  unlessReceived(({ code }) => {
    const vanished = code === "closed";
    if (--job.claims > 0 || job.ended || (vanished && job.record.key !== undefined)) return;
    job.record.handedBack = false;
    void job.kill(`It was killed, because ${vanished ? "its caller disappeared" : "its call was aborted"}.`);
  });
}

export function refuseIfNotDurable(params: Params<"exec">, { keeper: { ephemeral } }: Call): void {
  if (params.background && ephemeral) {
    throw new HawserError("not_durable", `A background job cannot start: ${NOT_DURABLE}. Run it in the foreground.`);
  }
}

export async function killInsteadOfHandingBack(job: Job, { prompt }: Waited): Promise<void> {
  const state = prompt ? "was waiting for input" : "was still running at the end of the wait";
  const survivors = await job.kill(`It was killed, because it ${state} and could not be handed back: ${NOT_DURABLE}.`);
  if (survivors.length === 0) await waitUntil(job, () => job.ended);
}

export function checkCombination({ command, argv, key, shell, pty, cols, rows, streams }: Params<"exec">): void {
  const fault = [
    command === undefined && argv === undefined && "command is required",
    command !== undefined && argv !== undefined && "give command or argv, not both",
    command?.trim() === "" && "command is empty",
    key === "" && "key is empty. Leave it out to run the command anew each time",
    argv !== undefined && !argv[0] && "argv must start with a program",
    argv !== undefined && shell !== undefined && "a named shell takes a command, not argv",
    !pty && (cols ?? rows) !== undefined && "cols and rows need pty",
    pty && streams === "separate" && "a terminal has one stream, so pty cannot go with separate streams",
  ].find(Boolean);
  if (fault) throw new HawserError("invalid_params", `Invalid parameters: ${fault}.`);
}
