import { resumeStream } from "../engine/parked-streams.js";
import { bytesItem, streamLive, streamStored, streamText } from "../engine/streaming.js";
import { describe } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { markScreenShown } from "../jobs/screen-answer.js";
import { HawserError } from "../protocol/errors.js";
import { MIB } from "../protocol/limits.js";
import type { Params, Result } from "../protocol/operations.js";
import type { JobResult } from "../protocol/results.js";
import { inSlices } from "../protocol/slices.js";
import { screenOf } from "../terminal/frame.js";
import { compilePattern } from "../text/pattern.js";
import type { Call } from "./call.js";

const DEFAULT_MATCHES = 50;
/** A model would otherwise spend a second call on the lines around a match. */
const TOOL_CONTEXT = 2;

export function log(job: Job, { offset, limit }: Params<"log">, call: Call): JobResult {
  checkOffset(offset);
  job.execution?.child.drain();
  return describe(job, job.output.log.page({ offset, limit }, call.budget));
}

export function digest(job: Job, { offset, maxBytes }: Params<"digest">, call: Call): Promise<Result<"digest">> {
  return job.output.log.digestFrom(offset, maxBytes, call.signal);
}

export async function search(job: Job, { pattern, ...params }: Params<"search">, call: Call): Promise<JobResult> {
  checkOffset(params.offset);
  const query = { limit: DEFAULT_MATCHES, context: call.fromTool ? TOOL_CONTEXT : 0, ...params };
  return describe(job, await job.output.log.search(compilePattern(pattern), query, call.budget, call.signal));
}

function checkOffset(offset: number | undefined): void {
  if (offset === 0) throw new HawserError("invalid_params", "offset counts lines from 1, or from -1 at the end.");
}

export async function screen(job: Job, { image }: Params<"screen">, call: Call): Promise<JobResult> {
  const { output } = job;
  job.execution?.child.drain();
  const frame = await inSlices(output.snapshot(), "screen", call.signal);
  if (!frame) throw noTerminal(job);
  const result = describe(job, { screen: await inSlices(screenOf(frame, output.redactor), "screen", call.signal) });
  markScreenShown(job, call, result.screen);
  if (!image) return result;
  const { renderPicture } = await import("../terminal/picture.js");
  return { ...result, image: (await renderPicture(frame, output.redactor, call.signal)).toString("base64") };
}

export function noTerminal({ id }: Job): HawserError {
  return new HawserError("not_a_terminal", `Job ${id} has no terminal. Read its log, or start it with pty: true.`);
}

export async function attach(job: Job, _: unknown, call: Call): Promise<JobResult> {
  if (call.resumed) return stream(job, _, call);
  if (job.ended && job.facts.terminal)
    throw new HawserError("job_ended", `Job ${job.id} has ended. The screen action shows how it stood.`);
  const { emulator } = job.output;
  if (!emulator) throw noTerminal(job);
  void call.emit({ kind: "started", jobId: job.id });
  void call.emit(bytesItem(Buffer.from(emulator.redraw())));
  return stream(job, _, call);
}

export async function stream(job: Job, _: unknown, call: Call): Promise<JobResult> {
  if (call.resumed) return describe(job, { note: await resumeStream(call) });
  if (job.execution) await streamLive(job.execution, call);
  return describe(job);
}

export async function raw(job: Job, _: unknown, call: Call): Promise<JobResult> {
  await streamStored(job, call, false);
  return describe(job);
}

export async function followRaw(job: Job, _: unknown, call: Call): Promise<JobResult> {
  await streamStored(job, call, true);
  return describe(job);
}

export async function follow(job: Job, { offset }: Params<"follow">, call: Call): Promise<JobResult> {
  const { log } = job.output;
  const limit = offset === undefined ? undefined : Number.MAX_SAFE_INTEGER;
  const page = call.resumed?.position === undefined ? log.page({ offset, limit }, 4 * MIB).output : undefined;
  const { position } = log.since(Math.max(0, log.size - call.budget), call.budget);
  if (page !== undefined) void call.emit({ ...bytesItem(Buffer.from(page)), position });
  await streamText(job, call, position);
  return describe(job);
}
