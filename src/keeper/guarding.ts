import { guardLaunch } from "../guard/guard.js";
import type { GuardedLaunch, Launch as ProposedLaunch } from "../guard/launch.js";
import { usualStateDirs } from "../guard/standalone.js";
import type { Approve, CustomSandbox, PreparedLaunch } from "../settings/settings.js";
import type { Call } from "./call.js";
import { finalizeUnlessLaunched } from "./finalizers.js";
import type { Session } from "./session.js";

type Unguarded = Omit<ProposedLaunch, "project" | "stateDir"> & { jobId: string };

export function isSandboxed({ settings, opening }: Session): boolean {
  return Boolean(opening.callbacks.sandbox ?? settings.sandbox);
}

/** Applies the session's policy and sandbox. The host's own parts of them are calls back over the connection. */
export async function guard(call: Call, launch: Unguarded): Promise<GuardedLaunch> {
  const { session, keeper, signal, origin } = call;
  const { settings, opening, peer, approved } = session;
  const approve: Approve = (request) =>
    peer.call("approve", Object.keys(origin).length > 0 ? { ...request, origin } : request, { signal });
  const custom: CustomSandbox | undefined = opening.callbacks.sandbox && {
    name: opening.callbacks.sandbox.name,
    prepare: async (request) => {
      const prepared = await peer.call<PreparedLaunch>("prepare", request);
      finalizeUnlessLaunched(call, launch.jobId);
      return prepared;
    },
  };
  return guardLaunch(
    {
      ...launch,
      project: opening.project,
      stateDir: keeper.stateDir,
      otherStateDirs: settings.sandbox && usualStateDirs(session.caller.env, session.caller.cwd),
    },
    {
      policy: settings.policy,
      approve: opening.callbacks.approve ? approve : undefined,
      sandbox: custom ?? settings.sandbox,
      approved,
    },
  );
}
