// Lets jobs outlive this keeper. A job that is handed back, or has run for a moment, has its descriptors and its
// journal copied to the holder. The next keeper gets them back, and builds the job's execution anew.
import { closeSync } from "node:fs";
import type { AdmittedPlan } from "../engine/admission.js";
import type { LogOptions } from "../engine/job-output.js";
import { Journal, type JournalFiles, type Past } from "../engine/journal.js";
import { parkStreams } from "../engine/parked-streams.js";
import { redactorOf } from "../engine/plan.js";
import type { Job, Transition } from "../jobs/job.js";
import { startJob } from "../jobs/local.js";
import type { Runtime } from "../operations/call.js";
import { adoptedFinalizer } from "../operations/finalizers.js";
import type { Holder } from "../process/backend.js";
import type { AbsentCallers } from "./absent-callers.js";

/** What a keeper can take over from the one before. A later one has to take every earlier format too. */
export const HANDOVER_FORMAT = 1;

/** A command that is shorter pays nothing for the holder. */
const HOLD_AFTER_MS = 50;

const INPUT_LOST = "Its keeper ended while input was on its way, so some of that may not have arrived.";

interface Header {
  plan: AdmittedPlan;
  pid: number;
  callerPid?: number;
  startedAt: number;
  log: LogOptions;
  earlierListeners?: [number, string[]][];
}

export class Survival {
  readonly #absent: AbsentCallers;
  readonly #runtime: Runtime;
  readonly #holder: Holder;
  readonly #timers = new Map<Job, NodeJS.Timeout>();
  readonly #held = new Map<Job, JournalFiles>();

  constructor(runtime: Runtime, holder: Holder, absent: AbsentCallers) {
    this.#absent = absent;
    this.#runtime = runtime;
    this.#holder = holder;
    runtime.jobs.subscribe((transition) => this.#follow(transition));
  }

  /** Whether the job will outlive this keeper now. */
  hold(job: Job): boolean {
    const holder = this.#holder;
    const { execution } = job;
    this.#stopTimer(job);
    if (holder.pid === undefined) return false;
    if (this.#held.has(job)) return true;
    if (!execution || !holder.holdChild(job.id, execution.child)) return false;
    this.#runtime.keeper?.shells.holdReport(job.id);
    return this.#holdJournal(job);
  }

  /** Goes on with a job that the last keeper held. False if it did not. */
  adopt(job: Job): boolean {
    const holder = this.#holder;
    const inherited = this.#takeJournal(job);
    if (!inherited) return false;
    const { header, past, spooled } = inherited;
    const { plan, pid, startedAt, log, earlierListeners } = header;
    const { backend, keeper } = this.#runtime;
    const { exit } = past.notes.find((note) => "exit" in note) ?? {};
    const reporter = keeper?.shells.resumeReport(job.id);
    const io = job.facts.terminal ? { ...plan.io, ...job.facts.terminal } : plan.io;

    job.startedAt = startedAt;
    job.callerPid = header.callerPid;
    startJob(
      job,
      { ...plan, io },
      {
        backend,
        log,
        resume: { past, startedAt },
        launch: (_, listener) => holder.adoptChild(job.id, { pid, mark: plan.mark, exit }, listener),
        earlierListeners: earlierListeners && new Map(earlierListeners),
        finalize: job.ended ? undefined : adoptedFinalizer(this.#runtime, job, redactorOf(plan)),
        beforeOutcome: () => reporter?.collect(plan),
      },
    );
    const givenUp = this.#absent.givenUp(job.handedBack ? undefined : job.callerPid);
    if (job.execution) parkStreams(job.execution, past, givenUp);
    if (past.calls.pendingInputs > Number(spooled))
      job.apply({ type: "amended", facts: { inputIncomplete: INPUT_LOST } });
    this.#holdJournal(job);
    if (!job.handedBack) void givenUp.then(() => abandonIfUnclaimed(job));
    return true;
  }

  #follow({ job, change, effects }: Transition): void {
    if (effects.includes("release")) return void this.#drop(job);
    if (!job.execution || job.execution.adopted) return;
    if (job.handedBack && (change.type === "started" || change.type === "handed-back")) this.hold(job);
    else if (change.type === "started")
      this.#timers.set(
        job,
        setTimeout(() => this.hold(job), HOLD_AFTER_MS),
      );
  }

  /** The holder gets the journal last and whole, so a job that has one there has all the rest. */
  #holdJournal(job: Job): boolean {
    const holder = this.#holder;
    const { execution } = job;
    if (!execution) return false;
    const { plan, child, startedAt, logOptions, earlierListeners } = execution;
    const header: Header = {
      plan: { ...plan, stdin: undefined },
      pid: child.pid,
      callerPid: job.callerPid,
      startedAt,
      log: logOptions,
      earlierListeners: earlierListeners && [...earlierListeners],
    };
    const files = memoryFiles(holder);
    if (files) this.#held.set(job, files);
    if (files) execution.journal.persist(files, header, () => this.#drop(job));
    else this.#drop(job);
    if (!files || !this.#held.has(job)) return false;
    holder.hold(`${job.id}/progress`, files.progress);
    holder.hold(job.id, files.notes, child.pid);
    return true;
  }

  #takeJournal({ id }: Job): { header: Header; past: Past; spooled: boolean } | undefined {
    const holder = this.#holder;
    const spooled = holder.inherited(`${id}/spool`).length > 0;
    const [notes, progress] = [holder.take(id), holder.take(`${id}/progress`)];
    try {
      return notes === undefined || progress === undefined
        ? undefined
        : { ...Journal.read({ notes, progress }), spooled };
    } finally {
      for (const fd of [notes, progress]) if (fd !== undefined) closeSync(fd);
    }
  }

  #drop(job: Job): void {
    this.#stopTimer(job);
    const files = this.#held.get(job);
    if (!files && !job.execution?.adopted) return;
    this.#held.delete(job);
    job.execution?.journal.stopPersisting();
    for (const name of [job.id, `${job.id}/progress`]) this.#holder.drop(name);
    for (const fd of Object.values(files ?? {})) closeSync(fd);
  }

  #stopTimer(job: Job): void {
    clearTimeout(this.#timers.get(job));
    this.#timers.delete(job);
  }
}

/** Its caller has not come back, and so is taken to have gone while it waited. */
function abandonIfUnclaimed(job: Job): void {
  if (job.lifecycle.claims > 0 || job.handedBack) return;
  job.apply({ type: "claimed" });
  job.apply({ type: "handed-back" });
  job.apply({ type: "answer-lost", callerGone: true });
}

/** Nothing if no descriptors are left. */
function memoryFiles(holder: Holder): JournalFiles | undefined {
  let notes: number | undefined;
  try {
    notes = holder.memoryFile();
    return { notes, progress: holder.memoryFile() };
  } catch {
    if (notes !== undefined) closeSync(notes);
    return undefined;
  }
}
