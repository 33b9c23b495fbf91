import { readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { Environment } from "../../process/backend.js";
import { findProgram } from "../../process/find-program.js";
import { ancestors } from "../ancestors.js";
import { readManifest } from "../installation.js";
import { readable } from "../readable.js";

export interface ProgramCall {
  program: string;
  args: string[];
  env: Environment;
}

/** These only answer the question whether to install a package that is missing. */
const INSTALL_FLAG = /^(-y|--yes|--no-install)$/;
/** The settings of npm that change what npx starts, or how. */
const SETTING = "(node.options|script.shell|workspaces?|package|call|global|location)";
const SETTING_IN_FILE = new RegExp(String.raw`^\s*${SETTING}\b(?!-)`, "m");
const SETTING_VARIABLE = new RegExp(`^npm_config_${SETTING}$`, "i");

/** The call that `npx NAME ARG…` comes down to, where that is plainly a program which the project has installed. */
export function behindNpx({ program: npx, args: words, env }: ProgramCall, cwd: string): ProgramCall | undefined {
  const [name = "", ...args] = words.slice(words.findIndex((word) => !INSTALL_FLAG.test(word)));
  if (!/^\w+$/.test(name) || !realpathSync(npx).endsWith("/npm/bin/npx-cli.js")) return undefined;

  const here = realpathSync(cwd);
  const directories = [...ancestors(here)];
  if (isConfigured(directories, env)) return undefined;
  const manifests = directories.map(readManifest);
  // Npx prefers a package's own program, and from within a workspace it goes up to that workspace's root.
  const hasOwn = manifests.some((manifest) => manifest?.name === name || Object(manifest?.bin)[name]);
  const goesUp = !manifests[0] && manifests.some((manifest) => manifest?.workspaces);
  if (hasOwn || goesUp) return undefined;

  const bins = directories.map((directory) => join(directory, "node_modules/.bin")).join(delimiter);
  const program = findProgram(name, bins, here);
  if (!program) return undefined;
  const PATH = [dirname(program), bins, env.PATH].filter(Boolean).join(delimiter);
  return { program, args, env: { ...env, PATH, INIT_CWD: here, npm_command: "exec", npm_lifecycle_event: "npx" } };
}

function isConfigured(directories: string[], env: Environment): boolean {
  const usersFile = env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(env.HOME ?? homedir(), ".npmrc");
  const files = [usersFile, ...directories.map((directory) => join(directory, ".npmrc"))];
  return (
    Object.keys(env).some((name) => SETTING_VARIABLE.test(name)) ||
    files.some((file) => SETTING_IN_FILE.test(readable(() => readFileSync(file, "utf8")) ?? ""))
  );
}
