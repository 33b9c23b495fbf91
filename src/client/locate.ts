import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { HawserError } from "../protocol/errors.js";
import { realPathOf } from "../protocol/real-path.js";
import { resolveFrom } from "../protocol/state-dir.js";
import { findRepository } from "../settings/repository.js";

export interface Location {
  /** Default: `HAWSER_HOME`, or `.hawser` in the home directory. */
  stateDir?: string;
  /** Jobs are seen only within their scope. Default: `HAWSER_SCOPE`, or the git root, or the directory. */
  scope?: string;
  /** The settings file. Default: `HAWSER_CONFIG`, or `config.json` in the state directory. */
  config?: string;
  /** Where jobs run when they name no `workdir`. Default: this process's directory at the time. */
  root?: string;
}

export interface Located {
  stateDir: string;
  scope: string;
  project: string;
  settingsFile: string | undefined;
}

export function locate({ stateDir, scope, config, root }: Location): Located {
  const { HAWSER_HOME, HAWSER_SCOPE, HAWSER_CONFIG } = process.env;
  const directory = root === undefined ? currentDirectory() || "/" : resolve(root);
  const project = projectOf(directory);
  // As from `--config "$UNSET"`, which must not run without the policy that was meant.
  if (config === "") throw new HawserError("invalid_settings", "The path of the settings file is empty.");
  const settingsFile = config || HAWSER_CONFIG;
  return {
    stateDir: absolute(stateDir || HAWSER_HOME || join(homedir(), ".hawser")),
    // A process's own directory has no links in it, and a `root` that has some must see the same jobs.
    scope: scope ?? (HAWSER_SCOPE || (root === undefined ? project : projectOf(realPathOf(directory)))),
    project,
    settingsFile: settingsFile ? absolute(settingsFile) : undefined,
  };
}

function projectOf(directory: string): string {
  return findRepository(directory)?.root ?? directory;
}

/** No shell expands the `~` in a host's configuration. Taken as it is, it would lead past the user's settings. */
function absolute(path: string): string {
  return resolveFrom(".", path);
}

/** Empty if it has been deleted. */
export function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    return "";
  }
}
