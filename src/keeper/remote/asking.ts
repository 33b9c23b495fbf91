import { type AskOptions, ask, isUnreachable } from "../../computers/ask.js";
import type { RemoteJob } from "../../computers/remote-job.js";
import type { Asker, Question } from "../../computers/wire.js";
import { summarize } from "../../jobs/answer.js";
import { HawserError } from "../../protocol/errors.js";
import type { JobResult } from "../../protocol/results.js";
import { type Caller, confinement } from "../../protocol/session.js";
import type { Call, Services } from "../call.js";
import type { Session } from "../session.js";

const sessionNumbers = new WeakMap<Session, number>();
let lastSessionNumber = 0;

export function askerOf({ session, scope, reader, origin }: Call): Asker {
  if (!sessionNumbers.has(session)) sessionNumbers.set(session, ++lastSessionNumber);
  const { maxOutputBytes, redact, hideEnv, retention } = session.settings;
  const logLimit = retention?.logBytes === undefined ? undefined : { logBytes: retention.logBytes };
  const settings = { maxOutputBytes, redact, hideEnv, retention: logLimit };
  return { session: sessionNumbers.get(session) as number, scope, reader, origin, settings };
}

/** A transport runs with a caller's variables, so a confined caller must not supply them to an unconfined keeper. */
async function callerOf({ opening, peer }: Session): Promise<Caller | undefined> {
  return opening.confinement === confinement() ? peer.call("caller", {}) : undefined;
}

/** Lets a new connection take up what was waiting for one: the jobs of an earlier keeper, and owed mirror entries. */
export async function welcome({ computers, mirror }: Services, session: Session): Promise<void> {
  const { scope, callbacks } = session.opening;
  if (callbacks.mirror) mirror.addHost(session.peer, scope);
  const caller = computers.wantsCaller && (await callerOf(session).catch(() => undefined));
  if (caller) computers.lend(caller, scope);
}

/** Before a transport may have to be started. */
export async function lendCaller({ place: { channel } }: RemoteJob, { session }: Call): Promise<void> {
  const caller = !channel.open && (await callerOf(session));
  if (caller) channel.lend(caller);
}

/** The far keeper's answer, or nothing if it does not have the job. The reader's position moves only if it arrives. */
export async function relay(
  job: RemoteJob,
  { name, params }: Omit<Question, "asker">,
  call: Call,
  options: AskOptions,
): Promise<JobResult | undefined> {
  const { reader, signal, keeper } = call;
  const { positions } = job.record;
  const count = (change: number): unknown => job.readers.set(reader, (job.readers.get(reader) ?? 0) + change);
  // Beside another call of this reader, the far side may already have moved on for good reason.
  const position = (): number | undefined => (job.readers.get(reader) === 1 ? (positions[reader] ?? 0) : undefined);
  count(1);
  try {
    const question = { name, params, asker: askerOf(call) };
    const reply = await ask(keeper.registry, job, question, { signal, position, onItem: call.emit, ...options });
    if ("absent" in reply) return undefined;
    advance(job, call, reply.position ?? 0);
    return Object.assign(reply.result as JobResult, name !== "feed" && { computer: job.record.computer });
  } finally {
    count(-1);
    job.changed();
  }
}

/** Adds what is known of the job to the news that its computer cannot be reached. */
export function withLastState(error: unknown, job: RemoteJob): unknown {
  if (!isUnreachable(error)) return error;
  const known = `Job ${job.id} was last known to be ${job.record.state.status}, and a broken link changes nothing about it.`;
  return new HawserError(error.code, `${error.message} ${known}`, { details: summarize(job, "no") });
}

export function deadlineOf(waitMs: number | undefined): number | undefined {
  return waitMs === undefined ? undefined : performance.now() + waitMs;
}

function advance(job: RemoteJob, { reader, keeper: { registry }, unlessReceived }: Call, position: number): void {
  const { positions, handedBack } = job.record;
  const before = positions[reader] ?? 0;
  if (position <= before) return;
  positions[reader] = position;
  registry.saveSoon(job);
  if (job.ended && !handedBack) return;
  unlessReceived(() => {
    positions[reader] = Math.min(before, positions[reader] ?? 0);
    registry.saveSoon(job);
  });
}
