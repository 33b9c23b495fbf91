// The arguments that make a shell run a command.
//
// The command is the text after `-c`, and never goes through `eval` if it fits there: only then does bash trace it, trap
// its errors and replace itself with its last program as `bash -c` does. What has to run first has a line of its own
// ahead of the command, which then takes the line count back.
import { type SpawnSyncReturns, spawnSync } from "node:child_process";
import { shellQuote } from "../protocol/quote.js";
import { findProgram } from "./find-program.js";

/** The system's own places come first, so that the shell does not depend on who started this process. */
const SHELL_PATH = "/opt/homebrew/bin:/bin:/usr/bin:/usr/local/bin";

/** Linux takes 128 KiB in one argument, and a character takes up to four bytes. */
export const ARGUMENT_BYTES = 128 * 1024;
/** Room for a sandbox to pass an argument on in a variable. */
const NAME_BYTES = 64;
const PIECES = /.{1,32000}/gsu;

/** One name with plain or quoted words. The names that are left out run other commands in the shell. */
const PLAIN_CALL =
  /^\s*(?!(?:time|coproc|eval|source|\.|command|builtin|trap)(?!\S))([\w./-]+)(?:[ \t](?:[\w@%+=:,./~* \t-]|'[^']*'|"[^"$`\\]*")*)?\n?$/;
const MAX_PLAIN_CALL_CHARS = 4096;

/** Bash undoes an assignment to LINENO when its command ends, but not one in a group's redirection. */
const UNCOUNT_LINE = "2>&$((LINENO -= 1, 2))";

/** As the last words of an `eval`, these do nothing but leave `$_` as it was. */
const KEEP_LAST_ARGUMENT = `'#' "\${_//$'\\n'}"`;

interface Shell {
  name: "bash" | "sh";
  path: string;
  flags: string[];
  /** The command that takes the script out of the shell's arguments, where that can be done. */
  hideArguments?: string;
}

let found: Shell | undefined;
let version: number | undefined;

function findShell(): Shell {
  if (found) return found;
  const find = (name: string): string | undefined =>
    findProgram(name, SHELL_PATH, "/") ?? findProgram(name, process.env.PATH, "/");
  const bash = find("bash");
  const dd = process.platform === "linux" ? find("dd") : undefined;
  // Without --norc, bash reads ~/.bashrc when its stdin is a socket or it believes that sshd started it.
  found = bash
    ? { name: "bash", path: bash, flags: ["--norc"], hideArguments: dd && hidingArguments(bash, dd) }
    : { name: "sh", path: "/bin/sh", flags: [] };
  return found;
}

/**
 * `pgrep -f`, `pkill -f` and `ps | grep` would match the shell by the text of its own command. Bash has copied its
 * arguments by now, so it zeroes them in its memory, as setproctitle(3) does. Fields 48 and 49 of `stat` are their
 * bounds. The shell opens `mem` itself, since a child may not, and needs `dd` only because it cannot seek.
 */
function hidingArguments(bash: string, dd: string): string {
  const bounds = `read -ra stat </proc/self/stat && from=$((stat[47] + ${Buffer.byteLength(bash)}))`;
  const zero = `exec ${shellQuote(dd)} if=/dev/zero count=1 bs=$((stat[48] - from)) seek=$from oflag=seek_bytes`;
  return `{ (${bounds} && LC_ALL=C ${zero}); } 2>/dev/null 1<>/proc/self/mem || :`;
}

/** A command, and what its shell runs around it. */
export interface Script {
  command: string;
  /** One line. */
  prelude?: string;
  /** One line, for a command that `isComplete`. */
  epilogue?: string;
  /** With these, even a plain call may leave the shell running. */
  hasFunctions?: boolean;
}

export function hasBash(): boolean {
  return findShell().name === "bash";
}

/** Such as 3.2, which macOS has. */
export function bashVersion(): number {
  version ??= Number(runShell("-c", "echo ${BASH_VERSINFO[0]}.${BASH_VERSINFO[1]}").stdout) || undefined;
  return version ?? Number.NaN;
}

/** Whether bash can parse a command, and would not take a line that follows as part of it. */
export function isComplete(command: string): boolean {
  return !/\0|\\\n?$/.test(command) && runShell("-n", "-O", "extglob", "-c", `{ :\n${command}\n}`).status === 0;
}

function runShell(...args: string[]): SpawnSyncReturns<string> {
  const { path, flags } = findShell();
  return spawnSync(path, [...flags, ...args], { env: {}, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] });
}

/** What a command calls, if it does nothing else. Where that is a program, the shell replaces itself with it. */
export function plainCallOf(command: string): string | undefined {
  return command.length <= MAX_PLAIN_CALL_CHARS ? PLAIN_CALL.exec(command)?.[1] : undefined;
}

/** Runs a script with bash, or with `sh` where there is none. The script never touches the disk. */
export function shellArgv(script: string | Script): string[] {
  const { name, path, flags, hideArguments } = findShell();
  const { command, prelude, epilogue, hasFunctions }: Script =
    typeof script === "string" ? { command: script } : script;
  const body = epilogue ? `${command}\n${epilogue}` : command;
  const hide = hasFunctions || plainCallOf(command) === undefined ? hideArguments : undefined;
  const run = [path, ...flags, "-c", "--"];

  // The prelude comes as further arguments, because it may be long, and `sh` quotes a whole line in a syntax error.
  const ahead = asArguments(prelude ?? "");
  const direct = after([hide, prelude && `${ahead.evaluation} ${hasBash() ? KEEP_LAST_ARGUMENT : ""}`], body);
  if (Buffer.byteLength(direct) < ARGUMENT_BYTES - NAME_BYTES) return [...run, direct, name, ...ahead.pieces];

  const whole = asArguments(after([prelude], body));
  return [...run, after([hide], whole.evaluation), name, ...whole.pieces];
}

/** Runs one line in the shell, which has `argv` as `"$@"` and is to replace itself with it. */
export function wrappedInShell(line: string, argv: readonly string[]): string[] {
  const { name, path, flags } = findShell();
  return [path, ...flags, "-c", line, name, ...argv];
}

/** The text with these steps ahead of it, and its line numbers as they were. */
function after(steps: (string | undefined)[], text: string): string {
  const line = steps.filter(Boolean).join("; ");
  if (line === "") return text;
  return hasBash() ? `{ ${line}; } ${UNCOUNT_LINE}\n${text}` : `${line}; ${text}`;
}

/** Text cut into arguments, and the command that runs them as one script and leaves none behind. */
function asArguments(text: string): { evaluation: string; pieces: string[] } {
  const pieces = text.match(PIECES) ?? [];
  const joined = pieces.map((_, index) => `\${${index + 1}}`).join("");
  return { evaluation: `eval "set --; ${joined}"`, pieces };
}
