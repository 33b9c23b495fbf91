import type { MirrorEntry } from "../settings/settings.js";
import type { Database } from "./database.js";
import type { MirrorTarget } from "./stored-job.js";

/** An entry that its mirror has not taken yet. It holds the bytes, since the job may be removed meanwhile. */
export interface PendingEntry extends Omit<MirrorEntry, "bytes"> {
  target: MirrorTarget;
  base64: string;
}

export class MirrorTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add(entry: PendingEntry): void {
    this.#db.run(
      "INSERT OR IGNORE INTO mirrors (job_id, scope, to_host, entry) VALUES (?, ?, ?, ?)",
      entry.jobId,
      entry.scope,
      Number(entry.target === "host"),
      JSON.stringify(entry),
    );
  }

  pending(): { jobId: string; scope: string; toHost: number }[] {
    return this.#db.select("json_object('jobId', job_id, 'scope', scope, 'toHost', to_host)", "mirrors");
  }

  entry(jobId: string): PendingEntry | undefined {
    return this.#db.select<PendingEntry>("entry", "mirrors WHERE job_id = ?", jobId)[0];
  }

  settle(jobId: string): void {
    this.#db.run("DELETE FROM mirrors WHERE job_id = ?", jobId);
  }
}
