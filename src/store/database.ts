import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import Sqlite from "libsql";
import { errnoOf, HawserError, isHawserError, messageOf } from "../protocol/errors.js";
import { Damage, DamageError, isDamage, parseStored } from "./damage.js";
import { ADD_FREE_PAGES, FEWEST_FREE_PAGES, Reserve } from "./reserve.js";

export const FORMAT_VERSION = 1;

const SCHEMA = `
  CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    key TEXT,
    ended_at INTEGER,
    stored_bytes INTEGER,
    data TEXT NOT NULL
  );
  CREATE UNIQUE INDEX jobs_by_key ON jobs (scope, key) WHERE key IS NOT NULL;
  CREATE INDEX jobs_by_end ON jobs (scope, ended_at) WHERE ended_at IS NOT NULL;
  CREATE INDEX jobs_with_processes ON jobs (seq) WHERE stored_bytes IS NULL;
  CREATE TABLE endings (
    seq INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    reader TEXT NOT NULL,
    announced INTEGER NOT NULL,
    event TEXT
  );
  CREATE INDEX endings_by_reader ON endings (scope, reader, announced);
  CREATE TABLE shells (id TEXT PRIMARY KEY);
  CREATE TABLE finalizers (job_id TEXT PRIMARY KEY, scope TEXT NOT NULL, sandbox TEXT NOT NULL);
  CREATE TABLE mirrors (job_id TEXT PRIMARY KEY, scope TEXT NOT NULL, to_host INTEGER NOT NULL, entry TEXT NOT NULL);
  PRAGMA user_version = ${FORMAT_VERSION};
`;

/** A quota that has run out shows as a failed write. */
const NO_ROOM = ["SQLITE_FULL", "SQLITE_IOERR_WRITE"];

export const IN_MEMORY = ":memory:";

type Value = string | number | null;

/** The SQLite file: its format, its statements, and what happens when it is damaged or the disk is full. */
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
    if (!this.#reserve || !NO_ROOM.includes(errnoOf(error) ?? "")) throw error;
    return this.#reserve.lend(() => {
      // After this the write-ahead log is written over from its start, and need not grow.
      this.#connection.exec("PRAGMA wal_checkpoint(RESTART)");
      return work();
    });
  }

  #failure(cause: unknown): HawserError {
    if (isHawserError(cause)) return cause;
    return new HawserError("store_failed", `The job store ${this.#path} failed: ${messageOf(cause)}.`, { cause });
  }
}

function open(path: string): Sqlite.Database {
  if (path === IN_MEMORY) return withSchema(new Sqlite(path));
  if (!existsSync(path) && !existsSync(`${path}-wal`)) create(path);
  // SQLite would take it for a new store, and delete its write-ahead log.
  if (!statSync(path, { throwIfNoEntry: false })?.size) throw new DamageError("its main file is empty or missing");

  const connection = new Sqlite(path);
  connection.exec("PRAGMA locking_mode = EXCLUSIVE");
  const [{ user_version: format }] = connection.prepare("PRAGMA user_version").all() as [{ user_version: number }];
  if (format > FORMAT_VERSION) {
    throw new HawserError(
      "version_mismatch",
      `The job store ${path} has format ${format}, and this Hawser reads up to ${FORMAT_VERSION}. It was left untouched. Upgrade Hawser, or set HAWSER_HOME to another directory.`,
    );
  }
  try {
    // Damage in the places that every call needs shows now, and not in the middle of one.
    connection.exec("SELECT max(seq) FROM jobs; SELECT count(*) FROM jobs WHERE stored_bytes IS NULL");
    connection.exec("SELECT count(*) FROM endings");
  } catch (error) {
    throw errnoOf(error) === "SQLITE_ERROR" ? new DamageError(messageOf(error)) : error;
  }
  connection.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  return connection;
}

/** A store appears whole or not at all, so one that lacks a part is known to be damaged. */
function create(path: string): void {
  const draft = `${path}.new`;
  rmSync(draft, { force: true });
  const connection = withSchema(new Sqlite(draft));
  connection.exec(ADD_FREE_PAGES);
  connection.close();
  renameSync(draft, path);
}

function withSchema(connection: Sqlite.Database): Sqlite.Database {
  connection.exec(`PRAGMA journal_mode = MEMORY; BEGIN; ${SCHEMA} COMMIT`);
  return connection;
}
