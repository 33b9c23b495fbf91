import { type Child, type ChildListener, type Exit, LaunchError } from "../../process/backend.js";
import { messageOf } from "../../protocol/errors.js";
import type { Invocation } from "../execution.js";
import type { WorkerProcess } from "../pool/worker-process.js";
import { CommandTree, type Session } from "./command-tree.js";

/** As for any other error of Hawser's own. */
const WORKER_FAILED: Exit = { code: 125 };

interface Loan {
  worker: WorkerProcess;
  sessionOf(pid: number): Session;
  /** Called when the job is done with the worker. */
  giveBack(): void;
}

/** Starts a command on a worker, in the shape of a job's process. */
export function launchOnWorker(
  { worker, sessionOf, giveBack }: Loan,
  invocation: Invocation,
  listener: ChildListener,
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
    throw new LaunchError("EAGAIN", "A warm worker could not be started.");
  }

  const tree = new CommandTree(worker, sessionOf(pid));
  void outcome.then(async (exit) => {
    await tree.commandEnded();
    giveBack();
    listener.exit(exit);
    listener.close?.();
  });
  return {
    pid,
    tree,
    get stdinWritable() {
      return command.input !== undefined;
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
