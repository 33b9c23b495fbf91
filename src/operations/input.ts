import type { Execution } from "../engine/execution.js";
import { watchResponse } from "../engine/response.js";
import { describe, waitForJob } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { HawserError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import type { Params } from "../protocol/operations.js";
import type { JobResult } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import { mayHoldMarker } from "../secrets/markers.js";
import { encodeKeys, encodePaste, type Modes } from "../terminal/keys.js";
import { EMPTY } from "../text/bytes.js";
import type { Call } from "./call.js";
import { conditionsOf, DEFAULT_WAIT_MS } from "./conditions.js";
import { refuseShownMarkers } from "./marker-guard.js";
import { collect } from "./poll.js";
import { noTerminal } from "./read.js";
import { checkSize } from "./validation.js";

const CLOSED_MEANWHILE = "Its keeper ended during the call, and it takes no more input. It may have had this.";

interface Input {
  bytes: Buffer;
  /** What the answer says of it. */
  told: string;
  eof?: boolean;
}

export function write(job: Job, { data, eof, ...params }: Params<"write">, call: Call): Promise<JobResult> {
  if (data === undefined && !eof) throw new HawserError("invalid_params", "write needs data, or eof.");
  const bytes = Buffer.from(data ?? "");
  return exchange(job, params, call, () => ({
    bytes,
    eof,
    told: `Wrote ${count(bytes)}${eof ? ", then end of file" : ""}.`,
  }));
}

export function submit(job: Job, { data = "", ...params }: Params<"submit">, call: Call): Promise<JobResult> {
  return exchange(job, params, call, () => ({ bytes: Buffer.from(data + enterKeyOf(job)), told: "Submitted." }));
}

export function enterKeyOf({ facts }: Job): string {
  return facts.terminal ? "\r" : "\n";
}

export function sendKeys(
  job: Job,
  { literal = "", hex = [], keys = [], ...params }: Params<"send-keys">,
  call: Call,
): Promise<JobResult> {
  return exchange(job, params, call, (terminal) => {
    const named = encodeKeys(keys, terminal);
    // No line discipline stands before a pipe to turn Enter into a newline.
    const typed = terminal ? named : named.map((byte) => (byte === 0x0d ? 0x0a : byte));
    const bytes = Buffer.concat([Buffer.from(literal), ...hex.map(decodeHex), typed]);
    if (bytes.length === 0) throw new HawserError("invalid_params", "send-keys needs literal, hex or keys.");
    checkSize("The input", bytes.length, LIMITS.inputBytes);
    return { bytes, told: `Sent ${count(bytes)}.` };
  });
}

export function paste(job: Job, { data, ...params }: Params<"paste">, call: Call): Promise<JobResult> {
  return exchange(job, params, call, (terminal) => ({
    bytes: terminal ? encodePaste(data, terminal) : Buffer.from(data),
    told: `Pasted ${count(Buffer.from(data))}.`,
  }));
}

export async function feed(job: Job, { base64 = "", eof }: Params<"feed">, call: Call): Promise<{ accepted: boolean }> {
  const { execution } = job;
  if (!execution?.takesInput) return { accepted: false };
  const { callId } = call;
  const { journal, input } = execution;
  const sent = journal.hasActed(callId) ? input.earlierInput : input.send(Buffer.from(base64, "base64"), eof, callId);
  return { accepted: await sent };
}

export function resize(job: Job, { cols, rows }: Params<"resize">): JobResult {
  if (!job.facts.terminal) throw noTerminal(job);
  if (job.ended || !job.execution)
    throw new HawserError(
      "job_ended",
      `Job ${job.id} has ended, so it cannot be resized. The screen action shows how it stood.`,
    );
  job.execution.resize(cols, rows);
  job.apply({ type: "amended", facts: { terminal: { cols, rows } } });
  return describe(job, { note: `Resized to ${cols} by ${rows}.` });
}

/** Sends input, and answers with the program's response. `encode` gets the terminal's modes, or nothing for a pipe. */
async function exchange(
  job: Job,
  {
    waitMs = DEFAULT_WAIT_MS.input,
    untilOutput,
    fromNow,
  }: Pick<Params<"submit">, "waitMs" | "untilOutput" | "fromNow">,
  call: Call,
  encode: (terminal: Modes | undefined) => Input,
): Promise<JobResult> {
  const conditions = conditionsOf({ waitMs, untilOutput, fromNow }, call);
  if (call.resumed && !job.execution?.takesInput) {
    return collect(job, call, { ...(await waitForJob(job, conditions(job))), note: CLOSED_MEANWHILE });
  }
  const execution = takingInput(job);
  const input = encode(execution.output.emulator?.modes);
  // What an earlier keeper sent is not sent again.
  const { bytes, eof, told }: Input = execution.journal.hasActed(call.callId)
    ? { bytes: EMPTY, told: input.told }
    : input;
  if (mayHoldMarker(bytes)) await refuseShownMarkers([bytes], call);

  let fate: string | undefined = "The program has not read all of it yet; the rest is queued.";
  const echo = job.facts.terminal && untilOutput !== undefined ? bytes.toString() : undefined;
  const until = conditions(job, { echo });
  const response = watchResponse(execution, bytes);
  const sent = execution.input.send(bytes, eof, call.callId).then((whole) => {
    fate = whole ? undefined : "The program closed its input before it had read all of it.";
  });
  const waited = await waitForJob(job, { ...until, input: { sent, response } });
  return collect(job, call, { ...waited, afterInput: true, note: joinNotes(told, fate) });
}

export function takingInput(job: Job): Execution {
  if (job.execution?.takesInput) return job.execution;
  const why = job.ended ? "has ended" : "has no open stdin";
  const remedy = joinNotes(
    job.ended && "Poll it for its outcome.",
    "To type into a program, start it with background: true or pty: true, and no stdin text.",
  );
  throw new HawserError("stdin_closed", `Job ${job.id} ${why}, so nothing was sent. ${remedy}`);
}

function decodeHex(text: string): Buffer {
  const digits = text.replace(/\b0x|\s/gi, "");
  if (/^(?:[0-9a-f]{2})+$/i.test(digits)) return Buffer.from(digits, "hex");
  throw new HawserError("invalid_params", `"${text}" is not bytes in hex, such as 1b. Nothing was sent.`);
}

function count({ length }: Buffer): string {
  return length === 1 ? "1 byte" : `${length} bytes`;
}
