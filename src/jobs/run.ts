import type { Child, ChildListener, Exit, ProcessInfo, StreamName } from "../process/backend.js";
import { PromptProbe } from "../process/prompt.js";
import type { JobOutput } from "./job-output.js";
import type { Stop } from "./outcome.js";

export interface RunPlan {
  launch(listener: ChildListener): Child;
  /** Called once the program is on its way, so that the two overlap. */
  openOutput(child: Child): JobOutput;
  timeoutSec?: number;
  idleTimeoutSec?: number;
  onOutput(): void;
}

export type Prompt = ReturnType<PromptProbe["check"]>;

type Sink = (chunk: Buffer, stream: StreamName) => void;

/** Signals that ask a program to stop. An exit soon after one is taken as its effect, whatever the code. */
const STOP_SIGNALS = ["SIGTERM", "SIGINT", "SIGQUIT", "SIGKILL"];
const STOP_SIGNAL_EFFECT_MS = 5000;

/** The live side of a job: its process, its time limits, and what Hawser has done to it. */
export class Run {
  readonly child: Child;
  readonly output: JobOutput;
  readonly prompts: PromptProbe;
  /** The first process is gone. If Hawser was ending the tree, that is done too. */
  readonly ended: Promise<{ exit: Exit; stop?: Stop }>;
  readonly outputClosed: Promise<void>;
  /** Takers of the exact bytes. */
  readonly sinks = new Set<Sink>();
  /** Counts output and input, so that one prompt can be told from the next. */
  activity = 0;
  #lastActivityAt = performance.now();
  #exited = false;
  #stop: Stop | undefined;
  #stopping: Promise<ProcessInfo[]> | undefined;
  #holds = 0;
  readonly #signalledAt = new Map<string, number>();
  readonly #lifetime: NodeJS.Timeout | undefined;
  readonly #idleness: NodeJS.Timeout | undefined;

  constructor(plan: RunPlan) {
    let onExit: (exit: Exit) => void;
    let onClose: () => void;
    this.ended = new Promise<Exit>((resolve) => (onExit = resolve)).then((exit) => this.#afterExit(exit));
    this.outputClosed = new Promise((resolve) => (onClose = resolve));
    this.child = plan.launch({
      output: (chunk, stream) => {
        this.noteActivity();
        this.output.append(chunk, stream);
        for (const sink of this.sinks) sink(chunk, stream);
        plan.onOutput();
      },
      exit: (exit) => {
        this.#exited = true;
        onExit(exit);
      },
      close: () => onClose(),
    });
    this.output = plan.openOutput(this.child);
    this.prompts = new PromptProbe(this.child, {
      quietMs: () => this.quietMs,
      looksLikePrompt: () => this.output.log.endsMidLine || this.output.emulator?.alternate === true,
    });
    this.#lifetime = this.#limit(plan.timeoutSec, `It timed out after ${plan.timeoutSec} s and was killed.`);
    this.#idleness = this.#limit(
      plan.idleTimeoutSec,
      `It timed out, silent for ${plan.idleTimeoutSec} s, and was killed.`,
    );
  }

  get takesInput(): boolean {
    return !this.#exited && this.child.stdinWritable;
  }

  /** The time since the latest output or input. */
  get quietMs(): number {
    return performance.now() - this.#lastActivityAt;
  }

  prompt(): Prompt {
    return this.takesInput ? this.prompts.check() : "no";
  }

  noteActivity(): void {
    this.activity++;
    this.#lastActivityAt = performance.now();
    if (!this.#exited) this.#idleness?.refresh();
  }

  /** Ends the whole tree. The first reason stands. Resolves with the processes that would not end. */
  stop(stop: Stop): Promise<ProcessInfo[]> {
    if (!this.#exited) this.#stop ??= stop;
    this.#stopping ??= this.child.tree.terminate().finally(() => {
      this.#stopping = undefined;
    });
    return this.#stopping;
  }

  signal(signal: NodeJS.Signals): void {
    if (!this.#exited) this.#signalledAt.set(signal, performance.now());
    this.child.tree.signal(signal);
  }

  /** Makes the program wait for a slow taker of its output, until the returned function is called. */
  holdOutput(): () => void {
    if (this.#holds++ === 0) this.child.pause();
    return () => {
      if (--this.#holds === 0) this.child.resume();
    };
  }

  #limit(seconds: number | undefined, detail: string): NodeJS.Timeout | undefined {
    return seconds ? setTimeout(() => this.stop({ reason: "timeout", detail }), seconds * 1000) : undefined;
  }

  async #afterExit(exit: Exit): Promise<{ exit: Exit; stop?: Stop }> {
    clearTimeout(this.#lifetime);
    clearTimeout(this.#idleness);
    const stop = this.#stop ?? this.#stopBySignal(exit);
    if (this.#stopping) {
      await this.#stopping;
      this.child.drain();
    }
    this.output.settle();
    return { exit, stop };
  }

  #stopBySignal(exit: Exit): Stop | undefined {
    for (const [signal, at] of this.#signalledAt) {
      const obeyed = STOP_SIGNALS.includes(signal) && performance.now() - at < STOP_SIGNAL_EFFECT_MS;
      if (obeyed || signal === exit.signal) return { reason: "manual-cancel", detail: `It was killed with ${signal}.` };
    }
    return undefined;
  }
}
