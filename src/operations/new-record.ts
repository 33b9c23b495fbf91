import type { Settings } from "../settings/settings.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Call, LaunchParams } from "./call.js";
import { answersAtOnce } from "./conditions.js";

/** The record of a job that is about to start. `what` has a redacted command, and overrides the rest. */
export function newRecord(
  params: LaunchParams,
  { scope, reader, origin, runtime, session }: Call,
  what: Pick<StoredJob, "jobId" | "command" | "cwd" | "mark"> & Partial<StoredJob>,
): StoredJob {
  const { key, shell, fingerprint, graceSec } = params;
  return {
    scope,
    reader,
    origin,
    key,
    fingerprint,
    shell,
    graceSec,
    state: { status: "starting" },
    generation: runtime.generation,
    createdAt: Date.now(),
    positions: {},
    notify: notifyOf(session.settings),
    mirror: mirrorOf(session),
    handedBack: answersAtOnce(params) || undefined,
    ...what,
  };
}

function mirrorOf({ opening, settings: { mirror } }: Call["session"]): StoredJob["mirror"] {
  if (opening.callbacks.mirror) return "host";
  return mirror && (mirror.dir === undefined ? "state" : { dir: mirror.dir });
}

function notifyOf({ notify = true }: Settings): StoredJob["notify"] {
  if (notify === false) return "never";
  return notify !== true && notify.emptySuccess ? "always" : "unless-quiet-success";
}
