// Preloaded into a keeper, which then SIGKILLs itself just before step number DIE_AT_STEP of its first launch.
import { Socket } from "node:net";
import Sqlite from "libsql";
import { Job } from "../../dist/jobs/job.js";
import { Registry } from "../../dist/jobs/registry.js";
import { JobLog } from "../../dist/log/job-log.js";
import { Database } from "../../dist/store/database.js";

let stepsLeft = Infinity;

function before(type, method, action) {
  const original = type.prototype[method];
  if (!original) throw new Error(`${type.name} has no ${method}`);
  type.prototype[method] = function (...args) {
    action();
    return original.apply(this, args);
  };
}

before(Registry, "findByKey", () => (stepsLeft = Math.min(stepsLeft, Number(process.env.DIE_AT_STEP))));
for (const [type, method] of [
  [Sqlite, "exec"], // The start or the commit of a transaction
  [Database, "run"], // A write to the store
  [Registry, "hold"], // Recorded, and not launched
  [Job, "begin"], // Launched, and its pid not recorded
  [JobLog, "append"],
  [JobLog, "settle"],
  [Socket, "write"], // An answer
]) {
  before(type, method, () => --stepsLeft === 0 && process.kill(process.pid, "SIGKILL"));
}
