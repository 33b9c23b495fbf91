// Preloaded into a keeper, which then SIGKILLs itself just before step number DIE_AT_STEP of its first launch.
// The steps are the named points of a job's transitions, and the writes between them.
// It leaves the file DEATH_MARK, so that its successor lives.
import { subscribe } from "node:diagnostics_channel";
import { existsSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import Sqlite from "libsql";
import { JobLog } from "../../dist/log/job-log.js";
import { Database } from "../../dist/store/database.js";
import { JobTable } from "../../dist/store/job-table.js";

let stepsLeft = Infinity;

function step() {
  if (--stepsLeft !== 0 || existsSync(process.env.DEATH_MARK)) return;
  writeFileSync(process.env.DEATH_MARK, "");
  process.kill(process.pid, "SIGKILL");
}

function before(type, method, action) {
  const original = type.prototype[method];
  if (!original) throw new Error(`${type.name} has no ${method}`);
  type.prototype[method] = function (...args) {
    action();
    return original.apply(this, args);
  };
}

before(JobTable, "byKey", () => (stepsLeft = Math.min(stepsLeft, Number(process.env.DIE_AT_STEP))));
subscribe("hawser:transition", step);
before(Sqlite, "exec", step); // The start or the commit of a transaction
before(Database, "run", step); // A write to the store
before(JobLog, "append", step);
before(Socket, "write", step); // An answer
