import { createHash } from "node:crypto";
import { resolveWorkdir } from "../engine/environment.js";
import { HawserError } from "../protocol/errors.js";
import type { Call, LaunchParams } from "./call.js";
import { type Launched, launch } from "./launch.js";

/** Launches that are still before their guards, and so not in the store yet. */
const underway = new Map<string, Promise<unknown>>();

/** Launches, unless the key already names a job. */
export async function launchOnce(params: LaunchParams, call: Call, start = launch): Promise<Launched> {
  const { key } = params;
  if (key === undefined) return start(params, call);

  const slot = `${call.scope}\0${key}`;
  while (underway.has(slot)) await underway.get(slot);
  const fingerprint = fingerprintOf(params, call);
  const job = call.keeper.registry.findByKey(call.scope, key);
  if (job?.record.fingerprint === fingerprint) return { job, fresh: false };
  if (job) {
    throw new HawserError(
      "key_conflict",
      `The key "${key}" already names job ${job.id} (${job.title}), which had another command, directory, input or computer. Nothing was run. Use a new key, or remove that job.`,
    );
  }
  const damage = call.keeper.registry.store.db.damage.tell(call.scope);
  if (damage) {
    throw new HawserError(
      "store_failed",
      `${damage} Nothing was run, since this key may have run before. Repeat the call to run it.`,
    );
  }

  const launching = start({ ...params, fingerprint }, call);
  const done = (): boolean => underway.delete(slot);
  underway.set(slot, launching.then(done, done));
  return launching;
}

/** A named shell's directory moves with its commands, so there the name stands for the directory. */
function fingerprintOf(params: LaunchParams, { session: { caller } }: Call): string {
  const { command, argv, workdir, shell, stdin, computer } = params;
  const inShell = shell !== undefined && workdir === undefined;
  const here = (): unknown => (inShell ? { shell } : resolveWorkdir(workdir ?? ".", caller.cwd, caller.env));
  const place = computer === undefined ? here() : { computer, workdir, shell };
  return createHash("sha256")
    .update(JSON.stringify([command ?? argv, place, stdin]))
    .digest("base64url");
}
