import { execFileSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { type Environment, OWN_TERMINAL } from "../process/backend.js";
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

/**
 * An editor for git that runs the one which the command chose, with `git -c` or else by `otherwise`. Git's own order
 * cannot do that: a variable that beats the user's configured editor also beats `-c`.
 */
function chosenEditor(key: string, otherwise: string): string {
  const choose = `e=$(git config --show-origin ${key}); case $e in "command line:"*) e=\${e#*:?};; *) ${otherwise};; esac`;
  return `sh -c '${choose}; eval "$e \\"\\$@\\""' editor`;
}

/** With none chosen, a message is accepted as it stands, so that a rebase goes on. An unedited todo list must not pass. */
const UNATTENDED_EDITORS: Environment = {
  GIT_EDITOR: chosenEditor("core.editor", "e=${VISUAL:-${EDITOR:-true}}"),
  GIT_SEQUENCE_EDITOR: chosenEditor(
    "sequence.editor",
    'e=${GIT_EDITOR:-false}; export EDITOR="${EDITOR:-echo Set GIT_SEQUENCE_EDITOR, or use pty.; false}"',
  ),
};

/** The user's own need a person. Once they are left out, any that git's editor finds is the command's choice. */
const USER_EDITORS = ["EDITOR", "VISUAL"];

const ON_PIPES: Environment = { GIT_TERMINAL_PROMPT: "0" };

const ON_TERMINAL: Environment = { TERM: "xterm-256color", GPG_TTY: OWN_TERMINAL };

/** Bash would read the file that this names as a profile. */
const PROFILE = "BASH_ENV";

/** These describe the caller's terminal, not the job's. */
const TERMINAL_SIZE = ["COLUMNS", "LINES"];

/** A pseudo-terminal or a console, on Linux or macOS. A serial port is neither. */
const TERMINAL_DEVICE = /^\/dev\/(pts\/\d+|ttys?\d+|console)$/;

/** The caller's environment, as a job inherits it. A `wrapped` job, as of `run`, keeps the user's editors. */
export function inheritedEnvironment(
  callerEnv: Environment,
  hideEnv: string[],
  terminal: boolean,
  wrapped: boolean = false,
): Environment {
  const unattended = !terminal && !wrapped;
  const left = [PROFILE, ...namesOfTerminal(callerEnv), ...(terminal ? TERMINAL_SIZE : unattended ? USER_EDITORS : [])];
  const env = withoutHidden(callerEnv, [...hideEnv, ...left]);
  const locale = env.LC_ALL || env.LC_CTYPE || env.LANG ? undefined : utf8Locale();
  return {
    ...env,
    ...(locale && { LANG: locale }),
    ...UNATTENDED,
    ...(terminal ? ON_TERMINAL : ON_PIPES),
    ...(unattended && UNATTENDED_EDITORS),
  };
}

/** The variables that point at the caller's terminal: `GPG_TTY`, `SSH_TTY` and their like, and any copy of one. */
function namesOfTerminal(env: Environment): string[] {
  const variables = Object.entries(env);
  const devices = variables
    .filter(([name, value]) => name.endsWith("TTY") && TERMINAL_DEVICE.test(value))
    .map(([, device]) => device);
  return ["GPG_TTY", ...variables.filter(([, value]) => devices.includes(value)).map(([name]) => name)];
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
