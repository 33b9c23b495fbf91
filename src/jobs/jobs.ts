import { channel } from "node:diagnostics_channel";
import type { Unsubscribe } from "../engine/watchers.js";
import { HawserError } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { shellQuote } from "../protocol/quote.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Archive, IntentOptions } from "./archive.js";
import { Job, type Transition } from "./job.js";
import type { Effect } from "./state.js";

/** Ended jobs stay in memory for a while, because they are usually read more than once. */
const RECENT_JOBS = 16;
const LISTED_ENDED_JOBS = 10;

/** Names each point of a transition as it is reached: `ended`, then `ended:mirror` once that effect is done. */
const points = channel("hawser:transition");

/** Makes and finds jobs, and carries out the effects of their transitions. */
export class Jobs {
  readonly #archive: Archive;
  /** Jobs that run or have leftovers, by scope. */
  readonly #live = new Map<string, Map<string, Job>>();
  readonly #recent = new Map<string, Job>();
  readonly #subscribers = new Set<(transition: Transition) => void>();
  #liveCount = 0;

  constructor(archive: Archive) {
    this.#archive = archive;
  }

  /** Records the intent, which comes before any launch. */
  create(record: StoredJob, options: IntentOptions): Job {
    if (this.#liveCount >= LIMITS.runningJobs) {
      const message = `${LIMITS.runningJobs} jobs are running, which is the limit. Wait for some, or kill them.`;
      throw new HawserError("limit_exceeded", message);
    }
    this.#archive.recordIntent(record, options);
    const job = new Job(record, this.#archive.logPathOf(record.jobId, true), this.#onTransition, true);
    job.apply({ type: "recorded" });
    return job;
  }

  /** A job that had processes when an earlier keeper last saved it. */
  restore(record: StoredJob): Job {
    const job = this.of(record);
    job.apply({ type: "restored" });
    return job;
  }

  /** Calls `subscriber` after each transition of any job, once its effects are done. */
  subscribe(subscriber: (transition: Transition) => void): Unsubscribe {
    this.#subscribers.add(subscriber);
    return () => this.#subscribers.delete(subscriber);
  }

  get liveCount(): number {
    return this.#liveCount;
  }

  /** With no scope, those of every scope. */
  live(scope?: string): Job[] {
    if (scope !== undefined) return [...(this.#live.get(scope)?.values() ?? [])];
    return [...this.#live.values()].flatMap((jobs) => [...jobs.values()]);
  }

  list(scope?: string, maxEnded = LISTED_ENDED_JOBS): Job[] {
    const { records, unsaved } = this.#archive;
    const ended = records.latestEnded(scope, maxEnded).reverse();
    const failed = [...unsaved.values()].filter(
      (job) => job.saveFailure && (scope ?? job.facts.scope) === job.facts.scope,
    );
    return [...new Set([...this.live(scope), ...ended.map((record) => this.of(record)), ...failed])];
  }

  lookUp(scope: string, id: string): Job | undefined {
    const known = this.#inMemory(scope, id);
    if (known) return known.facts.scope === scope ? known : undefined;
    const record = this.#archive.records.byId(id);
    return record?.scope === scope ? this.remember(this.of(record)) : undefined;
  }

  /** The job with this id or this unique start of one, or an error for its caller. */
  find(scope: string, id: string, { namesScope = false } = {}): Job {
    const job = this.lookUp(scope, id);
    if (job) return job;
    const [record, other] = id !== "" ? this.#archive.records.byPrefix(scope, id) : [];
    if (other) throw new HawserError("invalid_params", `${id} starts the id of more than one job. Give more of it.`);
    if (record) return this.remember(this.of(record));
    const elsewhere = namesScope ? this.#archive.records.byId(id)?.scope : undefined;
    const advice =
      elsewhere === undefined
        ? (this.#archive.explainMissing(scope) ?? "The list action shows the ids.")
        : `It is a job of another scope: add --scope ${shellQuote(elsewhere)}`;
    throw new HawserError("job_not_found", `No background process ${id}. ${advice}`);
  }

  /** The job that a stored record stands for, which in memory may be further on. */
  of(record: StoredJob): Job {
    const { scope, jobId } = record;
    return this.#inMemory(scope, jobId) ?? new Job(record, this.#archive.logPathOf(jobId, false), this.#onTransition);
  }

  remember(job: Job): Job {
    this.#recent.set(job.id, job);
    for (const oldest of this.#recent.keys()) {
      if (this.#recent.size <= RECENT_JOBS) break;
      this.#recent.delete(oldest);
    }
    return job;
  }

  /** For ended jobs that the archive no longer has: by default, all. */
  forget(ids: Iterable<string> = this.#recent.keys()): void {
    for (const id of ids) this.#recent.delete(id);
  }

  readonly #onTransition = (transition: Transition): void => {
    const { job, change, effects } = transition;
    const reach = (point: string): unknown => points.hasSubscribers && points.publish({ jobId: job.id, point });
    reach(change.type);
    for (const effect of effects) {
      this.#perform(effect, job);
      reach(`${change.type}:${typeof effect === "string" ? effect : "kill"}`);
    }
    for (const subscriber of this.#subscribers) subscriber(transition);
  };

  #perform(effect: Effect, job: Job): void {
    if (typeof effect === "object") return void job.kill(effect.kill);
    if (effect === "hold") return void this.#hold(job);
    if (effect === "release") return void this.#release(job);
    if (effect === "delete") this.forget([job.id]);
    this.#archive.perform(effect, job);
  }

  #hold(job: Job): void {
    const { scope } = job.facts;
    this.#live.set(scope, (this.#live.get(scope) ?? new Map()).set(job.id, job));
    this.#liveCount++;
  }

  #release(job: Job): void {
    const { scope } = job.facts;
    const inScope = this.#live.get(scope);
    if (inScope?.delete(job.id)) this.#liveCount--;
    if (inScope?.size === 0) this.#live.delete(scope);
    job.processes = undefined;
    this.remember(job);
  }

  #inMemory(scope: string, id: string): Job | undefined {
    return this.#live.get(scope)?.get(id) ?? this.#archive.unsaved.get(id) ?? this.#recent.get(id);
  }
}
