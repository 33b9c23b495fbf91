import type { JobTable } from "../store/job-table.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Job } from "./job.js";
import type { StoreEffect } from "./state.js";

export interface IntentOptions {
  /** The intent must survive a power cut too. */
  synced?: boolean;
  /** Stores more with the intent, all or nothing. */
  alsoRecord?(): void;
}

/** Where jobs are kept beyond memory: a keeper's store, or the files that direct mode leaves. */
export interface Archive {
  readonly records: Pick<JobTable, "byId" | "byPrefix" | "latestEnded">;
  /** Jobs whose latest state is in memory alone. */
  readonly unsaved: ReadonlyMap<string, Job>;
  /** Nothing, if there is nowhere to keep a log. */
  logPathOf(jobId: string, isNew: boolean): string | undefined;
  /** Throws `store_failed` if it cannot. */
  recordIntent(record: StoredJob, options: IntentOptions): void;
  perform(effect: StoreEffect, job: Job): void;
  /** Why an id may be unknown here, if there is a special reason. */
  explainMissing(scope: string): string | undefined;
}
