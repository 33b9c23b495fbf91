import type { Prompt } from "../engine/execution.js";
import { type Conditions, lookOnce, type Waited, waitFor } from "../engine/waiting.js";
import type { StreamName } from "../process/backend.js";
import { DEFAULT_OUTPUT_BYTES } from "../protocol/limits.js";
import type { JobResult } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import { MARKER_NOTE, markersIn } from "../secrets/markers.js";
import type { Job } from "./job.js";
import { OBSERVER } from "./readers.js";
import type { Requester } from "./requester.js";
import { markScreenShown, screenAnswer } from "./screen-answer.js";

const TAIL_LINES = 20;

export async function waitForJob(job: Job, conditions: Conditions): Promise<Waited> {
  const { execution } = job;
  if (!execution) return lookOnce(job.output, conditions);
  const waited = await waitFor(execution, conditions);
  if (waited.met) execution.liftDefaultTimeout();
  return waited;
}

/** What is known of a job without reading its log. */
export function summarize(job: Job, prompt: Prompt): JobResult {
  const { detail, endedAt: _, ...state } = job.state();
  const { name, pid, cwd, computer, restartedAs } = job.facts;
  const running = job.ended ? undefined : job.execution;
  const leftovers = job.leftovers();
  return {
    ...state,
    name,
    port: running?.plan.port,
    ports: running?.ports,
    pid,
    cwd,
    computer,
    // Nobody saw when a lost job ended.
    durationMs: state.status === "unknown" ? undefined : job.durationMs,
    waitingForInput: job.ended ? undefined : prompt !== "no",
    stdinWritable: job.ended ? undefined : (job.execution?.takesInput ?? false),
    masked: job.masked || undefined,
    leftovers: leftovers.length > 0 ? leftovers : undefined,
    note: joinNotes(
      detail,
      restartedAs ? `Job ${restartedAs} has taken its place.` : job.sequel?.(),
      prompt === "guessed" && "That it waits for input is a guess, from its silence and its unfinished line.",
      job.saveFailure && `This state is not on disk yet: ${job.saveFailure}`,
    ),
  };
}

/** A job's state, with `parts` of an answer on top. */
export function describe(
  job: Job,
  parts: Partial<JobResult> = {},
  prompt = job.execution?.prompt() ?? "no",
  summary = summarize(job, prompt),
): JobResult {
  const { log } = job.output;
  const incomplete = log.incomplete ?? job.facts.logIncomplete;
  const denials = job.explainDenials?.(parts.output ?? log.tail(TAIL_LINES, DEFAULT_OUTPUT_BYTES));
  const note = joinNotes(
    summary.note,
    denials,
    parts.note,
    incomplete,
    job.facts.inputIncomplete,
    job.masked && showsMarker(parts) && MARKER_NOTE,
  );
  return { ...summary, totalLines: log.totalLines, ...parts, note };
}

function showsMarker({ output, tail, matches = [], screen }: Partial<JobResult>): boolean {
  const texts = [
    output,
    tail,
    ...matches.flatMap(({ text, before = [], after = [] }) => [text, ...before, ...after]),
    ...(screen?.lines ?? []),
  ];
  return texts.some((text = "") => markersIn(text).length > 0);
}

/** The job's state, and the output that this reader has not had. If the answer is lost, it comes again. */
export function deliver(job: Job, requester: Requester, waited: Waited, from?: number): JobResult | Promise<JobResult> {
  const { reader, budget } = requester;
  requester.signal.throwIfAborted();
  // Looking for a prompt takes in the last output, so it comes before the reading.
  const prompt = job.ended ? "no" : (waited.prompt ?? job.execution?.prompt() ?? "no");
  const { log, streamLogs } = job.output;
  const start = from ?? job.positionOf(reader);
  const { position, ...excerpt } = log.since(start, budget);

  if (prompt !== "no" || waited.idle) markPromptShown(job, requester);
  const screen = job.ended ? undefined : job.output.fullScreen();
  // Text that came before a full screen waits until the screen has gone.
  if (screen === undefined || excerpt.output === "") advance(job, requester, position);
  if (screen === undefined) markScreenShown(job, requester);

  const parts: Partial<JobResult> = screen ? screenAnswer(job, requester, screen, waited.afterInput === true) : excerpt;
  parts.met = waited.met;
  if (!job.ended && prompt === "no") parts.activity = waited.activity;
  const unlogged = parts.omitted && job.logPath === undefined && "No log was kept, since nothing can be written here.";
  if (job.ended && parts.output === "") parts.tail = log.tail(TAIL_LINES, budget) || undefined;
  if (streamLogs) {
    parts.stdout = streamLogs.stdout.since(0, budget).output;
    parts.stderr = streamLogs.stderr.since(0, budget).output;
  }
  // Taken now: a job that ends while its digest is made has more to tell than this answer holds.
  const summary = summarize(job, prompt);
  const finish = (): JobResult =>
    describe(job, { ...parts, note: joinNotes(waited.note, parts.note, unlogged) }, prompt, summary);
  return parts.omitted && requester.view === "digest" ? digest(job, parts, start, requester).then(finish) : finish();
}

/** Puts digests in place of the parts that were cut to their ends. */
async function digest(
  { output }: Job,
  parts: Partial<JobResult>,
  start: number,
  { budget, signal }: Requester,
): Promise<void> {
  const { log, streamLogs } = output;
  const streams = Object.entries(streamLogs ?? {}).map(async ([name, stream]) => {
    parts[name as StreamName] = (await stream.digest(0, budget, signal)).output;
  });
  const [{ output: text, omitted, note }] = await Promise.all([log.digest(start, budget, signal), ...streams]);
  Object.assign(parts, { output: text, omitted, note });
}

/** Moves a reader's position in the log, and moves it back if the answer does not arrive. */
export function advance(job: Job, { reader, unlessReceived, noteStep }: Requester, position: number): void {
  if (reader === OBSERVER) return;
  const before = job.positionOf(reader);
  // A foreground job that has ended is the commonest answer, and nobody could ask for it again.
  const mayComeAgain = !job.ended || job.handedBack;
  if (mayComeAgain && position !== before) noteStep?.({ type: "read", jobId: job.id, position: before });
  job.apply({ type: "read", reader, position });
  if (mayComeAgain) unlessReceived(() => rewind(job, reader, before));
}

export function rewind(job: Job, reader: string, position: number): void {
  job.apply({ type: "read", reader, position: Math.min(position, job.positionOf(reader)) });
}

function markPromptShown({ execution }: Job, { reader, unlessReceived }: Requester): void {
  if (!execution) return;
  const { promptsShown, activity } = execution;
  const before = promptsShown.get(reader) ?? -1;
  promptsShown.set(reader, activity);
  unlessReceived(() => promptsShown.set(reader, before));
}
