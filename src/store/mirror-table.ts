import type { MirrorEntry } from "../protocol/settings.js";
import type { Database } from "./database.js";
import type { MirrorTarget } from "./stored-job.js";

/** An entry that its mirror has not taken yet. It holds the bytes, since the job may be removed meanwhile. */
export interface OwedEntry extends Omit<MirrorEntry, "bytes"> {
  target: MirrorTarget;
  base64: string;
}

export class MirrorTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  owe(entry: OwedEntry): void {
    this.#db.run(
      "INSERT OR IGNORE INTO mirrors VALUES (?, ?, ?, ?)",
      entry.jobId,
      entry.scope,
      Number(entry.target === "host"),
      JSON.stringify(entry),
    );
  }

  owed(): { jobId: string; scope: string; toHost: number }[] {
    return this.#db.all("SELECT job_id AS jobId, scope, to_host AS toHost FROM mirrors");
  }

  entry(jobId: string): OwedEntry | undefined {
    const row = this.#db.get<{ entry: string }>("SELECT entry FROM mirrors WHERE job_id = ?", jobId);
    return row && JSON.parse(row.entry);
  }

  settle(jobId: string): void {
    this.#db.run("DELETE FROM mirrors WHERE job_id = ?", jobId);
  }
}
