import { join } from "node:path";
import { JobOutput } from "../engine/job-output.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { JobTable } from "../store/job-table.js";
import type { Store } from "../store/store.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Archive, IntentOptions } from "./archive.js";
import type { Events } from "./events.js";
import type { Job } from "./job.js";
import type { Mirror } from "./mirror.js";
import type { StoreEffect } from "./state.js";

const RETRY_SAVE_MS = 1000;

/** Keeps a keeper's jobs in its store. A write that fails, as on a full disk, stops no job and is tried again. */
export class Persistence implements Archive {
  readonly records: JobTable;
  readonly unsaved = new Map<string, Job>();
  readonly #store: Store;
  readonly #logDir: string;
  readonly #events: Events;
  readonly #mirror: Mirror;
  /** Ended jobs whose ending is not stored yet. */
  readonly #endingOwed = new WeakSet<Job>();
  #flushPlanned = false;

  constructor(store: Store, logDir: string, events: Events, mirror: Mirror) {
    this.records = store.jobs;
    this.#store = store;
    this.#logDir = logDir;
    this.#events = events;
    this.#mirror = mirror;
  }

  logPathOf(jobId: string): string {
    return join(this.#logDir, jobId);
  }

  explainMissing(scope: string): string | undefined {
    return this.#store.db.damage.tell(scope);
  }

  recordIntent(record: StoredJob, { synced, alsoRecord }: IntentOptions): void {
    const save = (): void => {
      this.records.save(record);
      alsoRecord?.();
    };
    try {
      if (synced || alsoRecord) this.#store.db.transaction(save, { synced });
      else save();
    } catch (cause) {
      throw new HawserError("store_failed", `${messageOf(cause)} Nothing was run.`, { cause });
    }
  }

  perform(effect: StoreEffect, job: Job): void {
    switch (effect) {
      case "mirror":
        return void this.#mirror.take(job);
      case "save-with-ending":
        this.#endingOwed.add(job);
        return void this.#save(job);
      case "save":
        return void this.#save(job);
      case "save-soon":
        return void this.#saveLater(job, setImmediate);
      case "delete":
        return void this.delete([job.id]);
    }
  }

  flush(): void {
    this.#flushPlanned = false;
    for (const job of [...this.unsaved.values()]) this.#save(job, !job.saveFailure);
  }

  delete(ids: string[]): void {
    // Logs first: on a full disk that makes the room to write the store.
    for (const id of ids) {
      this.unsaved.delete(id);
      JobOutput.remove(this.logPathOf(id));
      const record = this.records.byId(id);
      if (record) this.#mirror.forget(record);
    }
    this.#store.db.transaction(() => {
      for (const id of ids) this.records.delete(id);
    });
  }

  /** A call may hold on to a job until retention has deleted it, so a late save only updates. */
  #save(job: Job, updateOnly = false): void {
    try {
      if (this.#endingOwed.has(job)) this.#saveWithEnding(job);
      else if (updateOnly) this.records.update(job.record);
      else this.records.save(job.record);
      job.saveFailure = undefined;
      this.unsaved.delete(job.id);
    } catch (error) {
      job.saveFailure = messageOf(error);
      this.#saveLater(job, (flush) => setTimeout(flush, RETRY_SAVE_MS));
    }
  }

  #saveWithEnding(job: Job): void {
    const ending = this.#store.db.transaction(() => {
      this.records.save(job.record);
      return this.#events.record(job);
    });
    this.#endingOwed.delete(job);
    this.#events.publish(ending);
  }

  #saveLater(job: Job, schedule: (flush: () => void) => unknown): void {
    this.unsaved.set(job.id, job);
    if (!this.#flushPlanned) schedule(() => this.flush());
    this.#flushPlanned = true;
  }
}
