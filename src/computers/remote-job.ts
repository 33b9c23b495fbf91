import { Job } from "../jobs/job.js";
import { decideOutcome } from "../jobs/outcome.js";
import type { Registry } from "../jobs/registry.js";
import type { ProcessInfo } from "../process/backend.js";
import type { Leftover } from "../protocol/results.js";
import { hasEnded } from "../protocol/text.js";
import type { Outcome, Remote, StoredJob } from "../store/stored-job.js";
import type { Channel } from "./channel.js";
import { storeCopy } from "./log-copy.js";
import type { Allocation } from "./nomad.js";
import type { Question, Reply, Report } from "./wire.js";

const NEVER_ARRIVED = "its launch never reached the computer.";
const DELETED = "Its record was deleted on its computer before it was seen to end: treat it as not running.";

export interface Place {
  channel: Channel;
  /** Only on a cluster. */
  allocation?: Allocation;
}

/** What this keeper knows of a job on another computer. Its log is read here only once it has ended. */
export class RemoteJob extends Job {
  readonly place: Place;
  readonly remote: Remote;
  /** Calls that are sending its launch, or waiting to. */
  launchers = 0;
  /** Launches that the far side may have taken. Until there is one, any generation will do. */
  launchesSent: number;
  /** Only while a cluster has not placed it. */
  queue: { reason: string; blocked: boolean } | undefined;
  /** The launch of a job that was handed back from the queue. Its input and variables are never stored. */
  deferredLaunch: Question | undefined;
  /** Calls under way that may move each reader's position. */
  readonly readers = new Map<string, number>();
  /** Why the far side did not take its launch. */
  refusal: string | undefined;
  lastReport: Report | undefined;
  /** Interrupts the wait for news of it. */
  interrupt: () => void = () => {};
  readonly #registry: Registry;

  constructor(registry: Registry, record: StoredJob, place: Place) {
    super(record, registry.jobOf(record).logPath);
    this.#registry = registry;
    this.place = place;
    this.remote = record.remote as Remote;
    this.launchesSent = Number(record.generation !== "");
  }

  /** Nothing more can happen to it on the far side. */
  get settled(): boolean {
    if (!this.ended) return false;
    return (
      this.remote.gone === true || this.record.storedBytes !== undefined || this.lastReport?.hasProcesses === false
    );
  }

  /** The far side has nothing of it that is not here too. */
  get answersHere(): boolean {
    return this.remote.gone === true || (this.settled && this.remote.wholeLog === true);
  }

  override state(): ReturnType<Job["state"]> {
    return { ...super.state(), ...(!this.ended && this.queue && { detail: this.queue.reason }) };
  }

  override leftovers(): Leftover[] {
    return this.settled ? [] : (this.lastReport?.leftovers ?? []);
  }

  /** The wish is stored, so that it is carried out whenever the computer can be reached. */
  override async kill(detail: string): Promise<ProcessInfo[]> {
    if (this.launchesSent === 0) {
      this.lose({ status: "failed", exitReason: "manual-cancel", endedAt: Date.now(), detail });
    } else {
      this.remote.killOwed = detail;
      this.#registry.save(this);
      this.interrupt();
    }
    return [];
  }

  /** Takes in what the far keeper said of it. */
  absorb(reply: Reply): void {
    if ("report" in reply) return void this.#absorbReport(reply.report);
    const seenToStart = reply.absent === "deleted" || this.record.state.status !== "starting";
    if (reply.absent === "not-yet") return;
    if (reply.absent === "generation-moved") this.loseTrack();
    else if (seenToStart) this.loseTrack(DELETED);
    else this.neverLaunched(this.refusal ?? NEVER_ARRIVED);
  }

  loseTrack(detail?: string): void {
    this.lose({ ...decideOutcome({ kind: "lost" }, Date.now()), ...(detail && { detail }) });
  }

  neverLaunched(error: string): void {
    if (!this.ended) this.remote.neverLaunched = true;
    this.lose(decideOutcome({ kind: "not-launched", error }, Date.now()));
  }

  /** The far side does not have it, and never will again. An outcome that is recorded stands. */
  lose(outcome: Outcome): void {
    this.remote.gone = true;
    this.queue = this.deferredLaunch = undefined;
    if (this.ended) this.#registry.save(this);
    else this.#conclude(outcome);
    this.#noteChange();
  }

  #absorbReport(report: Report): void {
    const { state, pid, cwd, terminal, logIncomplete, log = [] } = report;
    // Answers overtake each other, so one from before the end may come after it.
    if (this.ended && !hasEnded(state)) return;
    const wasStarting = this.record.state.status === "starting";
    this.lastReport = { ...report, log: undefined };
    Object.assign(this.record, { pid, cwd, terminal, logIncomplete });
    if (!this.ended && "endedAt" in state) {
      this.remote.wholeLog = storeCopy(this.logPath, log) && !report.hasProcesses;
      this.#conclude({ ...state, endedAt: Math.max(this.record.createdAt, Date.now() - (report.now - state.endedAt)) });
    } else if (wasStarting) {
      this.record.state = state;
      this.#registry.save(this);
    }
    this.#noteChange();
  }

  #conclude(outcome: Outcome): void {
    this.record.state = outcome;
    if (this.remote.neverLaunched) this.record.mirror = undefined;
    if (this.settled && !this.place.allocation) this.#registry.release(this);
    this.#registry.saveOutcome(this);
  }

  #noteChange(): void {
    if (this.settled) this.interrupt();
    this.changed();
  }
}
