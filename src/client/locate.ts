import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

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
  const project = gitRootOf(directory) ?? directory;
  const settingsFile = config || HAWSER_CONFIG;
  return {
    stateDir: resolve(stateDir || HAWSER_HOME || join(homedir(), ".hawser")),
    scope: scope ?? (HAWSER_SCOPE || project),
    project,
    settingsFile: settingsFile ? resolve(settingsFile) : undefined,
  };
}

/** Empty if it has been deleted. */
export function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    return "";
  }
}

function gitRootOf(directory: string): string | undefined {
  if (existsSync(join(directory, ".git"))) return directory;
  return directory === dirname(directory) ? undefined : gitRootOf(dirname(directory));
}
