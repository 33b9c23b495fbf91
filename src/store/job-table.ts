import type { Database } from "./database.js";
import type { StoredJob } from "./stored-job.js";

export interface Expirable {
  id: string;
  endedAt: number;
  bytes: number;
}

/** The records of jobs. */
export class JobTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  save(job: StoredJob): void {
    this.#db.run(
      `INSERT INTO jobs (id, scope, key, ended_at, stored_bytes, data) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE
       SET ended_at = excluded.ended_at, stored_bytes = excluded.stored_bytes, data = excluded.data`,
      job.jobId,
      job.scope,
      job.key ?? null,
      "endedAt" in job.state ? job.state.endedAt : null,
      job.storedBytes ?? null,
      JSON.stringify(job),
    );
  }

  delete(id: string): void {
    this.#db.run("DELETE FROM jobs WHERE id = ?", id);
    this.#db.run("DELETE FROM endings WHERE job_id = ?", id);
  }

  byId(id: string): StoredJob | undefined {
    return this.#select("WHERE id = ?", id)[0];
  }

  byKey(scope: string, key: string): StoredJob | undefined {
    return this.#select("WHERE scope = ? AND key = ?", scope, key)[0];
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
    return this.#db.get<{ bytes: number }>("SELECT total(stored_bytes) AS bytes FROM jobs")?.bytes ?? 0;
  }

  /** The oldest jobs of which no process is left. */
  oldest(limit: number): Expirable[] {
    return this.#db.all(
      "SELECT id, ended_at AS endedAt, stored_bytes AS bytes FROM jobs WHERE stored_bytes IS NOT NULL ORDER BY seq LIMIT ?",
      limit,
    );
  }

  #select(clause: string, ...values: (string | number)[]): StoredJob[] {
    const rows = this.#db.all<{ data: string }>(`SELECT data FROM jobs ${clause}`, ...values);
    return rows.map(({ data }) => JSON.parse(data));
  }
}
