import { execFileSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import type { Environment } from "../process/backend.js";
import { errnoOf, HawserError } from "../protocol/errors.js";

/** Nobody is there to page through output, or to wait for a buffer to fill. */
const UNATTENDED: Environment = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  SYSTEMD_PAGER: "cat",
  AWS_PAGER: "",
  PYTHONUNBUFFERED: "1",
};

/** An editor that accepts the message as it stands lets a rebase go on; an unedited todo list must not pass. */
const ON_PIPES: Environment = { GIT_TERMINAL_PROMPT: "0", GIT_EDITOR: "true", GIT_SEQUENCE_EDITOR: "false" };

const ON_TERMINAL: Environment = { TERM: "xterm-256color" };

/** Bash would read the file that this names as a profile. */
const PROFILE = "BASH_ENV";

/** These describe the caller's terminal, not the job's. */
const TERMINAL_SIZE = ["COLUMNS", "LINES"];

/** The caller's environment, as a job inherits it. */
export function inheritedEnvironment(callerEnv: Environment, hideEnv: string[], terminal: boolean): Environment {
  const env = withoutHidden(callerEnv, [...hideEnv, PROFILE, ...(terminal ? TERMINAL_SIZE : [])]);
  const locale = env.LC_ALL || env.LC_CTYPE || env.LANG ? undefined : utf8Locale();
  return { ...env, ...(locale && { LANG: locale }), ...UNATTENDED, ...(terminal ? ON_TERMINAL : ON_PIPES) };
}

/** Without the variables of these names, in which `*` is a wildcard. */
export function withoutHidden(env: Environment, names: string[]): Environment {
  const hidden = names.map(wildcard);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !hidden.some((it) => it.test(name))));
}

/** `workdir` as an absolute path. It need not exist. */
export function resolveWorkdir(workdir: string, base: string, env: Environment): string {
  const expanded = workdir.replace(/^~(?=\/|$)/, () => env.HOME || homedir());
  if (isAbsolute(expanded) || base !== "") return resolve(base, expanded);
  throw new HawserError("invalid_workdir", "The caller's own directory no longer exists. Give an absolute workdir.");
}

/** Why a program cannot run in this directory, if it cannot. */
export function directoryFault(path: string | Buffer): string | undefined {
  try {
    if (!statSync(path).isDirectory()) return "is not a directory";
    accessSync(path, constants.X_OK);
    return undefined;
  } catch (error) {
    if (errnoOf(error) !== "ENOENT") return `cannot be entered (${errnoOf(error)})`;
    return path.includes("\ufffd") ? "does not exist, or its name is not UTF-8" : "does not exist";
  }
}

function wildcard(name: string): RegExp {
  const literals = name.split("*").map((literal) => literal.replace(/\W/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s");
}

let installedLocales: string[] | undefined;

function utf8Locale(): string | undefined {
  installedLocales ??= listLocales().filter((name) => /\.utf-?8$/i.test(name));
  if (installedLocales.some((name) => name.startsWith("C."))) return "C.UTF-8";
  return installedLocales.find((name) => name.startsWith("en_US.")) ?? installedLocales[0];
}

function listLocales(): string[] {
  try {
    return execFileSync("locale", ["-a"], { encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).split("\n");
  } catch {
    // Systems on musl have no such program, and have this locale built in.
    return ["C.UTF-8"];
  }
}
