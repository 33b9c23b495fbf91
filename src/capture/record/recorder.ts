import type { Backend, Child, Exit, StreamName } from "../../process/backend.js";
import { until } from "../../process/backoff.js";
import { messageOf } from "../../protocol/errors.js";
import type { CapturedExit, CleanupReport, Observation } from "../format.js";
import type { Scenario } from "../scenario.js";
import { Display } from "./display.js";
import { Journal } from "./journal.js";
import type { Admitted } from "./launch.js";
import { OutputRecorder } from "./output.js";
import { ProcessSampler } from "./sampler.js";
import type { Secrets } from "./secrets.js";
import { StepRunner } from "./steps.js";

type Timeout = "timeout" | "idle-timeout";
export type Ending = { kind: "exit" } | { kind: Timeout } | { kind: "failure"; error: unknown };

/** How long the news of an exit may take, once the tree has been stopped. */
const EXIT_PATIENCE_MS = 2000;

/** A launched program, and everything that watches it until it is sealed. */
export class Recorder {
  readonly journal = new Journal();
  readonly output: OutputRecorder;
  readonly display: Display | undefined;
  readonly sampler: ProcessSampler;
  readonly steps: StepRunner;
  readonly child: Child;
  /** The first reason to stop. */
  readonly ending: Promise<Ending>;
  exit: CapturedExit | undefined;
  durationMs = 0;
  terminalMode: Observation["terminalMode"] = null;
  readonly #timers: NodeJS.Timeout[] = [];
  #reason: Ending | undefined;
  #announce = (_: Ending): void => {};
  #onExit = (): void => {};
  #isSealed = false;

  constructor(scenario: Scenario, backend: Backend, admitted: Admitted, secrets: Secrets) {
    const { journal } = this;
    const fail = (error: unknown): void => this.end({ kind: "failure", error });
    const reply = (bytes: Buffer): void => void this.child.write(bytes);
    this.ending = new Promise((resolve) => {
      this.#announce = resolve;
    });
    this.output = new OutputRecorder(journal, secrets.streams, scenario.limits.outputBytes);
    this.display = scenario.terminal
      ? new Display({ ...scenario.terminal, reply }, journal, secrets.redactor)
      : undefined;
    this.child = backend.launch(admitted.request, {
      output: (chunk, stream) => this.#sawOutput(chunk, stream),
      terminalLeft: (mode) => {
        this.terminalMode = mode ?? null;
      },
      exit: (exit) => this.#sawExit(exit),
    });
    this.sampler = new ProcessSampler(this.child, admitted, journal, fail);
    const beforeStep = (): unknown => this.sampler.sample();
    this.steps = new StepRunner(scenario.steps, {
      child: this.child,
      journal,
      secrets,
      display: this.display,
      beforeStep,
      fail,
    });

    const { pidNamespace } = admitted;
    if (pidNamespace)
      void until(() => this.#reason !== undefined || pidNamespace.isReady).then(() => this.#startClocks(scenario));
    else this.#startClocks(scenario);
  }

  /** Cancels the pending steps. Only the first reason counts. */
  end(reason: Ending): void {
    if (this.#reason) return;
    this.#reason = reason;
    for (const timer of this.#timers) clearTimeout(timer);
    this.steps.cancel();
    this.journal.note({ kind: "cleanup", stage: "steps" });
    this.#announce(reason);
  }

  /** Recording and sampling go on meanwhile. It can be tried again. */
  async stopTree(): Promise<CleanupReport> {
    try {
      const survivors = await this.child.tree.terminate();
      if (survivors.length > 0)
        return {
          status: "failed",
          reason: `these processes would not end: ${survivors.map(({ pid }) => pid).join(", ")}`,
        };
      await this.#exitSeen();
      return { status: "cleaned", reason: "no process of the run is left" };
    } catch (error) {
      return { status: "unverified", reason: `the process tree could not be checked: ${messageOf(error)}` };
    } finally {
      if (!this.#isSealed) this.journal.note({ kind: "cleanup", stage: "processTree" });
    }
  }

  /** Takes the last output and the last screen. Nothing changes the record after this. */
  seal(): void {
    try {
      this.child.drain();
      this.output.end();
      this.display?.takeScreen(this.#reason?.kind === "exit" ? "yes" : "no");
    } finally {
      this.#isSealed = true;
      this.sampler.stop();
      this.durationMs = this.journal.note({ kind: "cleanup", stage: "renderer" });
    }
  }

  closeTerminal(): CleanupReport {
    this.child.close();
    this.display?.emulator.dispose();
    return this.display
      ? { status: "cleaned", reason: "the terminal was closed" }
      : { status: "not_required", reason: "there was no terminal" };
  }

  /** Steps and timeouts count from the program's own start. */
  #startClocks({ timeoutSec, idleTimeoutSec }: Scenario): void {
    if (this.#reason) return;
    this.steps.start();
    if (timeoutSec) this.#timers.push(setTimeout(() => this.end({ kind: "timeout" }), timeoutSec * 1000));
    if (idleTimeoutSec) {
      const check = (): unknown => this.steps.quietMs >= idleTimeoutSec * 1000 && this.end({ kind: "idle-timeout" });
      this.#timers.push(setInterval(check, Math.min(50, idleTimeoutSec * 100)));
    }
  }

  #sawOutput(chunk: Buffer, stream: StreamName): void {
    if (this.#isSealed) return;
    try {
      this.output.write(chunk, stream);
      this.display?.emulator.write(chunk);
      this.steps.sawOutput(chunk);
    } catch (error) {
      this.end({ kind: "failure", error });
    }
  }

  #sawExit(exit: Exit): void {
    if (this.#isSealed) return;
    const cause = this.#reason?.kind === "failure" ? "stopped" : this.#reason?.kind;
    this.exit =
      exit.signal === undefined
        ? { reason: cause ?? "exit", code: exit.code }
        : { reason: cause ?? "signal", code: 128 + exit.signalNumber, signal: exit.signal };
    this.journal.note({ kind: "exit" });
    this.end({ kind: "exit" });
    this.#onExit();
  }

  async #exitSeen(): Promise<void> {
    if (this.exit || this.#isSealed) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, EXIT_PATIENCE_MS);
      this.#onExit = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
