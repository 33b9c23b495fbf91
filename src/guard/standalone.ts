import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Settings } from "../settings/settings.js";
import { guardLaunch } from "./guard.js";
import type { GuardedLaunch, Launch } from "./launch.js";

export interface Situation extends Pick<Launch, "project" | "stateDir"> {
  settings: Pick<Settings, "policy" | "sandbox">;
}

/** The gate for a launch on pipes that no keeper makes, where there is nobody to ask. */
export function guardStandalone(
  launch: Omit<Launch, "terminal" | "project" | "stateDir">,
  { settings: { policy, sandbox }, project, stateDir }: Situation,
): Promise<GuardedLaunch> {
  return guardLaunch(
    { ...launch, terminal: false, project, stateDir, otherStateDirs: usualStateDirs() },
    { policy, sandbox, approved: new Set() },
  );
}

/** Where a caller may have a keeper, through which a command could leave its sandbox. */
export function usualStateDirs({ HOME, HAWSER_HOME }: NodeJS.ProcessEnv = process.env, cwd = "."): string[] {
  return [resolve(cwd, HOME || homedir(), ".hawser"), ...(HAWSER_HOME ? [resolve(cwd, HAWSER_HOME)] : [])];
}
