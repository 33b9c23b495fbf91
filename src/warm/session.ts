import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";
import type { Exit } from "../process/backend.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { formatBytes, MIB } from "../protocol/limits.js";
import { runCold } from "./cold.js";
import type { Execution, Invocation, OutputListener } from "./execution.js";
import { type Gate, gateFor } from "./gate.js";
import {
  checkCommand,
  checkOptions,
  DEFAULT_LIMITS,
  type WarmCommand,
  type WarmOptions,
  type WarmResult,
  type WorkerLimits,
} from "./options.js";
import { type Plan, planCommand, resolveHandler, type WorkerPlan } from "./plan.js";
import { WorkerProcess, workerKey } from "./worker-process.js";

export interface WarmSession extends AsyncDisposable {
  /** Runs a command on a worker, after those before it. */
  run(command?: WarmCommand): Promise<WarmResult>;
  /** Runs a command in a fresh process, to check `run` against. */
  runFresh(command?: WarmCommand): Promise<WarmResult>;
  /** The pid of the worker that was used last, if it is alive. */
  processId(): number | undefined;
  /** Ends the workers, and rejects every command that has not answered. */
  close(): Promise<void>;
}

export function createWarmSession(options: WarmOptions): WarmSession {
  checkOptions(options);
  return new Session(options);
}

const OUTPUT_LIMIT = 256 * MIB;

class Session implements WarmSession {
  readonly #handler: string;
  readonly #gate: Gate | undefined;
  readonly #limits: WorkerLimits;
  readonly #timeoutMs: number | undefined;
  readonly #capacity: number;
  /** The one used last comes last. */
  readonly #workers = new Set<WorkerProcess>();
  readonly #queue = new Set<() => void>();
  /** Each unanswered command, and the end of its work. */
  readonly #unfinished = new Map<AbortController, Promise<unknown>>();
  #running = 0;
  /** Places among the workers that are taken by commands about to start one. */
  #replacing = 0;
  #closed: Promise<void> | undefined;

  constructor({ handler, workers = 1, timeoutMs, config, stateDir, ...limits }: WarmOptions) {
    this.#handler = resolveHandler(handler, process.cwd());
    this.#gate = gateFor(this.#handler, { config, stateDir });
    this.#limits = { ...DEFAULT_LIMITS, ...withoutUndefined(limits) };
    this.#timeoutMs = timeoutMs;
    this.#capacity = workers;
  }

  run(command: WarmCommand = {}): Promise<WarmResult> {
    return this.#submit(command, "warm");
  }

  runFresh(command: WarmCommand = {}): Promise<WarmResult> {
    return this.#submit(command, "fresh");
  }

  processId(): number | undefined {
    return [...this.#workers].at(-1)?.pid;
  }

  close(): Promise<void> {
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #shutDown(): Promise<void> {
    for (const controller of this.#unfinished.keys()) controller.abort(closedError());
    await Promise.all([...this.#unfinished.values(), ...[...this.#workers].map((worker) => worker.stop())]);
  }

  /** An abort answers the caller at once, while the command keeps its turn until its process is gone. */
  #submit(command: WarmCommand, mode: "warm" | "fresh"): Promise<WarmResult> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw closedError();
      checkCommand(command);
      const invocation = invocationOf(command);
      const controller = new AbortController();
      controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
      const cancel = () =>
        controller.abort(new HawserError("cancelled", "The command was aborted.", { cause: command.signal?.reason }));
      if (command.signal?.aborted) return cancel();
      command.signal?.addEventListener("abort", cancel);

      const work = this.#inTurn(controller.signal, () => this.#serve(command, invocation, mode, controller))
        .then(resolve, reject)
        .finally(() => {
          this.#unfinished.delete(controller);
          command.signal?.removeEventListener("abort", cancel);
        });
      this.#unfinished.set(controller, work);
    });
  }

  async #inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (this.#running < this.#capacity) this.#running += 1;
    else await new Promise<void>((resolve) => this.#queue.add(resolve));
    try {
      signal.throwIfAborted();
      return await work();
    } finally {
      const [next] = this.#queue;
      if (next) this.#queue.delete(next);
      else this.#running -= 1;
      next?.();
    }
  }

  async #serve(
    command: WarmCommand,
    invocation: Invocation,
    mode: "warm" | "fresh",
    controller: AbortController,
  ): Promise<WarmResult> {
    try {
      accessSync(`${invocation.cwd}/.`, constants.X_OK);
    } catch (error) {
      await this.#retire([...this.#workers].findLast((worker) => !worker.busy));
      return { exitCode: 1, stdout: "", stderr: `Cannot run in ${invocation.cwd}: ${messageOf(error)}\n` };
    }

    const confined = this.#gate && (await this.#gate(invocation, withoutUndefined(command.env ?? {})));
    controller.signal.throwIfAborted();
    const plan: Plan = confined
      ? { fresh: confined.argv as [string, ...string[]] }
      : planCommand(this.#handler, invocation, process.execPath);
    const { listener, text } = collectOutput(command, controller);
    const worker = mode === "warm" ? plan.worker : undefined;
    const execution = worker
      ? await this.#runWarm(worker, invocation, listener, controller.signal)
      : runCold(plan.fresh, { ...invocation, env: confined?.env ?? invocation.env }, listener);
    if (command.stdin !== undefined) execution.feed(command.stdin);

    const exit = await supervise(execution, controller, command.timeoutMs ?? this.#timeoutMs);
    if (exit.signal === undefined) return { exitCode: exit.code, ...text() };
    const subject = worker ? "The warm worker" : "The command";
    throw new HawserError("worker_failed", `${subject} was killed by ${exit.signal}.`, {
      details: { signal: exit.signal, ...text() },
    });
  }

  async #runWarm(
    plan: WorkerPlan,
    invocation: Invocation,
    listener: OutputListener,
    signal: AbortSignal,
  ): Promise<Execution> {
    const key = workerKey(plan, invocation);
    const idle = [...this.#workers].filter((worker) => !worker.busy);
    let worker = idle.findLast((candidate) => candidate.key === key && candidate.isCurrent(invocation.cwd));
    if (!worker) {
      const full = this.#workers.size + this.#replacing >= this.#capacity;
      await this.#retire(idle.find((candidate) => candidate.spent) ?? (full ? idle[0] : undefined));
      signal.throwIfAborted();
      worker = new WorkerProcess(key, plan, this.#limits);
    }
    this.#workers.delete(worker);
    this.#workers.add(worker);
    return worker.run(invocation, listener);
  }

  async #retire(worker: WorkerProcess | undefined): Promise<void> {
    if (worker) this.#workers.delete(worker);
    this.#replacing += 1;
    await worker?.retire();
    this.#replacing -= 1;
  }
}

async function supervise(execution: Execution, controller: AbortController, timeoutMs?: number): Promise<Exit> {
  let stopped: Promise<void> | undefined;
  const stop = () => {
    stopped = execution.stop();
  };
  const expire = () => controller.abort(new HawserError("cancelled", `The command timed out after ${timeoutMs} ms.`));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, timeoutMs);
  if (controller.signal.aborted) stop();
  controller.signal.addEventListener("abort", stop);
  try {
    return await execution.outcome;
  } finally {
    clearTimeout(timer);
    controller.signal.removeEventListener("abort", stop);
    await stopped;
  }
}

function collectOutput({ onOutput }: WarmCommand, controller: AbortController) {
  const chunks: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
  let bytes = 0;
  const listener: OutputListener = (borrowed, stream) => {
    if (controller.signal.aborted) return;
    try {
      bytes += borrowed.length;
      if (bytes > OUTPUT_LIMIT) {
        throw new HawserError("limit_exceeded", `The output is over the limit of ${formatBytes(OUTPUT_LIMIT)}.`);
      }
      const chunk = Buffer.from(borrowed);
      chunks[stream].push(chunk);
      onOutput?.(chunk, stream);
    } catch (error) {
      controller.abort(error);
    }
  };
  const text = () => ({
    stdout: Buffer.concat(chunks.stdout).toString(),
    stderr: Buffer.concat(chunks.stderr).toString(),
  });
  return { listener, text };
}

function invocationOf({ args = [], cwd = ".", env, stdin }: WarmCommand): Invocation {
  const directory = resolve(cwd);
  return {
    args: [...args],
    cwd: directory,
    env: withoutUndefined({ ...process.env, PWD: directory, ...env }),
    umask: process.umask(),
    stdin: stdin === undefined ? "null" : "open",
    streams: "separate",
  };
}

function withoutUndefined<Value>(record: Record<string, Value | undefined>): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).filter((entry): entry is [string, Value] => entry[1] !== undefined));
}

function closedError(): HawserError {
  return new HawserError("closed", "Warm session is closed");
}
