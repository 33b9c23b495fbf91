import type { JobResult } from "../protocol/results.js";
import type { Job } from "./job.js";
import type { Registry } from "./registry.js";
import type { Requester } from "./requester.js";
import type { Prompt } from "./run.js";
import type { Waited } from "./waiting.js";

const TAIL_LINES = 20;

export function joinNotes(...notes: (string | false | undefined)[]): string | undefined {
  return notes.filter(Boolean).join(" ") || undefined;
}

/** What is known of a job without reading its log. */
export function summarize(job: Job, prompt: Prompt): JobResult {
  const { detail, endedAt = Date.now(), ...state } = job.state();
  const { pid, cwd, computer, createdAt } = job.record;
  const leftovers = job.leftovers();
  return {
    ...state,
    pid,
    cwd,
    computer,
    // Nobody saw when a lost job ended.
    durationMs: state.status === "unknown" ? undefined : endedAt - createdAt,
    waitingForInput: job.ended ? undefined : prompt !== "no",
    stdinWritable: job.ended ? undefined : (job.run?.takesInput ?? false),
    leftovers: leftovers.length > 0 ? leftovers : undefined,
    note: joinNotes(
      detail,
      prompt === "guessed" && "That it waits for input is a guess, from its silence and its unfinished line.",
      job.unsaved && `This state is not on disk yet: ${job.unsaved}`,
    ),
  };
}

/** A job's state, with `parts` of an answer on top. */
export function describe(job: Job, parts: Partial<JobResult> = {}, prompt = job.run?.prompt() ?? "no"): JobResult {
  const summary = summarize(job, prompt);
  const { log } = job.output;
  const incomplete = log.incomplete ?? job.record.logIncomplete;
  const note = joinNotes(summary.note, parts.note, incomplete);
  return { ...summary, totalLines: log.totalLines, ...parts, note };
}

/** The job's state, and the output that this reader has not had. If the answer is lost, it comes again. */
export function deliver(registry: Registry, job: Job, requester: Requester, waited: Waited, from?: number): JobResult {
  const { reader, budget } = requester;
  requester.signal.throwIfAborted();
  // Looking for a prompt takes in the last output, so it comes before the reading.
  const prompt = job.ended ? "no" : (waited.prompt ?? job.run?.prompt() ?? "no");
  const { log, streamLogs } = job.output;
  const { positions } = job.record;
  const before = positions[reader] ?? 0;
  const { position, ...excerpt } = log.since(from ?? before, budget);

  const shownBefore = job.promptsShown.get(reader) ?? -1;
  if (prompt !== "no" && job.run) job.promptsShown.set(reader, job.run.activity);
  const screen = job.ended ? undefined : job.output.fullScreen();
  // Text that came before a full screen waits until the screen has gone.
  if (screen === undefined || excerpt.output === "") positions[reader] = position;
  registry.saveSoon(job);
  // A foreground job that has ended is the commonest answer, and nobody could ask for it again.
  if (!job.ended || job.record.handedBack) {
    requester.unlessReceived(() => {
      positions[reader] = Math.min(before, positions[reader] ?? 0);
      job.promptsShown.set(reader, shownBefore);
      registry.saveSoon(job);
    });
  }

  const parts: Partial<JobResult> = { ...(screen === undefined ? excerpt : { output: screen }), met: waited.met };
  parts.note = joinNotes(waited.note, parts.note);
  if (job.ended && parts.output === "") parts.tail = log.tail(TAIL_LINES, budget) || undefined;
  if (streamLogs) {
    parts.stdout = streamLogs.stdout.since(0, budget).output;
    parts.stderr = streamLogs.stderr.since(0, budget).output;
  }
  return describe(job, parts, prompt);
}
