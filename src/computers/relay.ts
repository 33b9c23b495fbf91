import { advance, summarize } from "../jobs/answer.js";
import type { Job } from "../jobs/job.js";
import { type Call, keeperOf } from "../operations/call.js";
import type { Session } from "../operations/session.js";
import { confinement } from "../protocol/attributes.js";
import { HawserError } from "../protocol/errors.js";
import type { JobResult } from "../protocol/results.js";
import type { Caller } from "../protocol/session.js";
import { type AskOptions, ask, isUnreachable } from "./ask.js";
import type { RemoteExecution } from "./remote-execution.js";
import type { Asker, Question } from "./wire.js";

const sessionNumbers = new WeakMap<Session, number>();
let lastSessionNumber = 0;

export function askerOf({ session, scope, reader, origin, view, fromTool }: Call): Asker {
  if (!sessionNumbers.has(session)) sessionNumbers.set(session, ++lastSessionNumber);
  const { maxOutputBytes, redact, hideEnv, retention } = session.settings;
  const logLimit = retention?.logBytes === undefined ? undefined : { logBytes: retention.logBytes };
  const settings = { maxOutputBytes, redact, hideEnv, retention: logLimit };
  return { session: sessionNumbers.get(session) as number, scope, reader, origin, view, fromTool, settings };
}

/** A transport runs with a caller's variables, so a confined caller must not supply them to an unconfined keeper. */
export async function transportCallerOf({ opening, peer }: Session): Promise<Caller | undefined> {
  return opening.confinement === confinement() ? peer.call("caller", {}) : undefined;
}

/** Before a transport may have to be started. */
export async function supplyCaller({ place: { channel } }: RemoteExecution, { session }: Call): Promise<void> {
  const caller = !channel.open && (await transportCallerOf(session));
  if (caller) channel.useCaller(caller);
}

/** The far keeper's answer, or nothing if it does not have the job. The reader's position moves only if it arrives. */
export async function relay(
  execution: RemoteExecution,
  { name, params }: Omit<Question, "asker">,
  call: Call,
  options: AskOptions,
): Promise<JobResult | undefined> {
  const { reader, signal } = call;
  const { job, readers } = execution;
  const count = (change: number): unknown => readers.set(reader, (readers.get(reader) ?? 0) + change);
  // Beside another call of this reader, the far side may already have moved on for good reason.
  const position = (): number | undefined => (readers.get(reader) === 1 ? job.positionOf(reader) : undefined);
  count(1);
  try {
    const question = { name, params, asker: askerOf(call) };
    const reply = await ask(keeperOf(call).store, execution, question, {
      signal,
      position,
      onItem: call.emit,
      ...options,
    });
    if ("absent" in reply) return undefined;
    if (reply.position !== undefined && reply.position > job.positionOf(reader)) advance(job, call, reply.position);
    return Object.assign(reply.result as JobResult, name !== "feed" && { computer: job.facts.computer });
  } finally {
    count(-1);
    job.wake();
  }
}

/** Adds what is known of the job to the news that its computer cannot be reached. */
export function withLastState(error: unknown, job: Job): unknown {
  if (!isUnreachable(error)) return error;
  const known = `Job ${job.id} was last known to be ${job.state().status}, and a broken link changes nothing about it.`;
  return new HawserError(error.code, `${error.message} ${known}`, { details: summarize(job, "no") });
}

export function deadlineOf(waitMs: number | undefined, { receivedAt }: Call): number | undefined {
  return waitMs === undefined ? undefined : receivedAt + waitMs;
}
