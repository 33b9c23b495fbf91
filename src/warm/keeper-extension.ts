import { basename } from "node:path";
import type { WarmCandidate, WarmExtension, WarmLaunch } from "../keeper/warm.js";
import type { Backend } from "../process/backend.js";
import { findProgram } from "../process/find-program.js";
import type { Invocation } from "./execution.js";
import { identify } from "./installation.js";
import { launchOnWorker } from "./job-child.js";
import { DEFAULT_LIMITS } from "./options.js";
import { plainCall } from "./plain-call.js";
import { FRESH_RUNNER, planCommand, planTool, type WorkerPlan } from "./plan.js";
import { isTool } from "./tools/catalog.js";
import { WorkerProcess, workerKey } from "./worker-process.js";

const MAX_WORKERS = 6;
const IDLE_MS = 5 * 60_000;

/** @public The keeper loads this module by its path. */
export function createWarmExtension(backend: Backend): WarmExtension {
  return new KeptWorkers(backend);
}

class KeptWorkers implements WarmExtension {
  readonly #backend: Backend;
  /** Each with its idle timer. The one used last comes last. */
  readonly #workers = new Map<WorkerProcess, NodeJS.Timeout | undefined>();

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  async launcherFor(candidate: WarmCandidate): Promise<WarmLaunch | undefined> {
    const { cwd, env, io, umask = 0o022 } = candidate.request;
    if (io.kind !== "pipes") return undefined;
    const call = await recognize(candidate);
    if (!call || this.#busy() >= MAX_WORKERS) return undefined;
    const invocation: Invocation = { args: call.args, cwd, env, umask, stdin: io.stdin, streams: io.streams };
    return {
      note: candidate.forced ? undefined : "Served by a warm worker.",
      launch: (request, listener) => {
        if (this.#busy() >= MAX_WORKERS) return this.#backend.launch(request, listener);
        const worker = this.#take(call.plan, invocation);
        return launchOnWorker(worker, invocation, listener, () => this.#release(worker));
      },
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#workers.keys()].map((worker) => (worker.busy ? worker.stop() : this.#retire(worker))));
  }

  #busy(): number {
    return [...this.#workers.keys()].filter((worker) => worker.busy).length;
  }

  #take(plan: WorkerPlan, invocation: Invocation): WorkerProcess {
    const key = workerKey(plan, invocation);
    const idle = [...this.#workers.keys()].filter((worker) => !worker.busy);
    const known = idle.findLast((worker) => worker.key === key && worker.isCurrent(invocation.cwd));
    for (const worker of idle) if (worker.spent) void this.#retire(worker);
    if (!known && idle[0] && this.#workers.size >= MAX_WORKERS) void this.#retire(idle[0]);
    const worker = known ?? new WorkerProcess(key, plan, DEFAULT_LIMITS);
    this.#forget(worker);
    this.#workers.set(worker, undefined);
    return worker;
  }

  #release(worker: WorkerProcess): void {
    if (worker.busy) return;
    if (worker.spent) void this.#retire(worker);
    else this.#workers.set(worker, setTimeout(() => this.#retire(worker), IDLE_MS).unref());
  }

  #retire(worker: WorkerProcess): Promise<void> {
    this.#forget(worker);
    return worker.retire();
  }

  #forget(worker: WorkerProcess): void {
    clearTimeout(this.#workers.get(worker));
    this.#workers.delete(worker);
  }
}

/** A worker only ever stands in for the very command that the job would run, which is what the policy has judged. */
async function recognize(candidate: WarmCandidate): Promise<{ plan: WorkerPlan; args: string[] } | undefined> {
  const { handlers, forced, request } = candidate;
  const { cwd, env } = request;
  const [name = "", ...args] = (await wordsOf(candidate)) ?? [];
  const program = name && findProgram(name, env.PATH, cwd);
  if (!program) return undefined;

  const handler = forced ?? handlers.find((listed) => isTool(listed) && listed === basename(name));
  if (handler === undefined) return undefined;
  if (!isTool(handler)) {
    const [runner, module, ...rest] = args;
    const plan = planCommand(handler, { args: rest, cwd, env }, program).worker;
    return plan && runner === FRESH_RUNNER && module === handler ? { plan, args: rest } : undefined;
  }
  // The Node that the tool's `#!/usr/bin/env node` would find.
  const node = findProgram("node", env.PATH, cwd);
  const plan = node && planTool(identify(handler, program), { args, cwd, env }, node).worker;
  return plan ? { plan, args } : undefined;
}

async function wordsOf({ command, request, handlers }: WarmCandidate): Promise<readonly string[] | undefined> {
  if (command === undefined) return request.argv;
  const mentioned = handlers.filter((handler) => command.includes(handler));
  // Bash would call an exported function of that name instead.
  const shadowed = mentioned.some((handler) => `BASH_FUNC_${handler}%%` in request.env);
  return mentioned.length > 0 && !shadowed ? plainCall(command) : undefined;
}
