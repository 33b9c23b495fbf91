// The runs that a keeper has in memory, and the watch that it keeps on those that are services. The holder has a copy
// of each, from which the next keeper goes on.
import { lookAtPorts } from "../engine/ports.js";
import { type Unsubscribe, Watchers } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import type { Session } from "../operations/session.js";
import type { Holder } from "../process/backend.js";
import { HeldValues } from "../process/held-values.js";
import { Health } from "./health.js";
import { addNotices } from "./notices.js";
import type { News, Run } from "./run.js";

/** How many runs that have ended can still be restarted. Those with no name are forgotten first. */
const MOST_ENDED = 200;
/** The kernel does not signal a port that closes. */
const PORT_CHECK_MS = 500;
/** Where a look is dear, as with `lsof`, the pause is this many times as long as the look, up to a limit. */
const PAUSE_PER_LOOK = 20;
const LONGEST_PAUSE_MS = 3000;

export interface Entry {
  readonly job: Job;
  readonly run: Run;
  /** The first start's session, through which its host is called back. */
  readonly host?: Session;
  /** Aborted once it must not be restarted after a crash: it was killed, or another run has followed it. */
  readonly wanted: AbortController;
}

export class Runs {
  readonly #byJob = new Map<string, Entry>();
  readonly #named = new Set<Entry>();
  readonly #ended = new Set<Entry>();
  readonly #watched = new Map<Entry, Health>();
  readonly #watchers = new Watchers();
  readonly #held: HeldValues<Run>;
  #portCheck: NodeJS.Timeout | undefined;

  constructor(holder: Holder | undefined) {
    this.#held = new HeldValues(holder, "run");
  }

  /** Takes over the last keeper's runs, as far as `jobOf` still has a job for them. */
  recover(jobOf: (jobId: string, run: Run) => Job | undefined): Entry[] {
    return [...this.#held.recover()].flatMap(([jobId, run]) => {
      const job = jobOf(jobId, run);
      if (!job) this.#held.forget(jobId);
      return job ? this.add(job, run) : [];
    });
  }

  of(job: Job): Entry | undefined {
    return this.#byJob.get(job.id);
  }

  /** With no scope, those of every scope. */
  services(scope?: string): Entry[] {
    return [...this.#named].filter(({ job }) => (scope ?? job.facts.scope) === job.facts.scope);
  }

  add(job: Job, run: Run, host?: Session): Entry {
    const entry = { job, run, host, wanted: new AbortController() };
    if (run.keptDown) entry.wanted.abort();
    this.#byJob.set(job.id, entry);
    if (job.facts.name !== undefined) this.#named.add(entry);
    this.watchHealth(entry);
    this.changed(entry);
    return entry;
  }

  drop(entry: Entry): void {
    entry.wanted.abort();
    this.#unwatch(entry);
    this.#byJob.delete(entry.job.id);
    this.#held.forget(entry.job.id);
    this.#named.delete(entry);
    this.#ended.delete(entry);
    this.#watchers.notify();
  }

  /** Its ending is an event, which says all that a notice would have. */
  ended(entry: Entry): void {
    this.#unwatch(entry);
    const { noticed } = entry.run;
    noticed.untold = noticed.untold.filter(({ kind }) => kind === "not-restarted");
    this.#ended.add(entry);
    if (this.#ended.size <= MOST_ENDED) return;
    const idle = [...this.#ended].filter(({ run }) => run.restartAt === undefined);
    const oldest = idle.find((it) => !this.#named.has(it)) ?? idle[0];
    if (oldest) this.drop(oldest);
  }

  /** Call it after each change of a run. */
  changed({ job, run }: Entry): void {
    if (this.#byJob.has(job.id)) this.#held.keep(job.id, run);
    this.#watchers.notify();
  }

  tell(entry: Entry, news: News[]): void {
    if (entry.job.facts.notify !== "never") addNotices(entry.run, news);
    this.changed(entry);
  }

  watch(watcher: () => void): Unsubscribe {
    return this.#watchers.watch(watcher);
  }

  /** Starts the watch, or starts it anew with another `alert`. */
  watchHealth(entry: Entry): void {
    const { job, run } = entry;
    this.#unwatch(entry);
    if (job.facts.name === undefined || job.ended || !job.execution || run.recipe.params.alert === "") return;
    this.#watched.set(entry, new Health(run, job.execution, (news) => this.tell(entry, news)));
    this.#portCheck ??= setTimeout(() => this.#checkPorts(), PORT_CHECK_MS);
  }

  #unwatch(entry: Entry): void {
    this.#watched.get(entry)?.stop();
    this.#watched.delete(entry);
  }

  async #checkPorts(): Promise<void> {
    const startedAt = performance.now();
    await lookAtPorts([...this.#watched.values()].map(({ execution }) => execution));
    for (const health of this.#watched.values()) health.checkPorts();
    const pauseMs = Math.min(
      Math.max(PORT_CHECK_MS, PAUSE_PER_LOOK * (performance.now() - startedAt)),
      LONGEST_PAUSE_MS,
    );
    this.#portCheck = this.#watched.size > 0 ? setTimeout(() => this.#checkPorts(), pauseMs) : undefined;
  }
}
