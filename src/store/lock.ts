import Sqlite from "libsql";
import { errnoOf } from "../protocol/errors.js";

/** A collected connection would release its lock. */
const held: Sqlite.Database[] = [];

/**
 * Takes a lock for as long as this process lives, or says that another has it. Node has no file locks and SQLite
 * does, on every system. The kernel drops them with their holder, so none is ever stale.
 */
export function tryLock(path: string): boolean {
  const connection = new Sqlite(path);
  try {
    connection.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    if (errnoOf(error) === "SQLITE_BUSY") return false;
    throw error;
  }
  held.push(connection);
  return true;
}
