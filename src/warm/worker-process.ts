import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import type { Exit, StreamName } from "../process/backend.js";
import { HawserError, toHawserError } from "../protocol/errors.js";
import { encodeFrame, FrameReader } from "../protocol/frames.js";
import { packageFile } from "../protocol/package.js";
import { exitOf, type Invocation, type OutputListener, terminateGroup } from "./execution.js";
import { type Dependency, hasChanged } from "./fingerprint.js";
import { type Answer, FRAMES_FD, PER_COMMAND_VARIABLES, parseReport, type Report, type Request } from "./messages.js";
import type { WorkerLimits } from "./options.js";
import { makePipes } from "./pipes.js";
import type { WorkerPlan } from "./plan.js";
import { startWatchdog } from "./watchdog.js";
import { WorkerCommand } from "./worker-command.js";

/** Commands with the same key can share a worker. */
export function workerKey(plan: WorkerPlan, { env, streams }: Invocation): string {
  const names = Object.keys(env).filter((name) => !PER_COMMAND_VARIABLES.includes(name));
  return JSON.stringify([plan, streams, names.sort().map((name) => [name, env[name]])]);
}

/** The owner's side of one worker. The process starts with the first command. */
export class WorkerProcess {
  readonly key: string;
  readonly #plan: WorkerPlan;
  readonly #limits: WorkerLimits;
  readonly #pipes = makePipes();
  readonly #dependencies: Dependency[] = [];
  /** What the handler printed as it loaded, which a fresh process would print for every command. */
  readonly #loadOutput: [Buffer, StreamName][] = [];
  #child: ChildProcess | undefined;
  #frames: Socket | undefined;
  #gone: Promise<unknown> = Promise.resolve();
  #alive = false;
  #stopped: Promise<void> | undefined;
  #command: WorkerCommand | undefined;
  #loading: NodeJS.Timeout | undefined;
  #exiting = false;
  #failure: HawserError | undefined;
  #served = 0;
  #spent = false;
  #knownDirectory: string | undefined;

  constructor(key: string, plan: WorkerPlan, limits: WorkerLimits) {
    this.key = key;
    this.#plan = plan;
    this.#limits = limits;
  }

  get pid(): number | undefined {
    return this.#alive ? this.#child?.pid : undefined;
  }

  get busy(): boolean {
    return this.#command !== undefined;
  }

  /** It will serve no further command. */
  get spent(): boolean {
    return this.#spent || !this.#alive;
  }

  /** Whether it would answer a command in this directory as a fresh process would. */
  isCurrent(cwd: string): boolean {
    if (this.spent || (this.#knownDirectory ?? cwd) !== cwd) return false;
    this.#spent = !existsSync(this.#pipes) || this.#dependencies.some(hasChanged);
    return !this.#spent;
  }

  /** Starts a command. The listener is never called before this returns. */
  run(invocation: Invocation, output: OutputListener): WorkerCommand {
    const command = new WorkerCommand(this, this.#pipes, this.#plan.script, invocation, (chunk, stream) => {
      if (this.#loading) this.#loadOutput.push([Buffer.from(chunk), stream]);
      output(chunk, stream);
    });
    this.#command = command;
    if (this.#child) {
      this.#keepOwnerAlive(true);
      queueMicrotask(() => {
        for (const [chunk, stream] of this.#loadOutput) output(chunk, stream);
      });
      this.#send(command.request);
    } else {
      this.#start(invocation, command);
    }
    return command;
  }

  /** Makes the current command its last. */
  spend(): void {
    this.#spent = true;
  }

  /** Ends it and all that it started, and resolves once it is gone. */
  stop(graceMs?: number): Promise<void> {
    this.#keepOwnerAlive(true);
    this.#spent = true;
    if (this.pid !== undefined) this.#stopped ??= terminateGroup(this.pid, this.#gone, graceMs);
    return this.#stopped ?? Promise.resolve();
  }

  /** Ends an idle worker unnoticed: no fresh process would have seen a signal, or lost the children that it left. */
  async retire(): Promise<void> {
    this.#keepOwnerAlive(true);
    this.#spent = true;
    if (this.pid !== undefined) this.#child?.kill("SIGKILL");
    await this.#gone;
  }

  #start({ env }: Invocation, command: WorkerCommand): void {
    let child: ChildProcess;
    try {
      child = spawn(this.#plan.node, [packageFile("dist/warm/worker/main.js")], {
        cwd: command.request.context.cwd,
        env,
        stdio: ["ignore", ...command.writers, "pipe"],
        detached: true,
      });
    } catch (error) {
      this.#failure = toHawserError(error);
      this.#ended({ code: 1 });
      return;
    }
    this.#child = child;
    child.on("error", (error) => this.#fail(this.#startError(`could not start: ${error.message}`)));
    const callOff = child.pid === undefined ? undefined : startWatchdog(child.pid, this.#pipes);
    this.#alive = child.pid !== undefined;
    this.#gone = new Promise<void>((resolve) => {
      child.once("close", (code, signal) => {
        callOff?.();
        this.#ended(exitOf(code, signal));
        resolve();
      });
    });
    this.#frames = child.stdio?.[FRAMES_FD] as Socket | undefined;
    this.#listen();
    const { startTimeoutMs } = this.#limits;
    this.#loading = setTimeout(() => {
      command.drain();
      this.#fail(this.#startError(`was not ready within ${startTimeoutMs} ms`));
    }, startTimeoutMs);
    this.#send({ type: "load", module: this.#plan.module, context: command.request.context });
  }

  #listen(): void {
    const reader = new FrameReader();
    // A broken channel means that the worker has died, which `close` reports with its cause.
    this.#frames?.on("error", () => {});
    this.#frames?.on("data", (chunk) => {
      try {
        if (!this.#failure) for (const frame of reader.push(chunk)) this.#receive(parseReport(frame));
      } catch (error) {
        this.#fail(toHawserError(error));
      }
    });
  }

  #receive(report: Report): void {
    const command = this.#command;
    if (!command) throw new HawserError("protocol_error", "The warm worker spoke out of turn.");
    switch (report.type) {
      case "ready":
        command.drain();
        clearTimeout(this.#loading);
        this.#loading = undefined;
        this.#send(command.request);
        break;
      case "unusable":
        command.drain();
        throw this.#startError(report.reason);
      case "started":
        command.input?.opened();
        break;
      case "exiting":
        this.#exiting = true;
        break;
      case "answer":
        this.#answered(command, report);
    }
  }

  #answered(command: WorkerCommand, answer: Answer): void {
    const { commandLimit, residentLimitBytes } = this.#limits;
    for (const dependency of answer.dependencies) this.#dependencies.push(dependency);
    if (answer.knowsDirectory) this.#knownDirectory = command.request.context.cwd;
    this.#served += 1;
    this.#command = undefined;
    const released = command.finish({ code: answer.exitCode });
    this.#spent ||=
      !released || !answer.reusable || this.#served >= commandLimit || answer.residentBytes > residentLimitBytes;
    if (!this.#stopped) this.#keepOwnerAlive(false);
  }

  #ended(exit: Exit): void {
    this.#alive = false;
    clearTimeout(this.#loading);
    const command = this.#command;
    this.#command = undefined;
    command?.drain();
    command?.finish(this.#failure ?? (this.#exiting || exit.signal !== undefined ? exit : this.#deathError(exit.code)));
    rmSync(this.#pipes, { recursive: true, force: true });
  }

  #fail(error: HawserError): void {
    this.#failure ??= error;
    void this.stop();
  }

  #deathError(code: number): HawserError {
    if (this.#loading) return this.#startError(`was never ready: its worker exited with code ${code}`);
    return new HawserError("worker_failed", `The warm worker died with exit code ${code}, before it had answered.`);
  }

  #startError(problem: string): HawserError {
    const printed = this.#loadOutput.filter(([, stream]) => stream === "stderr").map(([chunk]) => chunk);
    const stderr = Buffer.concat(printed).subarray(-4096).toString().trim();
    const message = `The warm handler ${this.#plan.script} ${problem}.${stderr && ` The worker's stderr:\n${stderr}`}`;
    return new HawserError("worker_failed", message, { details: { stderr } });
  }

  #send(request: Request): void {
    this.#frames?.write(encodeFrame(request));
  }

  #keepOwnerAlive(keep: boolean): void {
    for (const handle of [this.#child, this.#frames]) handle?.[keep ? "ref" : "unref"]();
  }
}
