import { devNull } from "node:os";
import { join } from "node:path";
import type { ChildListener, Exit, StreamName } from "../../process/backend.js";
import type { Invocation } from "../invocation.js";
import { PER_COMMAND_VARIABLES, type Request } from "../messages.js";
import type { WorkerPlan } from "../plan.js";
import { type Aspects, aspectsOf } from "./fitness.js";
import { InputPipe, OutputPipe } from "./pipes.js";

interface Worker {
  stop(): Promise<void>;
  inputEnded(): void;
}

/** One command on a worker: its pipes and its outcome. */
export class WorkerCommand {
  /** Settles after the last output. It rejects if the worker could not serve the command. */
  readonly outcome: Promise<Exit>;
  readonly request: Request & { type: "run" };
  readonly aspects: Aspects;
  readonly input: InputPipe | undefined;
  /** Descriptors for a new worker's stdout and stderr. */
  readonly writers: readonly [number, number];
  /** Called when it begins to read its input. */
  onReading: (() => void) | undefined;
  readonly #worker: Worker;
  #outputs: OutputPipe[];
  #settle: (outcome: Exit | Error) => void = () => {};

  constructor(
    worker: Worker,
    pipes: string,
    plan: WorkerPlan,
    invocation: Invocation,
    output: ChildListener["output"],
  ) {
    const { args, cwd, env, umask, stdin, streams } = invocation;
    this.aspects = aspectsOf(plan, invocation);
    this.#worker = worker;
    this.outcome = new Promise((resolve, reject) => {
      this.#settle = (outcome) => (outcome instanceof Error ? reject(outcome) : resolve(outcome));
    });

    const open = (stream: StreamName) => new OutputPipe(join(pipes, stream), (chunk) => output(chunk, stream));
    const stdout = open("stdout");
    const stderr = streams === "merged" ? stdout : open("stderr");
    this.#outputs = [...new Set([stdout, stderr])];
    this.writers = [stdout.writer, stderr.writer];
    this.input = stdin === "open" ? new InputPipe(join(pipes, "stdin"), () => worker.inputEnded()) : undefined;

    const variables = Object.fromEntries(Object.entries(env).filter(([name]) => PER_COMMAND_VARIABLES.includes(name)));
    this.request = {
      type: "run",
      context: { argv: [plan.script, ...args], cwd, umask, variables },
      stdio: [
        this.input ? join(pipes, "stdin") : devNull,
        join(pipes, "stdout"),
        join(pipes, streams === "merged" ? "stdout" : "stderr"),
      ],
    };
  }

  stop(): Promise<void> {
    return this.#worker.stop();
  }

  drain(): void {
    for (const pipe of this.#outputs) pipe.drain();
  }

  pause(): void {
    for (const pipe of this.#outputs) pipe.pause();
  }

  resume(): void {
    for (const pipe of this.#outputs) pipe.resume();
  }

  /** Delivers the last output and settles. False if a process that the command left behind still holds a pipe. */
  finish(outcome: Exit | Error): boolean {
    const outputs = this.#outputs;
    this.#outputs = [];
    this.input?.close();
    const released = outputs.map((pipe) => pipe.close()).every(Boolean);
    this.#settle(outcome);
    return released;
  }
}
