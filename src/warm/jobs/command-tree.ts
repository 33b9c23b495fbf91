import type { Backend, ProcessInfo, ProcessTree } from "../../process/backend.js";
import type { WorkerProcess } from "../pool/worker-process.js";

export type Session = ReturnType<Backend["findTree"]>;

/** A warm job's processes: the worker and its session while the command runs, and then what the command has left. */
export class CommandTree implements ProcessTree {
  readonly #worker: WorkerProcess;
  /** Dropped when the worker goes on to serve other jobs. */
  #session: Session | undefined;

  constructor(worker: WorkerProcess, session: Session) {
    this.#worker = worker;
    this.#session = session;
  }

  members(): ProcessInfo[] {
    return this.#session?.members() ?? [];
  }

  isWindingDown(): boolean {
    return this.#session?.isWindingDown() ?? false;
  }

  signal(signal: NodeJS.Signals): void {
    this.#disturbed()?.signal(signal);
  }

  async terminate(graceMs?: number): Promise<ProcessInfo[]> {
    return (await this.#disturbed()?.terminate(graceMs)) ?? [];
  }

  async emptied(): Promise<void> {
    await this.#session?.emptied();
  }

  /** A worker whose command has left processes behind is retired, so that they are this job's alone. */
  async commandEnded(): Promise<void> {
    const hasLeftovers = this.members().some(({ pid }) => pid !== this.#worker.pid);
    if (hasLeftovers) await this.#worker.retire();
    this.#session?.leaderReaped();
    if (!hasLeftovers) this.#session = undefined;
  }

  /** A worker that has had a signal serves no other job. */
  #disturbed(): Session | undefined {
    if (this.#session) this.#worker.spend("it was signalled");
    return this.#session;
  }
}
