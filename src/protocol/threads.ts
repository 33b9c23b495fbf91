// Work that cannot be paused runs on a thread, where it holds up no other call and can be ended at any point.
import { parentPort, Worker } from "node:worker_threads";
import { HawserError, messageOf } from "./errors.js";
import { packageFile } from "./package.js";

const MOST_THREADS = 4;
/** A thread is slow to start and takes much memory, so one stays this long for the next task. */
const LINGER_MS = 3000;

/** Runs tasks on the threads of one module, which calls `serveTasks`. */
export class Threads<Task, Result> {
  readonly #file: string;
  readonly #name: string;
  readonly #queue = new Set<() => void>();
  #busy = 0;
  #idle: { worker: Worker; timer: NodeJS.Timeout } | undefined;

  /** `file` is in the package, and `name` is what errors call a task. */
  constructor(file: string, name: string) {
    this.#file = packageFile(file);
    this.#name = name;
  }

  /** The buffers in `transfer` are moved to the thread, and can no longer be used here. */
  run(task: Task, signal?: AbortSignal, transfer: ArrayBuffer[] = []): Promise<Result> {
    return new Promise((resolve, reject) => {
      let worker: Worker | undefined;
      const settle = (isReusable: boolean): void => {
        signal?.removeEventListener("abort", abort);
        if (this.#queue.delete(start)) return;
        if (worker) this.#release(worker.off("message", succeed).off("error", fail), isReusable);
        this.#busy--;
        this.#startNext();
      };
      const succeed = (result: Result): void => {
        settle(true);
        resolve(result);
      };
      const fail = (cause: unknown): void => {
        settle(false);
        reject(new HawserError("internal", `The ${this.#name} failed: ${messageOf(cause)}`, { cause }));
      };
      const abort = (): void => {
        settle(false);
        reject(new HawserError("cancelled", `The ${this.#name} was cancelled.`));
      };
      const start = (): void => {
        this.#busy++;
        try {
          worker = this.#take().on("message", succeed).on("error", fail);
          worker.postMessage(task, transfer);
        } catch (error) {
          fail(error);
        }
      };
      this.#queue.add(start);
      if (signal?.aborted) return abort();
      signal?.addEventListener("abort", abort);
      this.#startNext();
    });
  }

  #startNext(): void {
    const [start] = this.#queue;
    if (!start || this.#busy >= MOST_THREADS) return;
    this.#queue.delete(start);
    start();
  }

  #take(): Worker {
    const idle = this.#idle;
    this.#idle = undefined;
    // The error of a thread that nobody waits for any more must not be thrown here.
    if (!idle) return new Worker(this.#file, { execArgv: [], env: {} }).on("error", () => {});
    clearTimeout(idle.timer);
    idle.worker.ref();
    return idle.worker;
  }

  #release(worker: Worker, isReusable: boolean): void {
    if (!isReusable || this.#idle) return void worker.terminate();
    worker.unref();
    this.#idle = { worker, timer: setTimeout(() => void this.#take().terminate(), LINGER_MS).unref() };
  }
}

/** For the module of a thread. What `perform` throws ends the thread, and fails that one task. */
export function serveTasks<Task>(perform: (task: Task) => unknown): void {
  parentPort?.on("message", (task: Task) => parentPort?.postMessage(perform(task)));
}
