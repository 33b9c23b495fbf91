import { join } from "node:path";
import { HawserError, messageOf } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";
import type { Retention } from "../settings/settings.js";
import type { Store } from "../store/store.js";
import type { StoredJob } from "../store/stored-job.js";
import { Events } from "./events.js";
import { Job } from "./job.js";
import { JobOutput } from "./job-output.js";
import { expired } from "./retention.js";

/** Ended jobs stay in memory for a while, because they are usually read more than once. */
const RECENT_JOBS = 16;
const LISTED_ENDED_JOBS = 10;
const RETRY_SAVE_MS = 1000;
/** What a job costs on disk beside its text: a file's block and a row. */
const OVERHEAD_BYTES = 4 * KIB;

/** Finds jobs, in memory or in the store, and keeps the two in step. */
export class Registry {
  readonly store: Store;
  readonly events: Events;
  /** Called when no job has a process any more. */
  onIdle: () => void = () => {};
  /** Told of each outcome just before it is stored, and of each job just before it is deleted. */
  mirror: { take(job: Job): void; forget(record: StoredJob): void; bytesInState(job: Job): number } | undefined;
  readonly #logDir: string;
  readonly #retention: () => Required<Retention>;
  /** Jobs that run or have leftovers, by scope. */
  readonly #live = new Map<string, Map<string, Job>>();
  readonly #recent = new Map<string, Job>();
  readonly #unsaved = new Map<string, Job>();
  /** Ended jobs whose ending is not stored yet. */
  readonly #untold = new WeakSet<Job>();
  readonly #removed = new WeakSet<Job>();
  #liveCount = 0;
  #storedBytes: number | undefined;
  #flushPlanned = false;

  constructor(store: Store, logDir: string, retention: () => Required<Retention>) {
    this.store = store;
    this.events = new Events(store.endings);
    this.#logDir = logDir;
    this.#retention = retention;
    store.db.onReplaced = () => {
      this.#storedBytes = undefined;
      this.#recent.clear();
      for (const { record } of this.live()) store.jobs.save(record);
    };
  }

  get liveCount(): number {
    return this.#liveCount;
  }

  /** With no scope, those of every scope. */
  live(scope?: string): Job[] {
    const scopes = scope === undefined ? [...this.#live.values()] : [this.#live.get(scope)];
    return scopes.flatMap((jobs) => [...(jobs?.values() ?? [])]);
  }

  list(scope?: string): Job[] {
    const ended = this.store.jobs.latestEnded(scope, LISTED_ENDED_JOBS).reverse();
    const unsaved = [...this.#unsaved.values()].filter(
      (job) => job.unsaved && (scope ?? job.record.scope) === job.record.scope,
    );
    return [...new Set([...this.live(scope), ...ended.map((record) => this.jobOf(record)), ...unsaved])];
  }

  lookUp(scope: string, id: string): Job | undefined {
    const known = this.#inMemory(scope, id);
    if (known) return known.record.scope === scope ? known : undefined;
    const record = this.store.jobs.byId(id);
    return record?.scope === scope ? this.#remember(this.jobOf(record)) : undefined;
  }

  /** The job, or an error for its caller. */
  find(scope: string, id: string, { byPrefix = false } = {}): Job {
    const job = this.lookUp(scope, id);
    if (job) return job;
    const [record, other] = byPrefix && id !== "" ? this.store.jobs.byPrefix(scope, id) : [];
    if (other) throw new HawserError("invalid_params", `${id} starts the id of more than one job. Give more of it.`);
    if (record) return this.#remember(this.jobOf(record));
    const advice = this.store.db.damage.tell(scope) ?? "The list action shows the ids.";
    throw new HawserError("job_not_found", `No background process ${id}. ${advice}`);
  }

  findByKey(scope: string, key: string): Job | undefined {
    const record = this.store.jobs.byKey(scope, key);
    return record && this.#remember(this.jobOf(record));
  }

  jobOf(record: StoredJob): Job {
    return this.#inMemory(record.scope, record.jobId) ?? new Job(record, join(this.#logDir, record.jobId));
  }

  /** From now on the job has processes. */
  hold(job: Job): void {
    const { scope } = job.record;
    this.#live.set(scope, (this.#live.get(scope) ?? new Map()).set(job.id, job));
    this.#liveCount++;
  }

  /** No process of the job is left. Save it afterwards. */
  release(job: Job): void {
    const { record } = job;
    const inScope = this.#live.get(record.scope);
    if (!inScope?.delete(job.id)) return;
    if (inScope.size === 0) this.#live.delete(record.scope);
    job.tree = undefined;
    const mirrored = this.mirror?.bytesInState(job) ?? 0;
    record.storedBytes = job.output.storedBytes + mirrored + Buffer.byteLength(record.command) + OVERHEAD_BYTES;
    if (this.#storedBytes !== undefined) this.#storedBytes += record.storedBytes;
    if (this.#overLimit) this.#planFlush(setImmediate);
    this.#remember(job);
    if (--this.#liveCount === 0) this.onIdle();
  }

  /** Stores the job's outcome together with its ending. */
  saveOutcome(job: Job): void {
    this.mirror?.take(job);
    if (job.record.handedBack) this.#untold.add(job);
    this.save(job);
  }

  /** A failure, as on a full disk, stops no job: the state stays in memory, and saving is tried again. */
  save(job: Job): void {
    if (this.#removed.has(job)) return;
    try {
      if (this.#untold.has(job)) this.#saveWithEnding(job);
      else this.store.jobs.save(job.record);
      job.unsaved = undefined;
      this.#unsaved.delete(job.id);
    } catch (error) {
      job.unsaved = messageOf(error);
      this.#unsaved.set(job.id, job);
      this.#planFlush((flush) => setTimeout(flush, RETRY_SAVE_MS));
    }
  }

  /** For a change that need not delay an answer. */
  saveSoon(job: Job): void {
    // A call may have held on to the job for so long that it was forgotten here, and deleted since.
    if (!this.#inMemory(job.record.scope, job.id) && !this.store.jobs.byId(job.id)) return;
    this.#unsaved.set(job.id, job);
    this.#planFlush(setImmediate);
  }

  flush(): void {
    this.#flushPlanned = false;
    for (const job of [...this.#unsaved.values()]) this.save(job);
    if (this.#overLimit) this.expire();
  }

  remove(job: Job): void {
    job.run?.child.close();
    job.output.close();
    this.release(job);
    this.#removed.add(job);
    this.#delete([{ id: job.id, bytes: job.record.storedBytes ?? 0 }]);
  }

  /** Deletes the ended jobs that retention no longer covers, a batch at a time. */
  expire(): void {
    try {
      this.#storedBytes ??= this.store.jobs.storedBytes();
      const batch = expired(this.store.jobs, this.#storedBytes, this.#retention());
      if (batch.length === 0) return;
      this.#delete(batch);
      setImmediate(() => this.expire());
    } catch {
      // The store cannot be written now. The next sweep tries again.
    }
  }

  get #overLimit(): boolean {
    return (this.#storedBytes ?? 0) > this.#retention().totalBytes;
  }

  #delete(jobs: { id: string; bytes: number }[]): void {
    // Logs first: on a full disk that makes the room to write the store.
    for (const { id } of jobs) {
      JobOutput.remove(join(this.#logDir, id));
      const record = this.store.jobs.byId(id);
      if (record) this.mirror?.forget(record);
    }
    this.store.db.transaction(() => {
      for (const { id } of jobs) this.store.jobs.delete(id);
    });
    for (const { id, bytes } of jobs) {
      const cached = this.#recent.get(id);
      if (cached) this.#removed.add(cached);
      this.#recent.delete(id);
      this.#unsaved.delete(id);
      if (this.#storedBytes !== undefined) this.#storedBytes -= bytes;
    }
  }

  #saveWithEnding(job: Job): void {
    const ending = this.store.db.transaction(() => {
      this.store.jobs.save(job.record);
      return this.events.record(job);
    });
    this.#untold.delete(job);
    this.events.publish(ending);
  }

  #planFlush(schedule: (flush: () => void) => unknown): void {
    if (!this.#flushPlanned) schedule(() => this.flush());
    this.#flushPlanned = true;
  }

  #inMemory(scope: string, id: string): Job | undefined {
    return this.#live.get(scope)?.get(id) ?? this.#unsaved.get(id) ?? this.#recent.get(id);
  }

  #remember(job: Job): Job {
    this.#recent.set(job.id, job);
    for (const oldest of this.#recent.keys()) {
      if (this.#recent.size <= RECENT_JOBS) break;
      this.#recent.delete(oldest);
    }
    return job;
  }
}
