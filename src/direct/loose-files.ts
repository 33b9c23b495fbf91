import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { JobOutput } from "../engine/job-output.js";
import type { Archive } from "../jobs/archive.js";
import type { Job } from "../jobs/job.js";
import { DEFAULT_RETENTION, expired } from "../jobs/retention.js";
import type { StoreEffect } from "../jobs/state.js";
import { directRecords, RECORD_SUFFIX, writableDirectDir } from "../protocol/direct-files.js";
import { readSettings } from "../settings/read-settings.js";
import type { Expirable } from "../store/job-table.js";
import type { StoredJob } from "../store/stored-job.js";

const SWEEP_MS = 10 * 60_000;

/**
 * What direct mode keeps of a job, where it can write at all: its log, and once it has ended its record beside that.
 * Many processes share the directory, and none owns it, so nothing here is ever the reason for a failure.
 */
export class LooseFiles implements Archive {
  readonly unsaved = new Map<string, Job>();
  readonly #stateDir: string;
  readonly #cause: () => string;

  readonly records: Archive["records"] = {
    byId: (id) => this.#read(id).find(({ jobId }) => jobId === id),
    byPrefix: (scope, prefix) => this.#read(prefix).filter((record) => record.scope === scope),
    latestEnded: (scope, limit) =>
      this.#read("")
        .filter((record) => (scope ?? record.scope) === record.scope)
        .sort((a, b) => b.createdAt - a.createdAt)
        .slice(0, limit),
  };

  constructor(stateDir: string, cause: () => string) {
    this.#stateDir = stateDir;
    this.#cause = cause;
  }

  logPathOf(jobId: string, isNew: boolean): string | undefined {
    if (!isNew) return directRecords(this.#stateDir, jobId)[0]?.slice(0, -RECORD_SUFFIX.length);
    const directory = writableDirectDir(this.#stateDir);
    return directory && join(directory, jobId);
  }

  explainMissing(): string {
    return `Only commands that ran in direct mode can be seen here, because ${this.#cause()}.`;
  }

  recordIntent(): void {}

  perform(effect: StoreEffect, job: Job): void {
    const { logPath } = job;
    if (logPath === undefined) return;
    try {
      if (effect === "delete") remove(logPath);
      else if (effect === "save" && job.ended) this.#save(logPath, job);
    } catch {
      // The disk is full, or the directory has been cleaned. The answer has the outcome all the same.
    }
  }

  /** No other process can see its leftovers, so to them it is released. */
  #save(logPath: string, { record, output }: Job): void {
    const kept = { ...record, storedBytes: record.storedBytes ?? output.storedBytes };
    writeFileSync(logPath + RECORD_SUFFIX, JSON.stringify(kept), { mode: 0o600 });
    const stamp = join(logPath, "../swept");
    if (Date.now() - (statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0) < SWEEP_MS) return;
    writeFileSync(stamp, "", { mode: 0o600 });
    this.#sweep();
  }

  #sweep(): void {
    const limits = { ...DEFAULT_RETENTION, ...readSettings(this.#stateDir).retention };
    const jobs = directRecords(this.#stateDir, "").flatMap((file): Expirable[] => {
      const { storedBytes = 0, createdAt = 0, durationMs = 0 } = readRecord(file) ?? {};
      return [{ id: file.slice(0, -RECORD_SUFFIX.length), bytes: storedBytes, endedAt: createdAt + durationMs }];
    });
    jobs.sort((a, b) => a.endedAt - b.endedAt);
    const total = jobs.reduce((sum, { bytes }) => sum + bytes, 0);
    for (const { id } of expired({ oldest: () => jobs }, total, limits)) remove(id);
  }

  #read(prefix: string): StoredJob[] {
    return directRecords(this.#stateDir, prefix).flatMap((file) => readRecord(file) ?? []);
  }
}

/** Nothing for one that is being written, or has just been deleted. */
function readRecord(file: string): StoredJob | undefined {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return undefined;
  }
}

function remove(logPath: string): void {
  JobOutput.remove(logPath);
  rmSync(logPath + RECORD_SUFFIX, { force: true });
}
