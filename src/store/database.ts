import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import Sqlite from "libsql";
import { errnoOf, HawserError, isHawserError, messageOf } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";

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
  PRAGMA user_version = ${FORMAT_VERSION};
`;

/** Given up when the disk is full, so that the jobs which were running can still have their outcomes recorded. */
const RESERVE_BYTES = 512 * KIB;

export const IN_MEMORY = ":memory:";

type Value = string | number | null;

/** The SQLite file: its format, its statements, and what happens when it is damaged or the disk is full. */
export class Database {
  /** Set once a damaged store has been set aside. */
  damageReport: string | undefined;
  readonly #path: string;
  readonly #statements = new Map<string, Sqlite.Statement>();
  #connection: Sqlite.Database;
  #inTransaction = false;

  constructor(path: string) {
    this.#path = path;
    try {
      this.#connection = open(path);
    } catch (error) {
      if (!isDamage(error)) throw this.#failure(error);
      this.#connection = this.#replaceDamaged(error);
    }
    if (path !== IN_MEMORY) this.#reserveSpace();
  }

  run(sql: string, ...values: Value[]): number {
    return this.#guarded(() => this.#statement(sql).run(values).changes);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#guarded(() => this.#statement(sql).all(values) as Row[]);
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

  #statement(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #guarded<Result>(work: () => Result): Result {
    if (this.#inTransaction) return work();
    try {
      return work();
    } catch (error) {
      // A statement that failed stays failed in this binding.
      this.#statements.clear();
      if (isDamage(error)) {
        this.#connection = this.#replaceDamaged(error);
        throw new HawserError("store_failed", `${this.damageReport} Repeat the call.`, { cause: error });
      }
      if (errnoOf(error) !== "SQLITE_FULL" || !existsSync(this.#reservePath)) throw this.#failure(error);
      rmSync(this.#reservePath);
      return this.#guarded(work);
    }
  }

  #replaceDamaged(error: unknown): Sqlite.Database {
    const aside = `${this.#path}.damaged-${Date.now()}`;
    for (const suffix of ["", "-wal"]) {
      if (existsSync(this.#path + suffix)) renameSync(this.#path + suffix, aside + suffix);
    }
    this.damageReport = `The job store was damaged (${messageOf(error)}) and is set aside as ${aside}. Earlier jobs and their keys are no longer known.`;
    return open(this.#path);
  }

  get #reservePath(): string {
    return `${this.#path}.reserve`;
  }

  #reserveSpace(): void {
    try {
      if (!existsSync(this.#reservePath)) writeFileSync(this.#reservePath, Buffer.alloc(RESERVE_BYTES));
    } catch {
      rmSync(this.#reservePath, { force: true });
    }
  }

  #failure(cause: unknown): HawserError {
    if (isHawserError(cause)) return cause;
    return new HawserError("store_failed", `The job store ${this.#path} failed: ${messageOf(cause)}.`, { cause });
  }
}

function open(path: string): Sqlite.Database {
  const connection = new Sqlite(path);
  connection.exec("PRAGMA locking_mode = EXCLUSIVE");
  const [{ user_version: format }] = connection.prepare("PRAGMA user_version").all() as [{ user_version: number }];
  if (format > FORMAT_VERSION) {
    throw new HawserError(
      "version_mismatch",
      `The job store ${path} has format ${format}, and this Hawser reads up to ${FORMAT_VERSION}. It was left untouched. Upgrade Hawser, or set HAWSER_HOME to another directory.`,
    );
  }
  connection.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  if (format === 0) connection.exec(`BEGIN; ${SCHEMA} COMMIT`);
  // Damage in the places that every call needs shows now, and not in the middle of one.
  connection.exec("SELECT max(seq) FROM jobs; SELECT count(*) FROM jobs WHERE stored_bytes IS NULL");
  connection.exec("SELECT count(*) FROM endings");
  return connection;
}

function isDamage(error: unknown): boolean {
  return /malformed|not a database/.test(messageOf(error)) && !isHawserError(error);
}
