import type { Plan, ShellStart } from "../engine/plan.js";
import { type Restored, shellScript } from "../jobs/shell-script.js";
import type { ShellState } from "../jobs/shells.js";
import type { Script } from "../process/shell.js";
import { type Call, keeperOf, type LaunchParams } from "./call.js";
import { isSandboxed } from "./guards.js";

/** One command of a named shell. */
export interface ShellCommand {
  start: ShellStart;
  /** The same script, which leaves the shell as it is. */
  unreported(): Script;
  note: string | undefined;
  /** Takes in what it left, given the plan that it started with, if it did. Call it exactly once. */
  finish(startedWith?: Plan): void;
}

export function openShell(name: string, { workdir }: Pick<LaunchParams, "workdir">, call: Call): ShellState {
  const guarded = call.session.settings.policy !== undefined || isSandboxed(call.session);
  const use = { hasWorkdir: workdir !== undefined, guarded, overMcp: call.session.opening.interface === "mcp" };
  return keeperOf(call, "A named shell").shells.open(call, name, use);
}

/** Nothing for a launch that names no shell. */
export function shellCommandOf(params: LaunchParams, call: Call, jobId: string): ShellCommand | undefined {
  if (params.shell === undefined) return undefined;
  const shell = openShell(params.shell, params, call);
  const reporter = params.background ? undefined : keeperOf(call).shells.reporter(shell, jobId);
  const restored = restoredOf(shell, params);
  const place = shell.cwd === undefined ? "" : `, in ${shell.cwd}`;
  return {
    note: shell.inherited ? `The shell "${params.shell}" goes on from an earlier conversation${place}.` : undefined,
    unreported: () => shellScript(params.command ?? "", restored),
    start: {
      script: shellScript(params.command ?? "", restored, reporter?.path),
      directory: params.workdir === undefined ? shell.cwd : undefined,
      entersDirectory: restored.rawCwd !== undefined,
      variables: shell.changes,
      shellFunctions: shell.functionNames,
      reachable: reporter && [reporter.path],
    },
    finish(startedWith) {
      if (startedWith) shell.inherited = false;
      reporter?.collect(startedWith);
    },
  };
}

/** The shell's state, but for what this command's `workdir` and `env` override. */
function restoredOf(shell: ShellState, { workdir, env = {} }: LaunchParams): Restored {
  const rawVariables = new Map([...shell.rawVariables].filter(([name]) => !Object.hasOwn(env, name)));
  return { ...shell, rawCwd: workdir === undefined ? shell.rawCwd : undefined, rawVariables };
}
