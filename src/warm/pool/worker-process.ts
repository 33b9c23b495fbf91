import { existsSync, rmSync } from "node:fs";
import type { ChildListener, Exit, StreamName } from "../../process/backend.js";
import { HawserError } from "../../protocol/errors.js";
import { KIB } from "../../protocol/limits.js";
import type { Invocation } from "../invocation.js";
import type { Answer, Report } from "../messages.js";
import type { WorkerLimits } from "../options.js";
import type { WorkerPlan } from "../plan.js";
import { type Aspects, Fitness } from "./fitness.js";
import { makePipes } from "./pipes.js";
import { couldNotStart, WorkerChild } from "./worker-child.js";
import { WorkerCommand } from "./worker-command.js";

const SHOWN_STDERR_BYTES = 4 * KIB;

/** The owner's side of one worker. The process starts with the first command. */
export class WorkerProcess {
  readonly #plan: WorkerPlan;
  readonly #startTimeoutMs: number;
  readonly #fitness: Fitness;
  /** What the handler printed as it loaded, which a fresh process would print for every command. */
  readonly #loadOutput: [Buffer, StreamName][] = [];
  #pipes = "";
  #child: WorkerChild | undefined;
  #command: WorkerCommand | undefined;
  /** The deadline, for as long as the handler is loading. */
  #loading: NodeJS.Timeout | undefined;
  #exiting = false;
  #failure: HawserError | undefined;

  constructor(plan: WorkerPlan, limits: WorkerLimits) {
    this.#plan = plan;
    this.#startTimeoutMs = limits.startTimeoutMs;
    this.#fitness = new Fitness(limits);
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Why it will serve no further command. */
  get retiredBecause(): string | undefined {
    return this.#fitness.retiredBecause ?? (this.pid === undefined ? "its worker has ended" : undefined);
  }

  /** Whether its code has remembered nothing that sets this command apart from those before. */
  suits(command: Aspects): boolean {
    return this.#fitness.suits(command);
  }

  /** Whether the files that it has read are as they were. */
  async isCurrent(cwd: string): Promise<boolean> {
    // Something that tidies the temporary directory may have taken them.
    if (!existsSync(this.#pipes)) this.#markRetired("its worker has ended");
    await this.#fitness.checkFiles(cwd);
    return !this.retiredBecause;
  }

  /** Starts a command. The listener is never called before this returns. */
  run(invocation: Invocation, output: ChildListener["output"]): WorkerCommand {
    this.#pipes ||= makePipes();
    const command = new WorkerCommand(this, this.#pipes, this.#plan, invocation, (chunk, stream) => {
      if (this.#loading) this.#loadOutput.push([Buffer.from(chunk), stream]);
      output(chunk, stream);
    });
    this.#command = command;
    if (this.#child) {
      this.#child.keepOwnerAlive(true);
      queueMicrotask(() => {
        for (const [chunk, stream] of this.#loadOutput) output(chunk, stream);
      });
      this.#child.send(command.request);
    } else {
      this.#start(invocation, command);
    }
    return command;
  }

  inputEnded(): void {
    this.#child?.send({ type: "input-ended" });
  }

  /** Ends it and all that it started, and resolves once it is gone. */
  async stop(): Promise<void> {
    this.#markRetired("its worker was stopped");
    await this.#child?.terminate();
  }

  /** Ends an idle worker unnoticed: no fresh process would have seen a signal, or lost the children that it left. */
  async retire(): Promise<void> {
    this.#markRetired("its worker was stopped");
    await this.#child?.kill();
  }

  #markRetired(because: string): void {
    this.#fitness.retiredBecause ??= because;
  }

  #start({ cwd, env }: Invocation, command: WorkerCommand): void {
    try {
      this.#child = new WorkerChild(
        {
          node: this.#plan.node,
          cwd,
          env: { ...env, ...this.#plan.env },
          writers: command.writers,
          pipes: this.#pipes,
        },
        {
          report: (report) => this.#receive(report),
          failure: (error) => this.#fail(error),
          exit: (exit) => this.#ended(exit),
        },
      );
    } catch (error) {
      this.#fail(couldNotStart(error));
      this.#ended({ code: 1 });
      return;
    }
    this.#loading = setTimeout(
      () => this.#fail(this.#loadError(`was not ready within ${this.#startTimeoutMs} ms`)),
      this.#startTimeoutMs,
    );
    this.#child.send({ type: "load", module: this.#plan.module, context: command.request.context });
  }

  #receive(report: Report): void {
    const command = this.#command;
    if (this.#failure) return;
    if (!command) throw new HawserError("protocol_error", "The warm worker spoke out of turn.");
    switch (report.type) {
      case "ready":
        command.drain();
        clearTimeout(this.#loading);
        this.#loading = undefined;
        this.#child?.send(command.request);
        break;
      case "unusable":
        throw this.#loadError(report.reason);
      case "started":
        command.input?.opened();
        break;
      case "reading":
        command.onReading?.();
        break;
      case "exiting":
        this.#exiting = true;
        break;
      case "answer":
        this.#answered(command, report);
    }
  }

  #answered(command: WorkerCommand, answer: Answer): void {
    this.#command = undefined;
    // What the handler printed as it loaded is repeated on the streams that it went to then.
    if (this.#loadOutput.length > 0) answer.bound.push("streams");
    this.#fitness.record(answer, command.aspects);
    const pipesAreFree = command.finish({ code: answer.exitCode });
    if (!pipesAreFree) this.#markRetired("it leaves a process running");
    this.#child?.keepOwnerAlive(false);
  }

  #ended(exit: Exit): void {
    clearTimeout(this.#loading);
    const outcome = this.#exiting || exit.signal !== undefined ? exit : this.#deathError(exit.code);
    this.#command?.finish(this.#failure ?? outcome);
    this.#command = undefined;
    rmSync(this.#pipes, { recursive: true, force: true });
  }

  #fail(error: HawserError): void {
    this.#failure ??= error;
    void this.stop();
  }

  #deathError(code: number): HawserError {
    if (this.#loading) return this.#loadError(`was never ready: its worker exited with code ${code}`);
    return new HawserError("worker_failed", `The warm worker died with exit code ${code}, before it had answered.`);
  }

  #loadError(problem: string): HawserError {
    this.#command?.drain();
    const printed = this.#loadOutput.filter(([, stream]) => stream === "stderr").map(([chunk]) => chunk);
    const stderr = Buffer.concat(printed).subarray(-SHOWN_STDERR_BYTES).toString().trim();
    const message = `The warm handler ${this.#plan.script} ${problem}.${stderr && ` The worker's stderr:\n${stderr}`}`;
    return new HawserError("worker_failed", message, { details: { stderr } });
  }
}
