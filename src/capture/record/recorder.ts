// A program on the engine, with what only a capture adds: frames with their times, screens, samples of the process
// tree, and the scenario's steps.
import { Execution, type ExecutionOptions } from "../../engine/execution.js";
import { observed, type Stop } from "../../engine/outcome.js";
import type { Exit, StreamName } from "../../process/backend.js";
import { until } from "../../process/backoff.js";
import { messageOf } from "../../protocol/errors.js";
import { MIB } from "../../protocol/limits.js";
import type { CapturedExit, CleanupReport, Observation } from "../format.js";
import type { Scenario } from "../scenario.js";
import { Display } from "./display.js";
import { Journal } from "./journal.js";
import type { Admitted } from "./launch.js";
import { OutputRecorder } from "./output.js";
import { ProcessSampler } from "./sampler.js";
import type { Secrets } from "./secrets.js";
import { StepRunner } from "./steps.js";

export type Ending = { kind: "exit" | "timeout" | "idle-timeout" } | { kind: "failure"; error: unknown };

/** The engine's log serves only the steps that wait for text. */
const LOG = { limitBytes: 4 * MIB };
const CAPTURE_ENDED: Stop = { reason: "manual-cancel", detail: "The capture ended." };

export class Recorder {
  readonly journal = new Journal();
  readonly output: OutputRecorder;
  readonly display: Display | undefined;
  readonly sampler: ProcessSampler;
  readonly steps: StepRunner;
  /** The first reason to stop. */
  readonly ending: Promise<Ending>;
  exit: CapturedExit | undefined;
  durationMs = 0;
  terminalMode: Observation["terminalMode"] = null;
  readonly #execution: Execution;
  #reason: Ending | undefined;
  #announce = (_: Ending): void => {};
  #isSealed = false;

  constructor(
    scenario: Scenario,
    admitted: Admitted,
    secrets: Secrets,
    options: Pick<ExecutionOptions, "backend" | "finalize">,
  ) {
    const { journal } = this;
    const { plan, pidNamespace } = admitted;
    const fail = (error: unknown): void => this.end({ kind: "failure", error });
    this.ending = new Promise((resolve) => {
      this.#announce = resolve;
    });
    // Steps and timeouts count from the program's own start.
    const started = pidNamespace && until(() => this.#reason !== undefined || pidNamespace.isReady);
    const execution = new Execution(plan, {
      ...options,
      log: LOG,
      endsWithHost: "until-empty",
      clocksStart: started,
      observer: {
        stopping: ({ reason, idle }) => reason === "timeout" && this.end({ kind: idle ? "idle-timeout" : "timeout" }),
        terminalLeft: (mode) => {
          this.terminalMode = mode ?? null;
        },
        exited: (exit) => this.#sawExit(exit),
      },
    });
    const { emulator } = execution.output;
    this.#execution = execution;
    this.output = new OutputRecorder(journal, secrets.streams, scenario.limits.outputBytes);
    this.display = emulator && new Display(emulator, journal, secrets.redactor);
    this.sampler = new ProcessSampler(execution.child, admitted, journal, fail);
    const beforeStep = (): unknown => this.sampler.sample();
    this.steps = new StepRunner(scenario.steps, {
      execution,
      journal,
      secrets,
      display: this.display,
      beforeStep,
      fail,
    });
    execution.sinks.add((chunk, stream) => this.#sawOutput(chunk, stream));
    if (started) void started.then(() => this.#reason ?? this.steps.start());
    else this.steps.start();
  }

  /** Cancels the pending steps. Only the first reason counts. */
  end(reason: Ending): void {
    if (this.#reason) return;
    this.#reason = reason;
    this.steps.cancel();
    this.journal.note({ kind: "cleanup", stage: "steps" });
    this.#announce(reason);
  }

  /** Recording and sampling go on meanwhile. It can be tried again. */
  async stopTree(): Promise<CleanupReport> {
    try {
      const survivors = await this.#execution.stopAndWait(CAPTURE_ENDED);
      if (survivors.length > 0) {
        const pids = survivors.map(({ pid }) => pid).join(", ");
        return { status: "failed", reason: `these processes would not end: ${pids}` };
      }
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
      this.#execution.child.drain();
      this.output.end();
      this.display?.takeScreen(this.#reason?.kind === "exit" ? "yes" : "no");
    } finally {
      this.#isSealed = true;
      this.sampler.stop();
      this.durationMs = this.journal.note({ kind: "cleanup", stage: "renderer" });
    }
  }

  closeTerminal(): CleanupReport {
    this.#execution.child.close();
    this.display?.emulator.dispose();
    return this.display
      ? { status: "cleaned", reason: "the terminal was closed" }
      : { status: "not_required", reason: "there was no terminal" };
  }

  #sawOutput(chunk: Buffer, stream: StreamName): void {
    if (this.#isSealed) return;
    try {
      this.output.write(chunk, stream);
      this.steps.sawOutput(chunk);
    } catch (error) {
      this.end({ kind: "failure", error });
    }
  }

  #sawExit(exit: Exit): void {
    if (this.#isSealed) return;
    const { exitCode: code, ...signalled } = observed(exit);
    const cause = this.#reason?.kind === "failure" ? "stopped" : this.#reason?.kind;
    this.exit = { reason: cause ?? (signalled.signal ? "signal" : "exit"), code, ...signalled };
    this.journal.note({ kind: "exit" });
    this.end({ kind: "exit" });
  }
}
