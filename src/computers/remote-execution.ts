import { decideOutcome, type Facts } from "../engine/outcome.js";
import type { Job, Processes } from "../jobs/job.js";
import type { JobFacts } from "../jobs/state.js";
import type { Outcome } from "../protocol/outcome.js";
import type { Leftover } from "../protocol/results.js";
import { hasEnded } from "../protocol/text.js";
import type { Remote } from "../store/stored-job.js";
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

/**
 * A job's processes on another computer. It turns what the far keeper reports into the job's transitions.
 * The job's log is read here only once it has ended.
 */
export class RemoteExecution implements Processes {
  readonly job: Job;
  readonly place: Place;
  /** Calls that are sending its launch, or waiting to. */
  launchers = 0;
  /** Launches that the far side may have taken. Until there is one, any generation will do. */
  launchesSent: number;
  /** The launch of a job that was handed back from the queue. Its input and variables are never stored. */
  deferredLaunch: Question | undefined;
  /** Calls under way that may move each reader's position. */
  readonly readers = new Map<string, number>();
  /** Why the far side did not take its launch. If a caller is about to get that as an error, it makes no event. */
  refusal: { message: string; callerWaits: boolean } | undefined;
  lastReport: Report | undefined;
  /** Interrupts the wait for a report on it. */
  interrupt: () => void = () => {};

  constructor(job: Job, place: Place, launchesSent: number) {
    this.job = job;
    this.place = place;
    this.launchesSent = launchesSent;
    if (!job.released) job.processes = this;
  }

  get remote(): Readonly<Remote> {
    return this.job.facts.remote as Remote;
  }

  get queued(): boolean {
    return this.job.phase.name === "queued";
  }

  get starting(): boolean {
    return this.job.state().status === "starting";
  }

  /** Nothing more can happen to it on the far side. */
  get settled(): boolean {
    const { ended, released } = this.job;
    return ended && (this.remote.gone === true || released || this.lastReport?.hasProcesses === false);
  }

  /** The far side has nothing of it that is not here too. */
  get answersHere(): boolean {
    return this.remote.gone === true || (this.settled && this.remote.wholeLog === true);
  }

  /** While `send` runs, the far side may still get the launch. */
  async launching<Result>(send: () => Promise<Result>): Promise<Result> {
    this.launchers++;
    try {
      return await send();
    } finally {
      this.launchers--;
      this.job.wake();
    }
  }

  members(): Leftover[] {
    return this.settled ? [] : (this.lastReport?.leftovers ?? []);
  }

  /** The request is stored, so that it is carried out whenever the computer can be reached. */
  async kill(detail: string): Promise<Leftover[]> {
    if (this.launchesSent === 0) {
      this.#lose({ kind: "stopped", stop: { reason: "manual-cancel", detail } });
    } else {
      this.note({ killOwed: detail });
      this.interrupt();
    }
    return [];
  }

  /** Stores more of what is known of the far side. */
  note(remote: Partial<Remote>): void {
    this.job.apply({ type: "amended", facts: this.#with(remote), urgent: true });
  }

  /** Takes in what the far keeper said of it. */
  applyReply(reply: Reply): void {
    if ("report" in reply) return void this.#applyReport(reply.report);
    if (reply.absent === "not-yet") return;
    if (reply.absent === "generation-moved") this.loseTrack();
    else if (reply.absent === "deleted" || !this.starting) this.loseTrack(DELETED);
    else this.neverLaunched(this.refusal?.message ?? NEVER_ARRIVED);
  }

  loseTrack(detail?: string): void {
    this.#lose({ kind: "lost", detail });
  }

  neverLaunched(error: string): void {
    if (this.refusal?.callerWaits) this.job.apply({ type: "refused" });
    this.#lose({ kind: "not-launched", error });
  }

  /** The far side does not have it, and never will again. An outcome that is recorded stands. */
  #lose(facts: Facts): void {
    this.deferredLaunch = undefined;
    const neverLaunched = facts.kind === "not-launched" && {
      mirror: undefined,
      ...this.#with({ gone: true, neverLaunched: true }),
    };
    if (this.job.ended) this.note({ gone: true });
    else this.#end(decideOutcome(facts), neverLaunched || this.#with({ gone: true }), false);
    this.interrupt();
  }

  #applyReport(report: Report): void {
    const { job } = this;
    const { state, pid, cwd, terminal, logIncomplete, durationMs, hasProcesses, log = [] } = report;
    // Answers overtake each other, so one from before the end may come after it.
    if (job.ended && !hasEnded(state)) return;
    this.lastReport = { ...report, log: undefined };
    const facts = { pid, cwd, terminal, logIncomplete };
    if (!job.ended && "endedAt" in state) {
      const wholeLog = storeCopy(job.logPath ?? "", log) && !hasProcesses;
      const { createdAt } = job.facts;
      const endedAt = Math.max(createdAt, Date.now() - (report.now - state.endedAt));
      const known = { ...facts, ...this.#with({ wholeLog }), durationMs: durationMs ?? endedAt - createdAt };
      this.#end({ ...state, endedAt }, known, hasProcesses);
    } else {
      job.apply({ type: this.starting && state.status === "running" ? "started" : "amended", facts });
    }
    if (this.settled) this.interrupt();
  }

  /** An allocation is one more thing to release. */
  #end(outcome: Outcome, facts: Partial<JobFacts>, hasProcesses: boolean): void {
    this.job.end(outcome, hasProcesses || this.place.allocation !== undefined, facts);
  }

  #with(remote: Partial<Remote>): Pick<JobFacts, "remote"> {
    return { remote: { ...this.remote, ...remote } };
  }
}
