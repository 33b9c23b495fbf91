import type { Job } from "../jobs/job.js";
import type { Launch } from "../jobs/lifecycle.js";
import { observed } from "../jobs/outcome.js";
import { until } from "../process/backoff.js";
import { messageOf } from "../protocol/errors.js";
import type { FinalizeRequest } from "../settings/settings.js";
import type { Call, Services } from "./call.js";
import type { Session } from "./session.js";

const FINALIZER_MS = 30_000;
const TEARDOWN_MS = 5000;

/** The open connections that supply a finalizer. */
const finalizingHosts = new Set<Session>();
const finalizersRunning = new Set<string>();

/** What a sandbox has prepared is cleaned up, even if the call then fails or is aborted before the launch. */
export function finalizeUnlessLaunched({ keeper, session, unlessReceived }: Call, jobId: string): void {
  if (!session.opening.callbacks.sandbox?.finalize) return;
  unlessReceived(() => {
    if (!keeper.registry.store.jobs.byId(jobId)) void runFinalizer(keeper, session, { jobId, timedOut: false });
  });
}

/** The parts of a launch that run the host's finalizer, or leave it owed to the host's next connection. */
export function finalizing(
  { session, keeper, scope }: Call,
  jobId: string,
  redact: (text: string) => string,
): Pick<Launch, "alsoRecord" | "finalize"> {
  const { sandbox } = session.opening.callbacks;
  if (!sandbox && session.settings.sandbox) {
    return { finalize: () => workspaceEmptied(keeper.registry.find(scope, jobId)) };
  }
  if (!sandbox?.finalize) return {};
  return {
    alsoRecord: () => keeper.registry.store.oweFinalizer(jobId, scope, sandbox.name),
    finalize: async (exit, stop) => {
      const request = { jobId, ...(exit && observed(exit)), timedOut: stop?.reason === "timeout" };
      const { ran, error } = await runFinalizer(keeper, session, request);
      if (ran) return { finalizerError: error && redact(error) };
      // Once the outcome stands, a host that has come back in the meantime can clean up.
      setImmediate(() => {
        const heir = [...finalizingHosts].findLast(
          ({ opening }) => opening.scope === scope && opening.callbacks.sandbox?.name === sandbox.name,
        );
        if (heir) runOwedFinalizers(keeper, heir).catch(() => {});
      });
      return { remark: `Its host was gone, so the finalizer of the sandbox "${sandbox.name}" has not run yet.` };
    },
  };
}

/** Bubblewrap's init ends just after its last child. Until then it would be reported as the job's leftover. */
async function workspaceEmptied(job: Job): Promise<Record<string, never>> {
  const deadline = performance.now() + TEARDOWN_MS;
  await until(() => job.tree?.members().length !== 1 || performance.now() > deadline);
  return {};
}

/** Runs the finalizers of jobs that ended while their host was gone. By now they only clean up. */
export async function runOwedFinalizers(keeper: Services, session: Session): Promise<void> {
  const { scope, callbacks } = session.opening;
  if (!callbacks.sandbox?.finalize) return;
  if (!finalizingHosts.has(session)) void session.peer.closed.then(() => finalizingHosts.delete(session));
  finalizingHosts.add(session);
  const { store } = keeper.registry;
  const { name } = callbacks.sandbox;
  for (const jobId of store.jobsOwedFinalizer(scope, name)) {
    // Another connection may have run it while this one was busy with the last.
    if (!store.jobsOwedFinalizer(scope, name).includes(jobId)) continue;
    const record = store.jobs.byId(jobId);
    const state = record && keeper.registry.jobOf(record).state();
    if (state && state.endedAt === undefined) continue;
    const { exitCode, signal, exitReason } = state ?? {};
    await runFinalizer(keeper, session, { jobId, exitCode, signal, timedOut: exitReason === "timeout" });
  }
}

async function runFinalizer(
  { registry }: Services,
  { peer }: Session,
  request: FinalizeRequest & { jobId: string },
): Promise<{ ran: boolean; error?: string }> {
  if (finalizersRunning.has(request.jobId)) return { ran: false };
  finalizersRunning.add(request.jobId);
  const signal = AbortSignal.timeout(FINALIZER_MS);
  let error: string | undefined;
  try {
    await peer.call("finalize", request, { signal });
  } catch (failure) {
    if (!peer.open) return { ran: false };
    error = signal.aborted ? `it did not finish in ${FINALIZER_MS / 1000} s` : messageOf(failure) || "no message";
  } finally {
    finalizersRunning.delete(request.jobId);
  }
  try {
    registry.store.settleFinalizer(request.jobId);
  } catch {
    // The store cannot be written, which must not keep the outcome back. At worst the cleanup runs again.
  }
  return { ran: true, error };
}
