import type { Database } from "./database.js";

/** What a name stands for in a scope. How to start it again is never stored. */
export interface StoredService {
  port: number | null;
  /** Its latest job, which retention may have deleted. */
  jobId: string | null;
}

/** A store of version 0.1 lacks it. */
const CREATE = `CREATE TABLE IF NOT EXISTS services (
  scope TEXT NOT NULL, name TEXT NOT NULL, port INTEGER UNIQUE, job_id TEXT, used_at INTEGER NOT NULL,
  PRIMARY KEY (scope, name)
) WITHOUT ROWID`;

export class ServiceTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
    try {
      // Later the disk may be full, and a `list` would then fail for want of this table.
      db.run(CREATE);
    } catch {
      // It is full already. Each use tries again.
    }
  }

  byName(scope: string, name: string): StoredService | undefined {
    const row = "json_object('port', port, 'jobId', job_id)";
    return this.#made.select<StoredService>(row, "services WHERE scope = ? AND name = ?", scope, name)[0];
  }

  /** The latest jobs of the names that were started last. With no scope, those of every scope. */
  latestJobs(scope: string | undefined, limit: number): { scope: string; jobId: string }[] {
    const source = "services WHERE scope = ifnull(?, scope) AND job_id IS NOT NULL ORDER BY used_at DESC LIMIT ?";
    return this.#made.select("json_object('scope', scope, 'jobId', job_id)", source, scope ?? null, limit);
  }

  /** Of every scope. */
  ports(): number[] {
    return this.#made.select("port", "services WHERE port IS NOT NULL");
  }

  /** What is left out stays as it is. */
  save(scope: string, name: string, { port = null, jobId = null }: Partial<StoredService>): void {
    this.#made.run(
      `INSERT INTO services (scope, name, port, job_id, used_at) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (scope, name) DO UPDATE
       SET port = ifnull(excluded.port, port), job_id = ifnull(excluded.job_id, job_id), used_at = excluded.used_at`,
      scope,
      name,
      port,
      jobId,
      Date.now(),
    );
  }

  /** Forgets the names under which nothing runs, but for the `kept` that were started last. */
  prune(kept: number): void {
    this.#made.run(
      `DELETE FROM services WHERE (scope, name) IN (
         SELECT scope, name FROM services WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id = job_id AND stored_bytes IS NULL)
         ORDER BY used_at DESC LIMIT -1 OFFSET ?)`,
      kept,
    );
  }

  get #made(): Database {
    this.#db.run(CREATE);
    return this.#db;
  }
}
