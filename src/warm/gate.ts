import { type Location, locate } from "../client/locate.js";
import { withoutHidden } from "../engine/environment.js";
import type { Environment } from "../process/backend.js";
import { findSettingsFile } from "../protocol/state-dir.js";
import type { Invocation } from "./execution.js";
import { type Argv, freshArgv, type Plan } from "./plan.js";

interface Admitted {
  env: Environment;
  /** Under a sandbox, what is to run in place of a worker. */
  confined?: Plan;
}

/** Applies the settings file to a command, and throws if its policy refuses. */
export type Gate = (invocation: Invocation, explicitEnv: Environment) => Promise<Admitted>;

/** Without a settings file there is none, which spares a session the loading of its parser. */
export function gateFor(handler: string, location: Location): Gate | undefined {
  const { settingsFile, stateDir, project } = locate(location);
  if (!settingsFile && !findSettingsFile(stateDir)) return undefined;

  async function load() {
    const { readSettings } = await import("../settings/read-settings.js");
    const { guardStandalone } = await import("../guard/standalone.js");
    return { guardStandalone, settings: readSettings(stateDir, settingsFile) };
  }
  let loading: ReturnType<typeof load> | undefined;
  return async ({ args, cwd, env: wholeEnv }, explicitEnv) => {
    loading ??= load();
    const { guardStandalone, settings } = await loading;
    const env = { ...withoutHidden(wholeEnv, settings.hideEnv ?? []), ...explicitEnv };
    if (!settings.policy && !settings.sandbox) return { env };
    const argv = freshArgv(handler, args, cwd, env.PATH);
    const launch = await guardStandalone({ argv, cwd, env, explicitEnv }, { settings, project, stateDir });
    return { env: launch.env, confined: settings.sandbox && { fresh: launch.argv as Argv, cold: "it is sandboxed" } };
  };
}
