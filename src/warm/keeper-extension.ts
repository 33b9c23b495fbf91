import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import type { WarmExtension, WarmOffer } from "../operations/warm.js";
import type { Environment } from "../process/backend.js";
import { socketIn, withSocketPath } from "../protocol/state-dir.js";
import { joinNotes } from "../protocol/text.js";
import { ToolConnection } from "./handoff/connection.js";
import { decide } from "./handoff/decide.js";
import { withPreload } from "./handoff/environment.js";
import type { ToolProcess } from "./handoff/messages.js";
import { DEFAULT_LIMITS } from "./options.js";
import { WorkerPool } from "./pool/pool.js";
import type { WorkerProcess } from "./pool/worker-process.js";

const MAX_WORKERS = 6;
const IDLE_MS = 5 * 60_000;
/** A job may run a tool in a loop, and each run may have a reason of its own. */
const MAX_NOTES = 4;

/** What a running job may ask for, and what there is to tell of its tools. */
interface Ticket {
  handlers: readonly string[];
  notes: Set<string>;
}

export async function createWarmExtension(stateDir: string): Promise<WarmExtension> {
  const workers = new KeptWorkers(join(stateDir, "warm"));
  // With no socket, as on a full disk, the tools run cold. That is no reason to refuse a job.
  await workers.listen().catch(() => {});
  return workers;
}

class KeptWorkers implements WarmExtension {
  readonly #directory: string;
  readonly #pool = new WorkerPool(MAX_WORKERS, DEFAULT_LIMITS);
  readonly #idleTimers = new WeakMap<WorkerProcess, NodeJS.Timeout>();
  readonly #tickets = new Map<string, Ticket>();
  readonly #server = createServer((socket) => new ToolConnection(socket, (...call) => this.#serve(...call)));

  constructor(directory: string) {
    this.#directory = directory;
  }

  async listen(): Promise<unknown> {
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
    rmSync(socketIn(this.#directory), { force: true });
    return withSocketPath(this.#directory, (path) => once(this.#server.listen(path), "listening"));
  }

  offer(env: Environment, handlers: readonly string[]): WarmOffer {
    const id = randomUUID();
    const notes = new Set<string>();
    this.#tickets.set(id, { handlers, notes });
    return {
      env: withPreload(env, `${id}:${this.#directory}`),
      withdraw: () => {
        this.#tickets.delete(id);
        return joinNotes(...[...notes].slice(0, MAX_NOTES));
      },
    };
  }

  async close(): Promise<void> {
    this.#server.close();
    const retired = this.#pool.idle.map((worker) => this.#pool.retire(worker));
    await Promise.all([...retired, ...this.#pool.workers.map((worker) => worker.stop())]);
  }

  async #serve(asking: ToolProcess, connection: ToolConnection): Promise<void> {
    const ticket = this.#tickets.get(asking.ticket);
    const decision = ticket && decide(asking, ticket.handlers);
    if (!decision) return;
    const ranCold = (because: string): void => void ticket.notes.add(`${decision.name} ran cold: ${because}.`);
    if ("cold" in decision) return ranCold(decision.cold);
    if (this.#pool.exhausted) return ranCold(`all ${MAX_WORKERS} workers were busy`);

    const { worker, newBecause } = await this.#pool.take(decision.plan, decision.invocation);
    clearTimeout(this.#idleTimers.get(worker));
    if (!newBecause) ticket.notes.add("Served by a warm worker.");
    try {
      await connection.serve(worker, decision.invocation);
      if (newBecause) ranCold(worker.retiredBecause ?? `${newBecause}. The next run is warm`);
    } finally {
      this.#release(worker);
    }
  }

  #release(worker: WorkerProcess): void {
    // What a command has left running belongs to no job, so it ends with its worker.
    const retire = (): void => void Promise.all([worker.stop(), this.#pool.retire(worker)]);
    this.#pool.release(worker);
    if (worker.retiredBecause) retire();
    else this.#idleTimers.set(worker, setTimeout(() => this.#pool.idle.includes(worker) && retire(), IDLE_MS).unref());
  }
}
