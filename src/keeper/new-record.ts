import type { Environment, LaunchRequest } from "../process/backend.js";
import { shellQuote } from "../protocol/quote.js";
import { assignedSecrets } from "../secrets/assigned-secrets.js";
import type { Settings } from "../settings/settings.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Call, LaunchParams } from "./call.js";
import { answersAtOnce } from "./handlers/conditions.js";

/** What is recorded as a job's command, once it is redacted. */
export function commandLineOf({ command, argv = [] }: LaunchParams): string {
  return command ?? argv.map(shellQuote).join(" ");
}

/** The variables that may hold a job's secrets. If nothing adds to `env` it is that object, whose redactor is cached. */
export function secretSourcesOf({ command, argv = [] }: LaunchParams, env: Environment, added = env): Environment {
  const assigned = assignedSecrets(command ?? argv.join(" "));
  return added === env && !assigned ? env : { ...env, ...added, ...assigned };
}

export function recordOf(
  params: LaunchParams,
  { scope, reader, origin, keeper, session }: Call,
  what: Pick<StoredJob, "jobId" | "command" | "cwd">,
  { io, mark }: Pick<LaunchRequest, "io" | "mark">,
): StoredJob {
  const { key, shell, fingerprint, wrapped, streams } = params;
  return {
    ...what,
    scope,
    reader,
    origin,
    key,
    fingerprint,
    shell,
    mark,
    state: { status: "starting" },
    generation: keeper.generation,
    createdAt: Date.now(),
    terminal: io.kind === "terminal" ? { cols: io.cols, rows: io.rows } : undefined,
    positions: {},
    notify: notifyOf(session.settings),
    mirror: mirrorOf(session),
    handedBack: answersAtOnce(params) || undefined,
    separateStreams: (streams === "separate" && !wrapped) || undefined,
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
