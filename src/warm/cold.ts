import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { HawserError, messageOf } from "../protocol/errors.js";
import { type Execution, exitOf, type Invocation, type OutputListener, terminateGroup } from "./execution.js";
import type { Argv } from "./plan.js";

/** Runs a command in a process of its own. */
export function runCold([program, ...args]: Argv, { cwd, env, stdin }: Invocation, output: OutputListener): Execution {
  const cannotRun = (cause: unknown): never => {
    throw new HawserError("worker_failed", `Cannot run ${program}: ${messageOf(cause)}`, { cause });
  };
  let child: ChildProcess;
  try {
    child = spawn(program, args, {
      cwd,
      env,
      stdio: [stdin === "open" ? "pipe" : "ignore", "pipe", "pipe"],
      detached: true,
    });
  } catch (error) {
    return cannotRun(error);
  }
  child.stdout?.on("data", (chunk) => output(chunk, "stdout"));
  child.stderr?.on("data", (chunk) => output(chunk, "stderr"));
  // A command need not read its input.
  child.stdin?.on("error", () => {});
  const exited = new Promise((resolve) => child.once("exit", resolve));
  return {
    outcome: once(child, "close").then(([code, signal]) => exitOf(code, signal), cannotRun),
    feed: (data) => void child.stdin?.end(data),
    async stop() {
      if (child.pid !== undefined) await terminateGroup(child.pid, exited);
      for (const stream of child.stdio) stream?.destroy();
    },
  };
}
