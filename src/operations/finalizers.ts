// A host's sandbox has a finalizer, which runs once for each launch that it prepared. If the host is gone by then,
// the store keeps it pending, and the next connection with that sandbox runs it.

import type { ExecutionOptions } from "../engine/execution.js";
import { finalizeRequestOf, runFinalizer } from "../engine/finalizer.js";
import type { IntentOptions } from "../jobs/archive.js";
import type { Job } from "../jobs/job.js";
import type { Redactor } from "../secrets/redactor.js";
import type { FinalizeRequest } from "../settings/settings.js";
import type { Call, Runtime } from "./call.js";
import type { Session } from "./session.js";

/** The open connections that supply a finalizer. */
const finalizingHosts = new Set<Session>();
const finalizersRunning = new Set<string>();

/** What a sandbox has prepared is cleaned up, even if the call then fails or is aborted before the launch. */
export function finalizeUnlessLaunched({ runtime, session, scope, unlessReceived }: Call, jobId: string): void {
  if (!session.opening.callbacks.sandbox?.finalize) return;
  unlessReceived(() => {
    if (!runtime.jobs.lookUp(scope, jobId)) void callHost(runtime, session, { jobId, timedOut: false });
  });
}

/** The parts of a launch that run the host's finalizer, or leave it pending for the host's next connection. */
export function finalizing(
  { session, runtime, scope }: Call,
  jobId: string,
  redact: (text: string) => string,
): Pick<IntentOptions, "alsoRecord"> & Pick<ExecutionOptions, "finalize"> {
  const { sandbox } = session.opening.callbacks;
  if (!sandbox?.finalize) return {};
  return {
    alsoRecord: () => runtime.keeper?.store.addPendingFinalizer(jobId, scope, sandbox.name),
    finalize: finalizerOf(runtime, { jobId, scope, name: sandbox.name }, () => session, redact),
  };
}

/** For a job that an earlier keeper began, whose host has another connection by now, if any. */
export function adoptedFinalizer(
  runtime: Runtime,
  { id, facts }: Job,
  redactor: Redactor,
): ExecutionOptions["finalize"] {
  const name = runtime.keeper?.store.sandboxOwed(id);
  if (name === undefined) return undefined;
  const pending = { jobId: id, scope: facts.scope, name };
  return finalizerOf(
    runtime,
    pending,
    () => hostFor(pending),
    (text) => redactor.text(text),
  );
}

interface PendingFinalizer {
  jobId: string;
  scope: string;
  /** The sandbox's. */
  name: string;
}

function finalizerOf(
  runtime: Runtime,
  pending: PendingFinalizer,
  host: () => Session | undefined,
  redact: (text: string) => string,
): ExecutionOptions["finalize"] {
  return async (exit, stop) => {
    const session = host();
    const answer =
      session && (await callHost(runtime, session, { jobId: pending.jobId, ...finalizeRequestOf(exit, stop) }));
    if (answer?.ran) return { finalizerError: answer.error && redact(answer.error) };
    // Once the outcome stands, a host that has come back in the meantime can clean up.
    setImmediate(() => {
      const successor = hostFor(pending);
      if (successor) runOwedFinalizers(runtime, successor).catch(() => {});
    });
    return { remark: `Its host was gone, so the finalizer of the sandbox "${pending.name}" has not run yet.` };
  };
}

function hostFor({ scope, name }: PendingFinalizer): Session | undefined {
  return [...finalizingHosts].findLast(
    ({ opening }) => opening.scope === scope && opening.callbacks.sandbox?.name === name,
  );
}

/** Runs the finalizers of jobs that ended while their host was gone. By now they only clean up. */
export async function runOwedFinalizers(runtime: Runtime, session: Session): Promise<void> {
  const { scope, callbacks } = session.opening;
  if (!callbacks.sandbox?.finalize || !runtime.keeper) return;
  if (!finalizingHosts.has(session)) void session.peer.closed.then(() => finalizingHosts.delete(session));
  finalizingHosts.add(session);
  const { store } = runtime.keeper;
  const { name } = callbacks.sandbox;
  for (const jobId of store.jobsOwedFinalizer(scope, name)) {
    // Another connection may have run it while this one was busy with the last.
    if (!store.jobsOwedFinalizer(scope, name).includes(jobId)) continue;
    const job = runtime.jobs.lookUp(scope, jobId);
    if (job && !job.ended) continue;
    const { exitCode, signal, exitReason } = job?.state() ?? {};
    await callHost(runtime, session, { jobId, exitCode, signal, timedOut: exitReason === "timeout" });
  }
}

async function callHost(
  { keeper }: Runtime,
  { peer }: Session,
  request: FinalizeRequest & { jobId: string },
): Promise<{ ran: boolean; error?: string }> {
  if (finalizersRunning.has(request.jobId)) return { ran: false };
  finalizersRunning.add(request.jobId);
  const error = await runFinalizer((signal) => peer.call("finalize", request, { signal }));
  finalizersRunning.delete(request.jobId);
  if (error !== undefined && !peer.open) return { ran: false };
  try {
    keeper?.store.settleFinalizer(request.jobId);
  } catch {
    // The store cannot be written, which must not keep the outcome back. At worst the cleanup runs again.
  }
  return { ran: true, error };
}
