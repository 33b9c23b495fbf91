import type { Admission } from "../engine/admission.js";
import { usualStateDirs } from "../guard/standalone.js";
import type { Approve, CustomSandbox, PreparedLaunch } from "../settings/settings.js";
import { type Call, callerOf } from "./call.js";
import { finalizeUnlessLaunched } from "./finalizers.js";
import type { Session } from "./session.js";

export function isSandboxed({ settings, opening }: Session): boolean {
  return Boolean(opening.callbacks.sandbox ?? settings.sandbox);
}

/** The session's policy and sandbox. The host's own parts of them are calls back over the connection. */
export function admissionOf(call: Call, jobId: string): Admission {
  const { session, runtime, signal, origin } = call;
  const { settings, opening, peer, approved } = session;
  const { env, cwd } = callerOf(call);
  const approve: Approve = (request) =>
    peer.call("approve", Object.keys(origin).length > 0 ? { ...request, origin } : request, { signal });
  const custom: CustomSandbox | undefined = opening.callbacks.sandbox && {
    name: opening.callbacks.sandbox.name,
    prepare: async (request) => {
      const prepared = await peer.call<PreparedLaunch>("prepare", request);
      finalizeUnlessLaunched(call, jobId);
      return prepared;
    },
  };
  return {
    jobId,
    project: opening.project,
    home: env.HOME,
    stateDir: runtime.stateDir,
    otherStateDirs: settings.sandbox && usualStateDirs(env, cwd),
    policy: settings.policy,
    approve: opening.callbacks.approve ? approve : undefined,
    sandbox: custom ?? settings.sandbox,
    approved,
  };
}
