import { findProgram } from "./find-program.js";

/** The system's own places come first, so that the shell does not depend on who started this process. */
const SHELL_PATH = "/opt/homebrew/bin:/bin:/usr/bin:/usr/local/bin";

/** Linux takes 128 KiB in one argument, and a character takes up to four bytes. */
const ARGUMENT_BYTES = 128 * 1024;
const PIECES = /.{1,32000}/gsu;

let shell: { name: string; argv: readonly string[] } | undefined;

function findShell(): NonNullable<typeof shell> {
  const bash = findProgram("bash", SHELL_PATH, "/") ?? findProgram("bash", process.env.PATH, "/");
  // Without --norc, bash reads ~/.bashrc when its stdin is a socket or it believes that sshd started it.
  return bash ? { name: "bash", argv: [bash, "--norc"] } : { name: "sh", argv: ["/bin/sh"] };
}

/** Runs a script with bash, or with `sh` where there is none. The script never touches the disk. */
export function shellArgv(script: string): string[] {
  shell ??= findShell();
  const run = [...shell.argv, "-c", "--"];
  if (Buffer.byteLength(script) < ARGUMENT_BYTES) return [...run, script, shell.name];

  const pieces = script.match(PIECES) ?? [];
  const joined = pieces.map((_, index) => `\${${index + 1}}`).join("");
  return [...run, `eval "set --; ${joined}"`, shell.name, ...pieces];
}
