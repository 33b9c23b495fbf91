import { type Child, type ChildListener, type Exit, LaunchError } from "../process/backend.js";
import { type Relations, Tree } from "../process/tree.js";
import { messageOf } from "../protocol/errors.js";
import { type Invocation, signalGroup } from "./execution.js";
import type { WorkerProcess } from "./worker-process.js";

/** As for any other error of Hawser's own. */
const WORKER_FAILED: Exit = { code: 125 };

/** Starts a command on a worker, in the shape of a job's process. `released` is called when the worker is free. */
export function launchOnWorker(
  worker: WorkerProcess,
  invocation: Invocation,
  listener: ChildListener,
  released: () => void,
): Child {
  let closed = false;
  const output: ChildListener["output"] = (chunk, stream) => {
    if (!closed) listener.output(chunk, stream);
  };
  const command = worker.run(invocation, output);
  const outcome = command.outcome.catch((error) => {
    output(Buffer.from(`${messageOf(error)}\n`), invocation.streams === "merged" ? "stdout" : "stderr");
    return WORKER_FAILED;
  });
  const { pid } = worker;
  if (pid === undefined) {
    closed = true;
    void outcome.then(released);
    throw new LaunchError("EAGAIN", "A warm worker could not be started.");
  }

  const tree = new CommandTree(pid, worker, command.request.context.argv.join(" "), outcome);
  void outcome.then((exit) => {
    released();
    listener.exit(exit);
    listener.close?.();
  });
  return {
    pid,
    tree,
    get stdinWritable() {
      return command.input?.writable ?? false;
    },
    write: async (data) => (await command.input?.write(data)) ?? false,
    endInput: () => command.input?.end(),
    resize() {},
    inputWait: () => "no",
    terminalMode: () => undefined,
    drain: () => command.drain(),
    pause: () => command.pause(),
    resume: () => command.resume(),
    close() {
      closed = true;
      command.input?.close();
      command.resume();
    },
  };
}

/** The worker's process group, which is the job's only for as long as its command runs. */
class CommandTree extends Tree<Relations> {
  readonly #worker: WorkerProcess;
  readonly #title: string;
  readonly #ended: Promise<unknown>;
  #running = true;
  #signalled = false;

  constructor(pid: number, worker: WorkerProcess, title: string, outcome: Promise<unknown>) {
    // A worker is older than its job, so it carries no mark.
    super(Number.NaN, pid);
    this.#worker = worker;
    this.#title = title;
    this.#ended = outcome.then(() => {
      this.#running = false;
      this.leaderReaped();
      if (this.#signalled) signalGroup(pid, "SIGKILL");
    });
  }

  override signal(signal: NodeJS.Signals): void {
    this.#interrupt();
    super.signal(signal);
  }

  override terminate(graceMs?: number): ReturnType<Tree<Relations>["terminate"]> {
    this.#interrupt();
    return super.terminate(graceMs);
  }

  protected scan(): Relations[] {
    const pid = this.leader;
    return this.#running ? [{ pid, ppid: process.pid, pgid: pid, sid: pid, started: 0 }] : [];
  }

  protected commandsOf(): string[] {
    return [this.#title];
  }

  /** The one member leads the group, so it has been reached already, or is gone. */
  protected send(): boolean {
    return true;
  }

  protected watch(_: Relations, changed: () => void): () => void {
    void this.#ended.then(changed);
    return () => {};
  }

  #interrupt(): void {
    if (!this.#running) return;
    this.#signalled = true;
    this.#worker.spend();
  }
}
