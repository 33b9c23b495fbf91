import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import Sqlite from "libsql";
import { errnoOf, HawserError, messageOf } from "../protocol/errors.js";
import { DamageError } from "./damage.js";
import { ADD_FREE_PAGES } from "./reserve.js";
import { FORMAT_VERSION } from "./stored-job.js";

/** "Haws" in ASCII, by which tools such as `file` can tell what the store is. */
const APPLICATION_ID = 0x48617773;

/** A value has a column only if a query needs it. The rest is JSON, to which a later release can add. */
const SCHEMA = `
  CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY, -- The order in which retention deletes
    id TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    key TEXT,                -- A JSON string
    ended_at INTEGER,
    stored_bytes INTEGER,    -- Null while the job may have processes
    data TEXT NOT NULL
  );
  CREATE UNIQUE INDEX jobs_by_key ON jobs (scope, key) WHERE key IS NOT NULL;
  CREATE INDEX jobs_by_end ON jobs (scope, ended_at) WHERE ended_at IS NOT NULL;
  CREATE INDEX jobs_with_processes ON jobs (seq) WHERE stored_bytes IS NULL;

  CREATE TABLE endings (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, -- Never used again, so that it can serve as a cursor
    job_id TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    reader TEXT NOT NULL,
    announced INTEGER NOT NULL,
    event TEXT
  );
  CREATE INDEX endings_by_reader ON endings (scope, reader);
  CREATE INDEX endings_unannounced ON endings (scope, reader) WHERE announced = 0;
  CREATE INDEX endings_with_events ON endings (scope) WHERE event IS NOT NULL;

  CREATE TABLE shells (id TEXT PRIMARY KEY, used_at INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX shells_by_use ON shells (used_at);

  CREATE TABLE finalizers (job_id TEXT PRIMARY KEY, scope TEXT NOT NULL, sandbox TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE mirrors (job_id TEXT PRIMARY KEY, scope TEXT NOT NULL, to_host INTEGER NOT NULL, entry TEXT NOT NULL);

  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};
`;

export const IN_MEMORY = ":memory:";

/** Opens a store, or makes one. It changes nothing in one that is damaged or of a newer format. */
export function open(path: string): Sqlite.Database {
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
