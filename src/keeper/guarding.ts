import { join, resolve } from "node:path";
import { guardLaunch } from "../guard/guard.js";
import type { GuardedLaunch, Launch as ProposedLaunch } from "../guard/launch.js";
import type { Job } from "../jobs/job.js";
import type { Launch } from "../jobs/lifecycle.js";
import { observed } from "../jobs/outcome.js";
import { until } from "../process/backoff.js";
import { messageOf } from "../protocol/errors.js";
import type { Approve, CustomSandbox, FinalizeRequest } from "../protocol/settings.js";
import type { Call, Services } from "./call.js";
import type { Session } from "./session.js";

const FINALIZER_MS = 30_000;
const TEARDOWN_MS = 5000;

/** The open connections that supply a finalizer. */
const finalizingHosts = new Set<Session>();
const finalizersRunning = new Set<string>();

type Unguarded = Omit<ProposedLaunch, "project" | "stateDir">;

export function isSandboxed({ settings, opening }: Session): boolean {
  return Boolean(opening.callbacks.sandbox ?? settings.sandbox);
}

/** Applies the session's policy and sandbox. The host's own parts of them are calls back over the connection. */
export async function guard({ session, keeper, signal, origin }: Call, launch: Unguarded): Promise<GuardedLaunch> {
  const { settings, opening, peer, approved } = session;
  const approve: Approve = (request) =>
    peer.call("approve", Object.keys(origin).length > 0 ? { ...request, origin } : request, { signal });
  const custom: CustomSandbox | undefined = opening.callbacks.sandbox && {
    name: opening.callbacks.sandbox.name,
    prepare: (request) => peer.call("prepare", request, { signal }),
  };
  return guardLaunch(
    {
      ...launch,
      project: opening.project,
      stateDir: keeper.stateDir,
      otherStateDirs: settings.sandbox && usualStateDirs(session),
    },
    {
      policy: settings.policy,
      approve: opening.callbacks.approve ? approve : undefined,
      sandbox: custom ?? settings.sandbox,
      approved,
    },
  );
}

/** A private keeper's caller may have a shared one too, through which a command could leave its sandbox. */
function usualStateDirs({ caller: { cwd, env } }: Session): string[] {
  return [env.HAWSER_HOME, env.HOME && join(env.HOME, ".hawser")].flatMap((path) => (path ? resolve(cwd, path) : []));
}

/** The parts of a launch that run the host's finalizer, or leave it owed to the host's next connection. */
export function finalizing(
  { session, keeper, scope }: Call,
  jobId: string,
  redact: (text: string) => string,
): Pick<Launch, "alsoRecord" | "finalize"> {
  const { sandbox } = session.opening.callbacks;
  if (!sandbox && session.settings.sandbox)
    return { finalize: () => workspaceEmptied(keeper.registry.find(scope, jobId)) };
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
