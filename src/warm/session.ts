import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";
import { admit } from "../engine/admission.js";
import { withoutHidden } from "../engine/environment.js";
import type { Plan } from "../engine/plan.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { Invocation } from "./invocation.js";
import {
  checkCommand,
  checkOptions,
  DEFAULT_LIMITS,
  type WarmCommand,
  type WarmOptions,
  type WarmResult,
} from "./options.js";
import { freshArgv, planCommand, resolveHandler } from "./plan.js";
import { WorkerPool } from "./pool/pool.js";
import { runCold, runWarm } from "./run.js";
import { type SessionSettings, settingsAt } from "./settings.js";
import { Turns } from "./turns.js";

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
  return new PooledSession(options);
}

type Mode = "warm" | "fresh";

class PooledSession implements WarmSession {
  readonly #handler: string;
  readonly #settings: () => Promise<SessionSettings>;
  readonly #timeoutMs: number | undefined;
  readonly #pool: WorkerPool;
  readonly #turns: Turns;
  /** Each unanswered command, and the end of its work. */
  readonly #unfinished = new Map<AbortController, Promise<unknown>>();
  #closed: Promise<unknown> | undefined;

  constructor({ handler, workers = 1, timeoutMs, config, stateDir, ...limits }: WarmOptions) {
    this.#handler = resolveHandler(handler, process.cwd());
    this.#settings = settingsAt({ config, stateDir });
    this.#timeoutMs = timeoutMs;
    this.#pool = new WorkerPool(workers, { ...DEFAULT_LIMITS, ...withoutUndefined(limits) });
    this.#turns = new Turns(workers);
  }

  run(command: WarmCommand = {}): Promise<WarmResult> {
    return this.#submit(command, "warm");
  }

  runFresh(command: WarmCommand = {}): Promise<WarmResult> {
    return this.#submit(command, "fresh");
  }

  processId(): number | undefined {
    return this.#pool.workers.at(-1)?.pid;
  }

  async close(): Promise<void> {
    for (const controller of this.#unfinished.keys()) controller.abort(closedError());
    this.#closed ??= Promise.all([...this.#unfinished.values(), ...this.#pool.workers.map((worker) => worker.stop())]);
    await this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** An abort answers the caller at once, while the command keeps its turn until its process is gone. */
  #submit(given: WarmCommand, mode: Mode): Promise<WarmResult> {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw closedError();
      checkCommand(given);
      const command = { ...given, timeoutMs: given.timeoutMs ?? this.#timeoutMs };
      const invocation = invocationOf(command);
      const controller = new AbortController();
      controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
      const cancel = (): void =>
        controller.abort(new HawserError("cancelled", "The command was aborted.", { cause: command.signal?.reason }));
      if (command.signal?.aborted) return cancel();
      command.signal?.addEventListener("abort", cancel);

      const work = this.#turns
        .take(() => this.#serve(command, invocation, mode, controller))
        .then(resolve, reject)
        .finally(() => {
          this.#unfinished.delete(controller);
          command.signal?.removeEventListener("abort", cancel);
        });
      this.#unfinished.set(controller, work);
    });
  }

  async #serve(command: WarmCommand, asked: Invocation, mode: Mode, controller: AbortController): Promise<WarmResult> {
    controller.signal.throwIfAborted();
    try {
      accessSync(`${asked.cwd}/.`, constants.X_OK);
    } catch (error) {
      const worker = this.#pool.idle.at(-1);
      if (worker) await this.#pool.retire(worker);
      return { exitCode: 1, stdout: "", stderr: `Cannot run in ${asked.cwd}: ${messageOf(error)}\n` };
    }

    const settings = await this.#settings();
    const plan = await admit(this.#planOf(command, asked, settings), settings);
    controller.signal.throwIfAborted();
    if (settings.sandbox) return runCold({ plan, command, controller });
    const invocation = { ...asked, env: plan.env };
    const ways = planCommand(this.#handler, invocation, process.execPath);
    const run = { plan: { ...plan, argv: ways.fresh }, command, controller };
    if (mode === "fresh" || !ways.worker) return runCold(run);
    const { worker } = await this.#pool.take(ways.worker, invocation);
    try {
      return await runWarm(run, worker, invocation);
    } finally {
      this.#pool.release(worker);
    }
  }

  /** The fresh process that a command stands for, which is what the policy judges. */
  #planOf(command: WarmCommand, asked: Invocation, { hideEnv = [] }: SessionSettings): Plan {
    const { args, cwd, umask, stdin, streams } = asked;
    const explicitEnv = withoutUndefined(command.env ?? {});
    const env = { ...withoutHidden(asked.env, hideEnv), ...explicitEnv };
    return {
      argv: freshArgv(this.#handler, args, cwd, env.PATH),
      directory: cwd,
      cwd,
      env,
      explicitEnv,
      umask,
      io: { kind: "pipes", stdin, streams },
      stdin: command.stdin instanceof Uint8Array ? Buffer.from(command.stdin) : command.stdin,
      timeoutSec: command.timeoutMs && command.timeoutMs / 1000,
      redact: false,
      secrets: {},
    };
  }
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
