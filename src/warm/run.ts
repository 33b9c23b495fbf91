// A session's commands are executions of the engine, which feeds, times and stops them. A cold one is launched by the
// back end, and a warm one is handed to a worker in the shape of a process.

import type { AdmittedPlan } from "../engine/admission.js";
import { Execution, type ExecutionOptions } from "../engine/execution.js";
import type { Child, ChildListener, StreamName } from "../process/backend.js";
import { loadBackend } from "../process/load.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { formatBytes, KIB, MIB } from "../protocol/limits.js";
import type { Outcome } from "../protocol/outcome.js";
import type { Invocation } from "./invocation.js";
import type { WarmCommand, WarmResult } from "./options.js";
import type { WorkerProcess } from "./pool/worker-process.js";

const OUTPUT_LIMIT = 256 * MIB;
/** The result has the exact bytes, so nothing reads the log. */
const LOG = { limitBytes: 64 * KIB };

export interface Run {
  plan: AdmittedPlan;
  command: WarmCommand;
  /** Whatever ends it early goes through this. */
  controller: AbortController;
}

export function runCold(run: Run): Promise<WarmResult> {
  return execute("The command", run, { endsWithHost: "until-outcome" });
}

export function runWarm(run: Run, worker: WorkerProcess, invocation: Invocation): Promise<WarmResult> {
  const launch = (_: unknown, listener: ChildListener): Child => childOn(worker, invocation, listener, run.controller);
  return execute("The warm worker", run, { launch });
}

/** Settles only once the process is done. `subject` names that in an error. */
async function execute(subject: string, run: Run, options: Partial<ExecutionOptions>): Promise<WarmResult> {
  const { plan, command, controller } = run;
  const backend = await loadBackend();
  controller.signal.throwIfAborted();
  const chunks: Record<StreamName, Buffer[]> = { stdout: [], stderr: [] };
  const outcome = await new Promise<Outcome>((resolve, reject) => {
    const ended = (outcome: Outcome): void => {
      controller.signal.removeEventListener("abort", stop);
      // A process that it left behind must not keep the host alive.
      execution.child.close();
      resolve(outcome);
    };
    const stop = (): void => void execution.stop({ reason: "manual-cancel", detail: "" });
    let execution: Execution;
    try {
      execution = new Execution(plan, { ...options, backend, log: LOG, observer: { ended } });
    } catch (cause) {
      return reject(new HawserError("worker_failed", `Cannot run ${plan.argv[0]}: ${messageOf(cause)}`, { cause }));
    }
    execution.sinks.add(collector(chunks, run));
    controller.signal.addEventListener("abort", stop);
  });

  controller.signal.throwIfAborted();
  const failure = outcome.status === "failed" ? outcome : undefined;
  if (failure?.exitReason === "timeout") {
    throw new HawserError("cancelled", `The command timed out after ${command.timeoutMs} ms.`);
  }
  const output = { stdout: Buffer.concat(chunks.stdout).toString(), stderr: Buffer.concat(chunks.stderr).toString() };
  if (outcome.status === "completed") return { exitCode: outcome.exitCode, ...output };
  const signal = failure?.signal;
  throw new HawserError("worker_failed", `${subject} was killed by ${signal}.`, { details: { signal, ...output } });
}

function collector(chunks: Record<StreamName, Buffer[]>, { command, controller }: Run): ChildListener["output"] {
  let bytes = 0;
  return (borrowed, stream) => {
    if (controller.signal.aborted) return;
    try {
      bytes += borrowed.length;
      if (bytes > OUTPUT_LIMIT) {
        throw new HawserError("limit_exceeded", `The output is over the limit of ${formatBytes(OUTPUT_LIMIT)}.`);
      }
      const chunk = Buffer.from(borrowed);
      chunks[stream].push(chunk);
      command.onOutput?.(chunk, stream);
    } catch (error) {
      controller.abort(error);
    }
  };
}

function childOn(worker: WorkerProcess, call: Invocation, listener: ChildListener, controller: AbortController): Child {
  const command = worker.run(call, listener.output);
  const failed = (error: unknown) => {
    controller.abort(error);
    return { code: 1 };
  };
  void command.outcome.catch(failed).then(listener.exit);
  const nothing = (): undefined => undefined;
  return {
    pid: worker.pid ?? 0,
    // The worker outlasts its command, and is no leftover of it.
    tree: {
      unchecked: undefined,
      members: () => [],
      isEmpty: () => true,
      isWindingDown: () => false,
      signal: nothing,
      terminate: () => worker.stop().then(() => []),
      emptied: async () => {},
    },
    stdinWritable: command.input !== undefined,
    write: async (data) => (await command.input?.write(data)) ?? false,
    endInput: () => command.input?.end(),
    inputWait: () => "no",
    drain: () => command.drain(),
    pause: () => command.pause(),
    resume: () => command.resume(),
    resize: nothing,
    terminalMode: nothing,
    close: nothing,
  };
}
