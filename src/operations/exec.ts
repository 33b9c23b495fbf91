import { waitUntil } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import { HawserError } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";
import type { JobResult } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import { type Call, keeperOf, type LaunchParams } from "./call.js";
import { conditionsOf } from "./conditions.js";
import { startOnce } from "./keys.js";
import { localRunner } from "./local-runner.js";

const FOUND_BY_KEY = "The key named this job already, so nothing new was started.";
const HOW_TO_RERUN = "To run it again, use a new key, or remove this job first.";
const NOT_DURABLE = "there is nowhere durable to record it";

/** `exec`, and with `wrapped` also `run`, on any computer. */
export async function exec(params: LaunchParams, call: Call): Promise<JobResult> {
  const { notDurable } = call.runtime;
  checkCombination(params);
  conditionsOf(params, call);
  if (params.background && notDurable) {
    const message = `A background job cannot start: ${notDurable.cause}, so ${NOT_DURABLE}. Run it in the foreground.`;
    throw new HawserError("not_durable", joinNotes(message, notDurable.remedy) ?? "");
  }

  const runner = params.computer === undefined ? localRunner : keeperOf(call, "Another computer").remote;
  const started = await startOnce(params, call, runner);
  const { job, fresh } = started;
  job.apply({ type: "claimed" });
  // Whoever repeats the key of a job that was killed wants a new run, and not its log.
  const budget = !fresh && job.state().exitReason === "manual-cancel" ? Math.min(call.budget, KIB) : call.budget;
  const attended = await runner.attend(started, params, { ...call, budget });
  if (!attended) return exec(params, call);

  const mustEnd = !job.ended && notDurable !== undefined && !call.signal.aborted;
  if (mustEnd) {
    const state = attended.atPrompt ? "was waiting for input" : "was still running at the end of the wait";
    const why = `It was killed, because it ${state} and could not be handed back: ${notDurable.cause}, so ${NOT_DURABLE}.`;
    const survivors = await job.kill(why);
    if (survivors.length === 0) await waitUntil(job, () => job.ended);
  }
  if (!job.ended) handBack(job, call);

  const result = await attended.answer(mustEnd);
  // The far side knows every job by a key, so there a launch that was sent again is no news.
  const isRepeat = !fresh && !params.wrapped && !call.relayed;
  if (!isRepeat) return result;
  return { ...result, repeated: true, note: joinNotes(result.note, FOUND_BY_KEY, job.ended && HOW_TO_RERUN) };
}

export function handBack(job: Job, { unlessReceived }: Pick<Call, "unlessReceived">): void {
  job.apply({ type: "handed-back" });
  unlessReceived(({ code }) => job.apply({ type: "answer-lost", callerGone: code === "closed" }));
}

function checkCombination({ command, argv, key, shell, pty, cols, rows, streams }: LaunchParams): void {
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
