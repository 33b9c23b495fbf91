import type { Database } from "./database.js";
import type { StoredJob } from "./stored-job.js";

export interface Expirable {
  id: string;
  endedAt: number;
  bytes: number;
}

/** A job that was there for longer than this has its place in line from its end, not from its start. */
const BRIEF_MS = 1000;

/** The records of jobs, in the order in which retention deletes them. */
export class JobTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  save(job: StoredJob): void {
    if (job.storedBytes !== undefined && Date.now() - job.createdAt > BRIEF_MS) {
      const sql = "UPDATE jobs SET seq = (SELECT max(seq) + 1 FROM jobs) WHERE id = ? AND stored_bytes IS NULL";
      this.#db.run(sql, job.jobId);
    }
    this.#db.run(
      `INSERT INTO jobs (id, scope, key, ended_at, stored_bytes, data) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE
       SET ended_at = excluded.ended_at, stored_bytes = excluded.stored_bytes, data = excluded.data`,
      job.jobId,
      job.scope,
      job.key === undefined ? null : keyColumn(job.key),
      "endedAt" in job.state ? job.state.endedAt : null,
      job.storedBytes ?? null,
      JSON.stringify(job),
    );
  }

  /** For a change that leaves its phase as it is. It does nothing if the job has been deleted. */
  update(job: StoredJob): void {
    this.#db.run("UPDATE jobs SET data = ? WHERE id = ?", JSON.stringify(job), job.jobId);
  }

  delete(id: string): void {
    this.#db.run("DELETE FROM jobs WHERE id = ?", id);
    this.#db.run("DELETE FROM endings WHERE job_id = ?", id);
  }

  byId(id: string): StoredJob | undefined {
    return this.#select("WHERE id = ?", id)[0];
  }

  byKey(scope: string, key: string): StoredJob | undefined {
    return this.#select("WHERE scope = ? AND key = ?", scope, keyColumn(key))[0];
  }

  /** At most two, which is enough to know whether the prefix is unique. */
  byPrefix(scope: string, prefix: string): StoredJob[] {
    return this.#select("WHERE id >= ? AND id < ? AND +scope = ? LIMIT 2", prefix, `${prefix}\x7f`, scope);
  }

  /** Newest first. With no scope, those of every scope. */
  latestEnded(scope: string | undefined, limit: number): StoredJob[] {
    return scope === undefined
      ? this.#select("WHERE +ended_at IS NOT NULL ORDER BY seq DESC LIMIT ?", limit)
      : this.#select("WHERE scope = ? AND ended_at IS NOT NULL ORDER BY ended_at DESC, seq DESC LIMIT ?", scope, limit);
  }

  /** The jobs that were running, or had leftovers, when they were last saved. */
  withProcesses(): StoredJob[] {
    return this.#select("WHERE stored_bytes IS NULL");
  }

  storedBytes(): number {
    return this.#db.select<number>("total(stored_bytes)", "jobs")[0] ?? 0;
  }

  /** The oldest jobs of which no process is left. */
  oldest(limit: number): Expirable[] {
    return this.#db.select(
      "json_object('id', id, 'endedAt', ended_at, 'bytes', stored_bytes)",
      "jobs WHERE stored_bytes IS NOT NULL ORDER BY seq LIMIT ?",
      limit,
    );
  }

  #select(clause: string, ...values: (string | number)[]): StoredJob[] {
    return this.#db.select("data", `jobs ${clause}`, ...values);
  }
}

/** As plain text, keys that differ only in an unpaired surrogate would be one. */
function keyColumn(key: string): string {
  return JSON.stringify(key);
}
