import { createHash } from "node:crypto";
import { resolveWorkdir } from "../engine/environment.js";
import { jobIdFor } from "../jobs/job-id.js";
import { HawserError } from "../protocol/errors.js";
import type { Runner, Started } from "./call.js";
import { type Call, callerOf, keeperOf, type LaunchParams } from "./call.js";
import { OneAtATime } from "./one-at-a-time.js";

/** Launches that are still before their guards, and so not in the store yet. */
const underway = new OneAtATime();

/** The job that this call launched under an earlier keeper. */
export function launchedEarlier(call: Call): Started | undefined {
  const job = call.resumed && call.runtime.jobs.lookUp(call.scope, jobIdFor(call));
  return job && { job, fresh: true, resumed: true };
}

/** Launches, unless this call has done so, or its key already names a job. */
export async function startOnce(params: LaunchParams, call: Call, runner: Runner): Promise<Started> {
  const { key } = params;
  const earlier = launchedEarlier(call);
  if (earlier) return earlier;
  if (key === undefined) return runner.start(params, call);
  return underway.run(`${call.scope}\0${key}`, () => findOrStart(key, params, call, runner));
}

async function findOrStart(key: string, params: LaunchParams, call: Call, runner: Runner): Promise<Started> {
  const { store } = keeperOf(call, "A key");
  const { jobs } = call.runtime;
  const fingerprint = fingerprintOf(params, call);
  const record = store.jobs.byKey(call.scope, key);
  const job = record && jobs.remember(jobs.of(record));
  if (job?.facts.fingerprint === fingerprint) return { job, fresh: false };
  if (job) {
    throw new HawserError(
      "key_conflict",
      `The key "${key}" already names job ${job.id} (${job.title}), which had another command, directory, input or computer. Nothing was run. Use a new key, or remove that job.`,
    );
  }
  const damage = store.db.damage.tell(call.scope);
  if (damage) {
    throw new HawserError(
      "store_failed",
      `${damage} Nothing was run, since this key may have run before. Repeat the call to run it.`,
    );
  }
  return runner.start({ ...params, fingerprint }, call);
}

/** A named shell's directory moves with its commands, so there the name stands for the directory. */
export function fingerprintOf(params: LaunchParams, call: Call): string {
  const caller = callerOf(call);
  const { command, argv, workdir, shell, stdin, computer } = params;
  const inShell = shell !== undefined && workdir === undefined;
  const here = (): unknown => (inShell ? { shell } : resolveWorkdir(workdir ?? ".", caller.cwd, caller.env));
  const place = computer === undefined ? here() : { computer, workdir, shell };
  return createHash("sha256")
    .update(JSON.stringify([command ?? argv, place, Buffer.isBuffer(stdin) ? stdin.toString("base64") : stdin]))
    .digest("base64url");
}
