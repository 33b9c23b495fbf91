import type { Invocation } from "../execution.js";
import { PER_COMMAND_VARIABLES } from "../messages.js";
import type { WorkerLimits } from "../options.js";
import type { WorkerPlan } from "../plan.js";
import { WorkerProcess } from "./worker-process.js";

/** The workers of a session or a keeper: which one serves a command, and which makes room for it. */
export class WorkerPool {
  readonly #capacity: number;
  readonly #limits: WorkerLimits;
  /** Each with its key. The one used last comes last. */
  readonly #workers = new Map<WorkerProcess, string>();
  readonly #taken = new Set<WorkerProcess>();

  constructor(capacity: number, limits: WorkerLimits) {
    this.#capacity = capacity;
    this.#limits = limits;
  }

  get workers(): WorkerProcess[] {
    return [...this.#workers.keys()];
  }

  get idle(): WorkerProcess[] {
    return this.workers.filter((worker) => !this.#taken.has(worker));
  }

  get exhausted(): boolean {
    return this.#taken.size >= this.#capacity;
  }

  /** A worker for one command, until `release`. For a new one, `vacated` resolves once those it replaces are gone. */
  take(plan: WorkerPlan, invocation: Invocation): { worker: WorkerProcess; vacated?: Promise<unknown> } {
    const key = keyOf(plan, invocation);
    const known = this.idle.findLast((worker) => this.#workers.get(worker) === key && worker.isCurrent(invocation.cwd));
    const vacated = known ? undefined : this.#makeRoom();
    const worker = known ?? new WorkerProcess(plan, this.#limits);
    this.#workers.delete(worker);
    this.#workers.set(worker, key);
    this.#taken.add(worker);
    return { worker, vacated };
  }

  release(worker: WorkerProcess): void {
    this.#taken.delete(worker);
  }

  retire(worker: WorkerProcess): Promise<void> {
    this.#workers.delete(worker);
    return worker.retire();
  }

  #makeRoom(): Promise<unknown> {
    const spent = this.idle.filter((worker) => worker.spent);
    const leaving = this.#workers.size - spent.length < this.#capacity ? spent : this.idle.slice(0, 1);
    return Promise.all(leaving.map((worker) => this.retire(worker)));
  }
}

/** Commands with the same key can share a worker. */
function keyOf(plan: WorkerPlan, { env, streams }: Invocation): string {
  const names = Object.keys(env).filter((name) => !PER_COMMAND_VARIABLES.includes(name));
  return JSON.stringify([plan, streams, names.sort().map((name) => [name, env[name]])]);
}
