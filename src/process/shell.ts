import { findProgram } from "./find-program.js";

/** The system's own places come first, so that the shell does not depend on who started this process. */
const SHELL_PATH = "/opt/homebrew/bin:/bin:/usr/bin:/usr/local/bin";

/** Linux takes 128 KiB in one argument, and a character takes up to four bytes. */
export const ARGUMENT_BYTES = 128 * 1024;
const PIECES = /.{1,32000}/gsu;

let shell: { name: string; argv: readonly string[] } | undefined;

function findShell(): NonNullable<typeof shell> {
  const bash = findProgram("bash", SHELL_PATH, "/") ?? findProgram("bash", process.env.PATH, "/");
  // Without --norc, bash reads ~/.bashrc when its stdin is a socket or it believes that sshd started it.
  return bash ? { name: "bash", argv: [bash, "--norc"] } : { name: "sh", argv: ["/bin/sh"] };
}

/** A command, and one line that its shell runs first. */
export interface Script {
  prelude: string;
  command: string;
  /** The shell's own arguments. */
  flags?: string[];
}

export function hasBash(): boolean {
  shell ??= findShell();
  return shell.name === "bash";
}

/** Runs a script with bash, or with `sh` where there is none. The script never touches the disk. */
export function shellArgv(script: string | Script): string[] {
  shell ??= findShell();
  const {
    prelude,
    command,
    flags = [],
  }: Script = typeof script === "string" ? { prelude: "", command: script } : script;
  const run = [...shell.argv, ...flags, "-c", "--"];

  // The prelude shares the command's first line, so that line numbers in errors stay right. It comes as arguments,
  // because a syntax error quotes its whole line.
  const ahead = asArguments(prelude);
  const direct = prelude === "" ? command : `${ahead.evaluation}; ${command}`;
  if (Buffer.byteLength(direct) < ARGUMENT_BYTES) return [...run, direct, shell.name, ...ahead.pieces];

  const whole = asArguments(prelude === "" ? command : `${prelude}; ${command}`);
  return [...run, whole.evaluation, shell.name, ...whole.pieces];
}

/** Text cut into arguments, and the command that runs them as one script and leaves none behind. */
function asArguments(text: string): { evaluation: string; pieces: string[] } {
  const pieces = text.match(PIECES) ?? [];
  const joined = pieces.map((_, index) => `\${${index + 1}}`).join("");
  return { evaluation: `eval "set --; ${joined}"`, pieces };
}
