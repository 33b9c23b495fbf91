// One run of a plan, from the launch to the last leftover. Jobs, direct mode, captures, audits and cold runs all
// stand on this. It knows no store and no socket.
//
// The order of an end: the first process exits; a stop that is under way finishes; filters such as `tee` pass on
// their last output; the sandbox's finalizer runs; the outcome is decided. Leftovers may run and print after that.

import type { Backend, Child, ChildListener, Exit, Listeners, ProcessInfo, StreamName } from "../process/backend.js";
import { until } from "../process/backoff.js";
import { monotonicMs } from "../process/clock.js";
import { checkedProgramOf } from "../process/launch-checks.js";
import { PromptProbe } from "../process/prompt.js";
import { messageOf } from "../protocol/errors.js";
import type { Outcome } from "../protocol/outcome.js";
import { activitySentence } from "../protocol/text.js";
import { watchActivity } from "./activity.js";
import type { AdmittedPlan } from "./admission.js";
import { InputWriter } from "./input.js";
import { JobOutput, type LogOptions } from "./job-output.js";
import { Journal, type Past } from "./journal.js";
import { endWithHost, noteLeader } from "./lifeline.js";
import { decideOutcome, type Facts, type Finalized, type Stop } from "./outcome.js";
import { type Plan, redactorOf } from "./plan.js";
import { Timeouts } from "./timeouts.js";
import { type Unsubscribe, Watchers, waitUntil } from "./watchers.js";

export interface ExecutionOptions {
  backend: Backend;
  log: LogOptions;
  /** In place of the back end's. */
  launch?: Backend["launch"];
  /** Programs that run the plan's `argv` with its caller's limits. */
  wrapper?: string[];
  /** What was listening just before. Without it, a wait cannot tell whose a port is. */
  earlierListeners?: Listeners;
  /** For an execution with no keeper: it ends if this process dies, until it has an outcome or no process. */
  endsWithHost?: "until-outcome" | "until-empty";
  /** The timeouts count from then, and not from the launch. */
  clocksStart?: Promise<void>;
  /** The time between SIGTERM and SIGKILL, asked at each stop. */
  graceSec?(): number;
  /** Runs before anyone sees the outcome. There is no exit if the program never started, or would not end. */
  finalize?(exit?: Exit, stop?: Stop): Promise<Finalized>;
  /** An earlier keeper began it, and `launch` adopts its child. */
  resume?: { past: Past; startedAt: number };
  /** Told of each step before any wait is. */
  observer?: ExecutionObserver;
}

export interface ExecutionObserver {
  /** Before the first signal of each stop is sent. */
  stopping?(stop: Stop): void;
  terminalLeft?: ChildListener["terminalLeft"];
  exited?(exit: Exit): void;
  ended?(outcome: Outcome, hasLeftovers: boolean): void;
  /** Only after an end with leftovers. */
  emptied?(): void;
  outputClosed?(): void;
}

const MAX_PROMPT_BYTES = 1024;

export type Prompt = ReturnType<PromptProbe["check"]>;

/** Gets the exact bytes, which it may only borrow. */
export type Sink = (chunk: Buffer, stream: StreamName) => void;

/** Signals that ask a program to stop. An exit soon after one is taken as its effect, whatever the code. */
const STOP_SIGNALS = ["SIGTERM", "SIGINT", "SIGQUIT", "SIGKILL"];
const STOP_SIGNAL_EFFECT_MS = 5000;
/** The longest that an outcome waits for a filter, or for the sandbox's own process, to end after the command. */
const WIND_DOWN_MS = 2000;
/** How long the news of an exit may take, once the tree has been stopped. */
const EXIT_NEWS_MS = 2000;

/** The outcome of a plan whose launch threw. */
export function notLaunched(plan: Plan, error: unknown): Outcome {
  return decideOutcome({ kind: "not-launched", error: redactorOf(plan).text(messageOf(error)) });
}

export class Execution {
  readonly plan: AdmittedPlan;
  readonly backend: Backend;
  readonly child: Child;
  readonly output: JobOutput;
  readonly input: InputWriter;
  readonly prompts: PromptProbe;
  readonly journal: Journal;
  /** By `monotonicMs`. */
  readonly startedAt: number;
  readonly sinks = new Set<Sink>();
  readonly earlierListeners: Listeners | undefined;
  /** For each reader, the `activity` at which it was last shown a prompt. */
  readonly promptsShown = new Map<string, number>();
  /** For each reader, the rows of the full screen that it was last shown. */
  readonly screensShown = new Map<string, string[]>();
  /** The sockets outside its tree that count as its own, by port. */
  readonly published = new Map<number, string>();
  /** Where it listened at the latest look: see `ports.ts`. */
  ports: number[] = [];
  /** The same, at the latest look that found any. */
  lastOpenPorts: number[] = [];
  /** Counts output and input, so that one prompt can be told from the next. */
  activity = 0;
  readonly #options: ExecutionOptions;
  readonly #watchers = new Watchers();
  readonly #signalledAt = new Map<string, number>();
  readonly #releaseLifeline: Unsubscribe | undefined;
  #timeouts: Timeouts | undefined;
  #lastActivityAt = performance.now();
  #exit: Exit | undefined;
  #ending: Promise<void> | undefined;
  #outcome: Outcome | undefined;
  #stop: Stop | undefined;
  #stopping: Promise<ProcessInfo[]> | undefined;
  #hasLeftovers = false;
  #holds = 0;
  /** The queries in a stored log have been answered. */
  #replaying = false;

  /** Launches the plan. It throws only if nothing was launched: see `notLaunched`. */
  constructor(plan: AdmittedPlan, options: ExecutionOptions) {
    this.plan = plan;
    this.backend = options.backend;
    this.earlierListeners = options.earlierListeners;
    this.#options = options;
    this.startedAt = options.resume?.startedAt ?? monotonicMs();
    this.journal = new Journal(() => this.output.checkpoint, options.resume?.past);
    this.#releaseLifeline = options.endsWithHost && endWithHost(plan.mark, options.backend);
    try {
      this.child = this.#launch();
    } catch (error) {
      this.#releaseLifeline?.();
      void options.finalize?.();
      throw error;
    }
    noteLeader(plan.mark, this.child.pid, this.backend);
    // The log is opened while the program starts.
    this.output = JobOutput.create(
      plan,
      options.log,
      (reply) => this.#replaying || this.input.reply(reply),
      this.adopted,
    );
    this.input = new InputWriter(this.child, this.output, this.journal, () => this.#noteActivity());
    this.prompts = new PromptProbe(this.child, {
      quietMs: () => this.quietMs,
      looksLikePrompt: () => this.output.log.endsMidLine || this.output.emulator?.alternate === true,
      lastLine: () => this.lastLine(),
    });
    if (options.clocksStart) void options.clocksStart.then(() => this.#ending ?? this.#startClocks());
    else this.#startClocks();
    if (options.resume) this.#resume(options.resume.past);
    if (plan.stdin !== undefined) void this.input.send(Buffer.from(plan.stdin), true);
  }

  get adopted(): boolean {
    return this.#options.resume !== undefined;
  }

  get logOptions(): LogOptions {
    return this.#options.log;
  }

  get outcome(): Outcome | undefined {
    return this.#outcome;
  }

  get ended(): boolean {
    return this.#outcome !== undefined;
  }

  /** It has ended, and no process of it is left. */
  get isOver(): boolean {
    return this.ended && !this.#hasLeftovers;
  }

  get takesInput(): boolean {
    return !this.#exit && !this.ended && this.child.stdinWritable;
  }

  /** It is being ended. */
  get stopping(): boolean {
    return this.#stop !== undefined;
  }

  /** Until its timeout, if it has one. */
  get msLeft(): number | undefined {
    return this.#timeouts?.msLeft;
  }

  /** For a program that has proved to be a server or a watcher. */
  liftDefaultTimeout(): void {
    if (!this.plan.timeoutIsDefault || this.msLeft === undefined) return;
    this.journal.note({ timeoutLifted: true });
    this.#timeouts?.liftLifetime();
  }

  /** The time since the latest output or input. */
  get quietMs(): number {
    return performance.now() - this.#lastActivityAt;
  }

  /** Calls `watcher` after new output, at the end, and when the last leftover has gone. */
  watch(watcher: () => void): Unsubscribe {
    return this.#watchers.watch(watcher);
  }

  /** The end of the output, where a prompt would be. */
  lastLine(): string {
    return this.output.log.tail(1, MAX_PROMPT_BYTES);
  }

  prompt(): Prompt {
    return this.takesInput ? this.prompts.check() : "no";
  }

  /** Ends the whole tree. The first reason stands. Resolves with the processes that would not end. */
  stop(stop: Stop, graceSec?: number, signalled = false): Promise<ProcessInfo[]> {
    if (!this.#exit && !this.#stop) {
      this.journal.note({ stop, graceSec });
      this.#stop = stop;
    }
    // A stop with a grace of its own may be in more of a hurry than the one that is under way.
    if (this.#stopping && graceSec === undefined) return this.#stopping;
    this.#options.observer?.stopping?.(stop);
    const graceMs = millisecondsOf(graceSec ?? this.#options.graceSec?.());
    const stopping = this.child.tree.terminate(graceMs, signalled).finally(() => {
      if (this.#stopping === stopping) this.#stopping = undefined;
    });
    this.#stopping = stopping;
    return stopping;
  }

  /** As `stop`, and then waits briefly for the outcome, unless some process would not end. */
  async stopAndWait(stop: Stop): Promise<ProcessInfo[]> {
    const survivors = await this.stop(stop);
    if (survivors.length === 0) await waitUntil(this, () => this.ended, undefined, EXIT_NEWS_MS);
    return survivors;
  }

  signal(signal: NodeJS.Signals): void {
    if (!this.#exit) {
      const at = monotonicMs();
      this.journal.note({ signal, at });
      this.#signalledAt.set(signal, at);
    }
    this.child.tree.signal(signal);
  }

  resize(cols: number, rows: number): void {
    // What the program drew for the old size is taken in at the old size.
    this.child.drain();
    this.output.resize(cols, rows);
    this.child.resize(cols, rows);
  }

  /** Makes the program wait for a slow reader of its output, until the returned function is called. */
  holdOutput(): () => void {
    if (this.#holds++ === 0) this.child.pause();
    return () => {
      if (--this.#holds === 0) this.child.resume();
    };
  }

  #launch(): Child {
    const { plan } = this;
    const { backend, launch = backend.launch, wrapper = [], observer } = this.#options;
    // A wrapper would report a program that cannot start as its own exit code.
    if (wrapper.length > 0) checkedProgramOf(plan);
    return launch(wrapper.length > 0 ? { ...plan, argv: [...wrapper, ...plan.argv] } : plan, {
      output: (chunk, stream) => {
        this.#noteActivity();
        this.output.append(chunk, stream);
        for (const sink of this.sinks) sink(chunk, stream);
        this.#watchers.notify();
      },
      terminalLeft: observer?.terminalLeft,
      reading: this.journal.reading,
      exit: (exit) => {
        noteLeader(this.plan.mark, undefined, this.backend);
        this.journal.note({ exit });
        this.#exit = exit;
        observer?.exited?.(exit);
        this.#ending ??= this.#end({ kind: "exited", exit, stop: this.#stop ?? this.#stopBySignal(exit) });
      },
      close: async () => {
        await this.#ending;
        this.journal.reading(true);
        this.output.close();
        this.journal.reading(false);
        observer?.outputClosed?.();
      },
    });
  }

  #resume(past: Past): void {
    const { notes, checkpoint } = past;
    this.input.restore(past);
    for (const note of notes) {
      if ("signal" in note) this.#signalledAt.set(note.signal, note.at);
      if ("timeoutLifted" in note) this.liftDefaultTimeout();
      if ("published" in note) this.published.set(...note.published);
      if ("stop" in note) void this.stop(note.stop, note.graceSec, true);
    }
    this.#replaying = true;
    this.output.resume(checkpoint, this.plan.redact !== false);
    this.#replaying = false;
  }

  #noteActivity(): void {
    this.activity++;
    this.#lastActivityAt = performance.now();
    if (!this.#exit && !this.#stop) this.#timeouts?.noteActivity();
  }

  #startClocks(): void {
    const ranMs = this.adopted ? monotonicMs() - this.startedAt : 0;
    this.#timeouts = new Timeouts(this.plan, ranMs, (timedOut, idle) => void this.#expire(timedOut, idle));
  }

  async #expire(timedOut: string, idle: boolean): Promise<void> {
    const activity = await watchActivity(this)();
    if (this.#exit) return;
    const doing = activity ? ` ${activitySentence(activity.text)}` : "";
    const survivors = await this.stop({ reason: "timeout", idle, detail: `${timedOut} and was killed.${doing}` });
    if (!survivors.some(({ pid }) => pid === this.child.pid)) return;
    const stop: Stop = { reason: "timeout", idle, detail: `${timedOut} and could not be ended.${doing}` };
    this.#ending ??= this.#end({ kind: "stopped", stop });
  }

  async #end(facts: Facts & { kind: "exited" | "stopped" }): Promise<void> {
    const { finalize, observer, endsWithHost } = this.#options;
    const { tree } = this.child;
    this.#timeouts?.stop();
    while (this.#stopping) await this.#stopping;
    let hasLeftovers = !tree.isEmpty();
    if (hasLeftovers && facts.exit) hasLeftovers = await this.#windDown();
    this.child.drain();
    this.journal.reading(true);
    this.output.settle();
    this.journal.reading(false);

    const finalized = finalize && (await finalize(facts.exit, facts.stop));
    if (finalize && hasLeftovers) hasLeftovers = !tree.isEmpty();
    this.#hasLeftovers = hasLeftovers;
    this.#outcome = decideOutcome({ ...facts, ...finalized });
    if (!hasLeftovers || endsWithHost === "until-outcome") this.#releaseLifeline?.();
    observer?.ended?.(this.#outcome, hasLeftovers);
    this.#watchers.notify();
    if (hasLeftovers) void tree.emptied().then(() => this.#emptied());
  }

  /** Waits for the processes that end by themselves just after the command. Resolves with whether others are left. */
  async #windDown(): Promise<boolean> {
    const { tree } = this.child;
    const deadline = performance.now() + WIND_DOWN_MS;
    // Bubblewrap's init ends just after its last child.
    const onlySandboxLeft = (): boolean => this.plan.inWorkspace && tree.members().length === 1;
    await until(() => performance.now() > deadline || !(tree.isWindingDown() || onlySandboxLeft()));
    return !tree.isEmpty();
  }

  #emptied(): void {
    this.#hasLeftovers = false;
    this.child.drain();
    this.#releaseLifeline?.();
    this.#options.observer?.emptied?.();
    this.#watchers.notify();
  }

  #stopBySignal(exit: Exit): Stop | undefined {
    for (const [signal, at] of this.#signalledAt) {
      const obeyed = STOP_SIGNALS.includes(signal) && monotonicMs() - at < STOP_SIGNAL_EFFECT_MS;
      if (obeyed || signal === exit.signal) return { reason: "manual-cancel", detail: `It was killed with ${signal}.` };
    }
    return undefined;
  }
}

function millisecondsOf(seconds: number | undefined): number | undefined {
  return seconds === undefined ? undefined : seconds * 1000;
}
