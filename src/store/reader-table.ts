import type { Database } from "./database.js";

/** When a reader last called, so that the next keeper knows whether it is still there. */
export interface SeenReader {
  id: string;
  seenAt: number;
  /** The process that it lasts as long as. */
  pid: number | null;
}

/** Made on first use, since a store of version 0.1 lacks it. */
const CREATE =
  "CREATE TABLE IF NOT EXISTS readers (id TEXT PRIMARY KEY, seen_at INTEGER NOT NULL, pid INTEGER) WITHOUT ROWID";

export class ReaderTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  all(): SeenReader[] {
    this.#db.run(CREATE);
    return this.#db.select("json_object('id', id, 'seenAt', seen_at, 'pid', pid)", "readers");
  }

  save({ id, seenAt, pid }: SeenReader): void {
    this.#db.run(CREATE);
    this.#db.run("INSERT OR REPLACE INTO readers (id, seen_at, pid) VALUES (?, ?, ?)", id, seenAt, pid);
  }

  delete(id: string): void {
    this.#db.run(CREATE);
    this.#db.run("DELETE FROM readers WHERE id = ?", id);
  }
}
