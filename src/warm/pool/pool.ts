import type { Invocation } from "../invocation.js";
import { PER_COMMAND_VARIABLES } from "../messages.js";
import type { WorkerLimits } from "../options.js";
import type { WorkerPlan } from "../plan.js";
import { aspectsOf } from "./fitness.js";
import { WorkerProcess } from "./worker-process.js";

const FIRST_RUN = "no worker was ready for this command line, configuration and environment";

interface Taken {
  worker: WorkerProcess;
  /** Set for a worker that has yet to start. */
  newBecause?: string;
}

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

  /** A worker for one command, until `release`. */
  async take(plan: WorkerPlan, invocation: Invocation): Promise<Taken> {
    const key = keyOf(plan, invocation);
    const aspects = aspectsOf(plan, invocation);
    const known = this.idle.findLast((worker) => this.#workers.get(worker) === key && worker.suits(aspects));
    if (known) {
      this.#reserve(known, key);
      if (await known.isCurrent(invocation.cwd)) return { worker: known };
      this.release(known);
    }
    const vacated = this.#makeRoom();
    const worker = new WorkerProcess(plan, this.#limits);
    this.#reserve(worker, key);
    await vacated;
    return { worker, newBecause: known?.retiredBecause ?? FIRST_RUN };
  }

  release(worker: WorkerProcess): void {
    this.#taken.delete(worker);
  }

  retire(worker: WorkerProcess): Promise<void> {
    this.#workers.delete(worker);
    return worker.retire();
  }

  #reserve(worker: WorkerProcess, key: string): void {
    this.#workers.delete(worker);
    this.#workers.set(worker, key);
    this.#taken.add(worker);
  }

  #makeRoom(): Promise<unknown> {
    const retired = this.idle.filter((worker) => worker.retiredBecause);
    const leaving = this.#workers.size - retired.length < this.#capacity ? retired : this.idle.slice(0, 1);
    return Promise.all(leaving.map((worker) => this.retire(worker)));
  }
}

/** Commands with the same key can share a worker. */
function keyOf(plan: WorkerPlan, { env }: Invocation): string {
  const names = Object.keys(env).filter((name) => !PER_COMMAND_VARIABLES.includes(name));
  return JSON.stringify([plan, names.sort().map((name) => [name, env[name]])]);
}
