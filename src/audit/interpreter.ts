import { closeSync, openSync, readSync } from "node:fs";
import { lastName } from "./programs.js";

/** As much of a `#!` line as Linux reads. */
const LINE_BYTES = 256;

/** The command in a script's `#!` line, without an `env` that only looks it up. Nothing for any other file. */
export function interpreterOf(file: string): string[] | undefined {
  const [, program, rest = ""] = /^#![ \t]*(\S+)[ \t]*(.*?)[ \t]*$/m.exec(headOf(file).split("\n", 1)[0] ?? "") ?? [];
  if (!program) return undefined;
  // The kernel passes the rest as one argument, and `env -S` splits it.
  const [, words] =
    (lastName(program) === "env" && /^(?:-S[ \t]*)?([^-='"\\$\s][^='"\\$\s]*(?:[ \t][^'"\\$]*)?)$/.exec(rest)) || [];
  return words ? words.split(/[ \t]+/) : [program, ...(rest ? [rest] : [])];
}

function headOf(file: string): string {
  try {
    const descriptor = openSync(file, "r");
    try {
      const head = Buffer.alloc(LINE_BYTES);
      return head.toString("utf8", 0, readSync(descriptor, head));
    } finally {
      closeSync(descriptor);
    }
  } catch {
    // A program can run without being readable, but a script cannot.
    return "";
  }
}
