// Where and with what a job starts, from its parameters, its named shell and its caller.
import { directoryFault, resolveWorkdir } from "../engine/environment.js";
import type { Restored } from "../jobs/shell-script.js";
import type { ShellState } from "../jobs/shells.js";
import type { Environment, Io } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import type { Call, LaunchParams } from "./call.js";

const DEFAULT_SIZE = { cols: 120, rows: 40 };

export function directoryOf({ workdir }: LaunchParams, shell: ShellState | undefined, { session }: Call): string {
  const { caller } = session;
  if (workdir === undefined && shell?.cwd) return shell.cwd;
  const cwd = resolveWorkdir(workdir ?? ".", caller.cwd, caller.env);
  const fault = directoryFault(cwd);
  if (fault) throw new HawserError("invalid_workdir", `The directory ${cwd} ${fault}. Nothing was run.`);
  return cwd;
}

/** The shell's state, but for what this command's `workdir` and `env` override. */
export function restoredOf(shell: ShellState, { workdir, env = {} }: LaunchParams): Restored {
  const rawVariables = new Map([...shell.rawVariables].filter(([name]) => !Object.hasOwn(env, name)));
  return { ...shell, rawCwd: workdir === undefined ? shell.rawCwd : undefined, rawVariables };
}

export function environmentOf(
  inherited: Environment,
  shell: ShellState | undefined,
  given: Environment | undefined,
  cwd: string,
): { env: Environment; explicitEnv: Environment } {
  if (!shell && !given && inherited.PWD === cwd) return { env: inherited, explicitEnv: {} };
  const explicit = { ...shell?.changes, ...given };
  return { env: withoutUnset({ ...inherited, PWD: cwd, ...explicit }), explicitEnv: withoutUnset(explicit) };
}

function withoutUnset(env: Record<string, string | undefined>): Environment {
  return Object.fromEntries(Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined));
}

export function ioOf(params: LaunchParams, sandboxStdin: "open" | "closed" | undefined): Io {
  const { pty, cols = DEFAULT_SIZE.cols, rows = DEFAULT_SIZE.rows, streams = "merged" } = params;
  if (pty) return { kind: "terminal", cols, rows };
  const open = sandboxStdin ? sandboxStdin === "open" : params.background || params.wrapped;
  return { kind: "pipes", stdin: open || params.stdin !== undefined ? "open" : "null", streams };
}
