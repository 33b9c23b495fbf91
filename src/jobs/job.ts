import type { Execution } from "../engine/execution.js";
import { JobOutput } from "../engine/job-output.js";
import { type Unsubscribe, Watchers } from "../engine/watchers.js";
import { monotonicMs } from "../process/clock.js";
import type { Outcome } from "../protocol/outcome.js";
import type { JobRecord, JobState, Leftover } from "../protocol/results.js";
import { abridge } from "../protocol/text.js";
import { FORMAT_VERSION, type StoredJob } from "../store/stored-job.js";
import {
  type Change,
  type Effect,
  fromRecord,
  type JobFacts,
  type Lifecycle,
  type Phase,
  statusOf,
  step,
  toRecord,
} from "./state.js";

/** Between SIGTERM and SIGKILL. A server may have to save, whereas a shell on a terminal ignores SIGTERM. */
const GRACE_SEC = { server: 10, other: 2 };

/** A job's processes, wherever they run. */
export interface Processes {
  /** Ends them all. Resolves with those that would not end. */
  kill(detail: string, graceSec?: number): Promise<Leftover[]>;
  members(): Leftover[];
  /** Why the latest look for them failed, if it did. */
  unchecked?(): string | undefined;
  /** Only on this computer. */
  signal?(signal: NodeJS.Signals): void;
}

export interface Transition {
  job: Job;
  change: Change;
  before: Lifecycle;
  effects: Effect[];
}

/** A job in any phase: its state, its output, and its processes while it has any. */
export class Job {
  readonly logPath: string | undefined;
  /** Only while this process reads its output. */
  execution: Execution | undefined;
  /** Only until it is released. */
  processes: Processes | undefined;
  /** What its sandbox denied, going by some of its output. */
  explainDenials: ((output: string) => string | undefined) | undefined;
  /** What follows its end, if it is a service that is restarted after a crash. */
  sequel: (() => string | undefined) | undefined;
  /** Why the store lacks its latest state. */
  saveFailure: string | undefined;
  /** By `monotonicMs`, for a job that this process began or adopted. */
  startedAt: number | undefined;
  /** The process whose call launched it. */
  callerPid: number | undefined;
  #state: Lifecycle;
  #output: JobOutput | undefined;
  #title: string | undefined;
  readonly #watchers = new Watchers();
  readonly #onTransition: (transition: Transition) => void;

  constructor(record: StoredJob, logPath: string | undefined, onTransition: (it: Transition) => void, isNew = false) {
    this.#state = fromRecord(record);
    this.logPath = logPath;
    this.#onTransition = onTransition;
    if (isNew) this.startedAt = monotonicMs();
  }

  /** The only way to change a job's state. */
  apply(change: Change): void {
    const before = this.#state;
    const { state, effects } = step(before, change);
    if (state === before) return;
    this.#state = state;
    this.#onTransition({ job: this, change, before, effects });
    this.#watchers.notify();
  }

  end(outcome: Outcome, hasLeftovers: boolean, facts: Partial<JobFacts> = {}): void {
    const { log, storedBytes } = this.output;
    const durationMs = this.startedAt === undefined ? undefined : this.durationMs;
    const known = { logIncomplete: log.incomplete, masked: this.masked || undefined, durationMs, ...facts };
    this.apply({ type: "ended", outcome, facts: known, logBytes: hasLeftovers ? undefined : storedBytes });
  }

  /** No process of it is left. */
  release(): void {
    this.apply({ type: "emptied", logBytes: this.output.storedBytes });
  }

  /** Deletes an ended job, with its log. */
  remove(): void {
    this.execution?.child.close();
    this.output.close();
    this.release();
    this.apply({ type: "removed" });
  }

  get id(): string {
    return this.facts.jobId;
  }

  get lifecycle(): Lifecycle {
    return this.#state;
  }

  get facts(): JobFacts {
    return this.#state.facts;
  }

  get phase(): Phase {
    return this.#state.phase;
  }

  get ended(): boolean {
    return "outcome" in this.phase;
  }

  get released(): boolean {
    return "storedBytes" in this.phase;
  }

  /** It ended by itself, and badly. */
  get crashed(): boolean {
    const { exitReason, exitCode } = this.state();
    return exitReason === "signal" || (exitReason === "exit" && exitCode !== 0);
  }

  get handedBack(): boolean {
    return this.#state.ownership === "handed-back";
  }

  /** Its command or its output has had a secret masked. */
  get masked(): boolean {
    return this.facts.masked ?? this.execution?.output.hasMasked ?? false;
  }

  get record(): StoredJob {
    return toRecord(this.#state);
  }

  get output(): JobOutput {
    this.#output = this.execution?.output ?? this.#output ?? JobOutput.open(this.logPath, this.facts);
    return this.#output;
  }

  /** The start of its command, on one line. */
  get title(): string {
    this.#title ??= abridge(this.facts.command);
    return this.#title;
  }

  /** The wall clock can be set, so it serves only for a job that an earlier keeper began. */
  get durationMs(): number {
    const { durationMs, createdAt } = this.facts;
    if (durationMs !== undefined) return durationMs;
    if (this.startedAt !== undefined) return Math.round(monotonicMs() - this.startedAt);
    return Math.max(0, (this.state().endedAt ?? Date.now()) - createdAt);
  }

  get graceSec(): number {
    const { graceSec, terminal } = this.facts;
    return graceSec ?? (this.handedBack && !terminal ? GRACE_SEC.server : GRACE_SEC.other);
  }

  positionOf(reader: string): number {
    return this.facts.positions[reader] ?? 0;
  }

  /** Calls `watcher` after new output and after each change, until the returned function is called. */
  watch(watcher: () => void): Unsubscribe {
    return this.#watchers.watch(watcher);
  }

  /** For news that is no change of state, such as output. */
  wake(): void {
    this.#watchers.notify();
  }

  /** Ends every process of it. Resolves with those that would not end. */
  async kill(detail: string, graceSec?: number): Promise<Leftover[]> {
    return (await this.processes?.kill(detail, graceSec)) ?? [];
  }

  /** A sentence, if the latest look for its processes failed. */
  get unchecked(): string | undefined {
    const cause = this.processes?.unchecked?.();
    return cause && `Job ${this.id} may have other processes: they could not be looked for, because ${cause}.`;
  }

  leftovers(): Leftover[] {
    return this.ended ? (this.processes?.members() ?? []) : [];
  }

  state(): JobState & { detail?: string; endedAt?: number } {
    const { phase } = this;
    return { jobId: this.id, ...statusOf(phase), ...(phase.name === "queued" && { detail: phase.reason }) };
  }

  publicRecord(): JobRecord {
    const { scope, command, cwd, generation, pid, key, name, shell, terminal, origin, createdAt, computer } =
      this.facts;
    const facts = { scope, command, cwd, generation, pid, key, name, shell, terminal, origin, createdAt, computer };
    return { schemaVersion: FORMAT_VERSION, ...this.state(), ...facts };
  }
}
