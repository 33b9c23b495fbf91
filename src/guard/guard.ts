import type { Sandbox } from "../settings/settings.js";
import type { GuardedLaunch, Launch } from "./launch.js";
import { enforcePolicy, type PolicyGuards } from "./policy.js";
import { applySandbox } from "./sandbox.js";

export interface Guards extends PolicyGuards {
  sandbox?: Sandbox;
}

/** The one gate before every launch. Gives what is really to run, or throws `denied` or `sandbox_unavailable`. */
export async function guardLaunch(launch: Launch, guards: Guards): Promise<GuardedLaunch> {
  await enforcePolicy(launch, guards);
  const { argv, env, cwd } = launch;
  return guards.sandbox ? applySandbox(launch, guards.sandbox) : { argv, env, cwd };
}
