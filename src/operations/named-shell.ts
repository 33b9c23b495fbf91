import type { ShellStart } from "../engine/plan.js";
import { type Restored, shellScript } from "../jobs/shell-script.js";
import type { ShellState } from "../jobs/shells.js";
import type { Environment } from "../process/backend.js";
import { type Call, keeperOf, type LaunchParams } from "./call.js";
import { isSandboxed } from "./guards.js";

/** One command of a named shell. */
export interface ShellCommand {
  start: ShellStart;
  /** Takes in what it left, given the environment that it started with, if it did. Call it exactly once. */
  finish(startedWith?: Environment): void;
}

export function openShell(name: string, { workdir }: Pick<LaunchParams, "workdir">, call: Call): ShellState {
  const guarded = call.session.settings.policy !== undefined || isSandboxed(call.session);
  return keeperOf(call, "A named shell").shells.open(call, name, { hasWorkdir: workdir !== undefined, guarded });
}

/** Nothing for a launch that names no shell. */
export function shellCommandOf(params: LaunchParams, call: Call): ShellCommand | undefined {
  if (params.shell === undefined) return undefined;
  const shell = openShell(params.shell, params, call);
  const reporter = params.background ? undefined : keeperOf(call).shells.reporter(shell);
  const restored = restoredOf(shell, params);
  return {
    start: {
      script: shellScript(params.command ?? "", restored, reporter?.path),
      directory: params.workdir === undefined ? shell.cwd : undefined,
      entersDirectory: restored.rawCwd !== undefined,
      variables: shell.changes,
      shellFunctions: shell.functionNames,
      reachable: reporter && [reporter.path],
    },
    finish: (startedWith) => reporter?.collect(startedWith),
  };
}

/** The shell's state, but for what this command's `workdir` and `env` override. */
function restoredOf(shell: ShellState, { workdir, env = {} }: LaunchParams): Restored {
  const rawVariables = new Map([...shell.rawVariables].filter(([name]) => !Object.hasOwn(env, name)));
  return { ...shell, rawCwd: workdir === undefined ? shell.rawCwd : undefined, rawVariables };
}
