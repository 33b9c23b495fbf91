import type { WarmCandidate, WarmExtension, WarmLaunch } from "../operations/warm.js";
import type { Backend, Child, ChildListener } from "../process/backend.js";
import type { Invocation } from "./execution.js";
import { launchOnWorker } from "./jobs/job-child.js";
import { recognize } from "./jobs/recognize.js";
import { DEFAULT_LIMITS } from "./options.js";
import type { WorkerPlan } from "./plan.js";
import { WorkerPool } from "./pool/pool.js";
import type { WorkerProcess } from "./pool/worker-process.js";

const MAX_WORKERS = 6;
const IDLE_MS = 5 * 60_000;

export function createWarmExtension(backend: Backend): WarmExtension {
  return new KeptWorkers(backend);
}

class KeptWorkers implements WarmExtension {
  readonly #backend: Backend;
  readonly #pool = new WorkerPool(MAX_WORKERS, DEFAULT_LIMITS);
  readonly #idleTimers = new WeakMap<WorkerProcess, NodeJS.Timeout>();

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  async launcherFor(candidate: WarmCandidate): Promise<WarmLaunch | undefined> {
    const { cwd, io, umask = 0o022 } = candidate.request;
    if (io.kind !== "pipes") return undefined;
    const call = await recognize(candidate);
    if (!call || this.#pool.exhausted) return undefined;
    const { plan, args, env } = call;
    const invocation: Invocation = { args, cwd, env, umask, stdin: io.stdin, streams: io.streams };
    return {
      note: candidate.forced ? undefined : "Served by a warm worker.",
      launch: (request, listener) =>
        this.#pool.exhausted
          ? this.#backend.launch(request, listener)
          : this.#launch(plan, invocation, request.mark, listener),
    };
  }

  async close(): Promise<void> {
    const retired = this.#pool.idle.map((worker) => this.#pool.retire(worker));
    await Promise.all([...retired, ...this.#pool.workers.map((worker) => worker.stop())]);
  }

  #launch(plan: WorkerPlan, invocation: Invocation, mark: number, listener: ChildListener): Child {
    const { worker } = this.#pool.take(plan, invocation);
    clearTimeout(this.#idleTimers.get(worker));
    const giveBack = (): void => this.#release(worker);
    try {
      return launchOnWorker(
        { worker, giveBack, sessionOf: (pid) => this.#backend.findTree(mark, pid) },
        invocation,
        listener,
      );
    } catch (error) {
      giveBack();
      throw error;
    }
  }

  #release(worker: WorkerProcess): void {
    const retire = (): void => void this.#pool.retire(worker);
    this.#pool.release(worker);
    if (worker.spentBecause) retire();
    else this.#idleTimers.set(worker, setTimeout(retire, IDLE_MS).unref());
  }
}
