import type { Database } from "./database.js";

/** Only that a named shell exists is stored, so that the loss of its state can be told. */
export class ShellTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  remember(id: string, usedAt: number): void {
    this.#db.run("INSERT OR REPLACE INTO shells (id, used_at) VALUES (?, ?)", id, usedAt);
  }

  /** Whether it was known. */
  forget(id: string): boolean {
    return this.#db.run("DELETE FROM shells WHERE id = ?", id) > 0;
  }

  forgetUnusedSince(time: number): void {
    this.#db.run("DELETE FROM shells WHERE used_at < ?", time);
  }
}
