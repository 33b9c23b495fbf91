import { lstatSync } from "node:fs";
import { type Location, locate } from "../client/locate.js";
import type { GuardedLaunch } from "../guard/launch.js";
import type { Environment } from "../process/backend.js";
import { settingsFileIn } from "../protocol/state-dir.js";
import type { Invocation } from "./execution.js";
import { freshArgv } from "./plan.js";

/** Throws if the policy refuses the command. Under a sandbox, gives what is to run in place of a worker. */
export type Gate = (invocation: Invocation, explicitEnv: Environment) => Promise<GuardedLaunch | undefined>;

/** Without a settings file there is none, which spares a session the loading of its parser. */
export function gateFor(handler: string, location: Location): Gate | undefined {
  const { settingsFile, stateDir, project } = locate(location);
  if (!settingsFile && !lstatSync(settingsFileIn(stateDir), { throwIfNoEntry: false })) return undefined;

  async function load() {
    const { readSettings } = await import("../protocol/read-settings.js");
    const { guardStandalone } = await import("../guard/standalone.js");
    return { guardStandalone, settings: readSettings(stateDir, settingsFile) };
  }
  let loading: ReturnType<typeof load> | undefined;
  return async ({ args, cwd, env }, explicitEnv) => {
    loading ??= load();
    const { guardStandalone, settings } = await loading;
    if (!settings.policy && !settings.sandbox) return undefined;
    const argv = freshArgv(handler, args, cwd, env.PATH);
    const launch = await guardStandalone({ argv, cwd, env, explicitEnv }, { settings, project, stateDir });
    return settings.sandbox && launch;
  };
}
