import { statSync } from "node:fs";
import type Sqlite from "libsql";
import { errnoOf, HawserError, isHawserError, messageOf } from "../protocol/errors.js";
import { Damage, isDamage, parseStored } from "./damage.js";
import { IN_MEMORY, open } from "./format.js";
import { ADD_FREE_PAGES, FEWEST_FREE_PAGES, GROW_LOG, Reserve, SMALLEST_LOG_BYTES } from "./reserve.js";

type Value = string | number | null;

/** The SQLite file: its statements, and what happens when it is damaged or the disk is full. */
export class Database {
  readonly damage: Damage;
  /** Called when an empty store has taken the place of one that proved damaged in use. */
  onReplaced: () => void = () => {};
  readonly #path: string;
  readonly #reserve: Reserve | undefined;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #connection: Sqlite.Database;
  #inTransaction = false;

  constructor(path: string) {
    this.#path = path;
    this.damage = new Damage(path);
    try {
      this.#connection = open(path);
    } catch (error) {
      if (!isDamage(error)) throw this.#failure(error);
      this.damage.setAside(error);
      this.#connection = open(path);
    }
    if (path !== IN_MEMORY) this.#reserve = new Reserve(`${path}.reserve`);
    this.#reserve?.refill();
  }

  run(sql: string, ...values: Value[]): number {
    return this.#guarded(() => this.#statement(sql).run(values).changes);
  }

  /**
   * The value of the JSON `expression` for each row of `source`. Text leaves the store only this way, as bytes,
   * because the binding aborts the process on text that damage has made invalid.
   */
  select<Row>(expression: string, source: string, ...values: Value[]): Row[] {
    const sql = `SELECT CAST(${expression} AS BLOB) AS json FROM ${source}`;
    return this.#guarded(() =>
      (this.#statement(sql).all(values) as { json: ArrayBuffer }[]).map(({ json }) => parseStored(json)),
    );
  }

  /** All of `work` or none. It survives the keeper's death, and with `synced` a power cut too. */
  transaction<Result>(work: () => Result, { synced = false } = {}): Result {
    return this.#guarded(() => {
      const connection = this.#connection;
      connection.exec(synced ? "PRAGMA synchronous = FULL; BEGIN" : "BEGIN");
      this.#inTransaction = true;
      try {
        const result = work();
        connection.exec("COMMIT");
        return result;
      } finally {
        this.#inTransaction = false;
        if (connection.inTransaction) connection.exec("ROLLBACK");
        if (synced) connection.exec("PRAGMA synchronous = NORMAL");
      }
    });
  }

  /** Leaves the whole store in its main file. */
  checkpoint(): void {
    this.#guarded(() => this.#connection.exec("PRAGMA wal_checkpoint(TRUNCATE)"));
  }

  /** Sets room aside, so that records can still be written when logs no longer can. */
  reserveRoom(): void {
    if (!this.#reserve) return;
    this.#reserve.refill();
    try {
      const [free = 0] = this.select<number>("freelist_count", "pragma_freelist_count");
      if (free < FEWEST_FREE_PAGES) this.#connection.exec(`${ADD_FREE_PAGES}; PRAGMA wal_checkpoint(RESTART)`);
      const log = statSync(`${this.#path}-wal`, { throwIfNoEntry: false });
      if ((log?.size ?? 0) < SMALLEST_LOG_BYTES) this.#connection.exec(GROW_LOG);
    } catch {
      // There is none to spare now.
    }
  }

  #statement(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** Tries `work`, and once more after a fault that has a remedy. */
  #guarded<Result>(work: () => Result): Result {
    if (this.#inTransaction) return work();
    try {
      return work();
    } catch (error) {
      // A statement that failed stays failed in this binding.
      this.#statements.clear();
      try {
        return this.#retry(work, error);
      } catch (lastError) {
        this.#statements.clear();
        throw this.#failure(lastError);
      }
    }
  }

  #retry<Result>(work: () => Result, error: unknown): Result {
    if (isDamage(error)) {
      this.damage.setAside(error);
      this.#connection = open(this.#path);
      this.onReplaced();
      return work();
    }
    if (!this.#reserve || !isLackOfRoom(error)) throw error;
    const fromStartOfLog = (): Result => {
      this.#statements.clear();
      // After this the write-ahead log is written over from its start, and seldom has to grow.
      this.#connection.exec("PRAGMA wal_checkpoint(RESTART)");
      return work();
    };
    try {
      return fromStartOfLog();
    } catch (stillFailing) {
      // The reserve comes last, because whatever fills the disk may take it while it is freed.
      if (isLackOfRoom(stillFailing)) return this.#reserve.whileFreed(fromStartOfLog);
      throw stillFailing;
    }
  }

  #failure(cause: unknown): HawserError {
    if (isHawserError(cause)) return cause;
    return new HawserError("store_failed", `The job store ${this.#path} failed: ${messageOf(cause)}.`, { cause });
  }
}

/** A quota that has run out shows as a failed write. */
function isLackOfRoom(error: unknown): boolean {
  return ["SQLITE_FULL", "SQLITE_IOERR_WRITE"].includes(errnoOf(error) ?? "");
}
