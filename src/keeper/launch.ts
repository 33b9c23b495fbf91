import { assignedSecrets } from "../jobs/assigned-secrets.js";
import { directoryFault, resolveWorkdir } from "../jobs/environment.js";
import { sendInput } from "../jobs/input.js";
import type { Job } from "../jobs/job.js";
import { newJobId } from "../jobs/job-id.js";
import { startJob } from "../jobs/lifecycle.js";
import { DEFAULT_RETENTION } from "../jobs/retention.js";
import { shellScript } from "../jobs/shell-script.js";
import type { ShellReporter, ShellState } from "../jobs/shells.js";
import { createRedactor, type Redactor } from "../output/redactor.js";
import type { Environment, Io, LaunchRequest } from "../process/backend.js";
import { newMark } from "../process/mark.js";
import { shellArgv } from "../process/shell.js";
import { HawserError } from "../protocol/errors.js";
import type { Params } from "../protocol/operations.js";
import { shellQuote } from "../protocol/quote.js";
import type { Settings } from "../protocol/settings.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Call } from "./call.js";
import { finalizing } from "./finalizers.js";
import { guard, isSandboxed } from "./guarding.js";
import { warmExtension } from "./warm.js";

const DEFAULT_TIMEOUT_SEC = 1800;
const DEFAULT_SIZE = { cols: 120, rows: 40 };

export interface LaunchParams extends Params<"exec"> {
  /** The caller wraps the program: it feeds stdin, and takes the live bytes. */
  wrapped?: boolean;
  warm?: string;
  fingerprint?: string;
}

export interface Launched {
  job: Job;
  /** This call started it. Otherwise its key found it. */
  fresh: boolean;
  note?: string;
}

/** Turns a request into a running job: its directory, environment, shell and guards. */
export async function launch(params: LaunchParams, call: Call): Promise<Launched> {
  const { keeper, session } = call;
  keeper.admitLaunch(session);
  const shell = params.shell === undefined ? undefined : keeper.shells.open(call, params.shell, "workdir" in params);
  const reporter = shell && !params.background ? keeper.shells.reporter(shell) : undefined;
  try {
    return await launchIn(shell, reporter, params, call);
  } catch (error) {
    reporter?.collect();
    throw error;
  }
}

async function launchIn(
  shell: ShellState | undefined,
  reporter: ShellReporter | undefined,
  params: LaunchParams,
  call: Call,
): Promise<Launched> {
  const { keeper, session } = call;
  const { settings } = session;
  const { command, pty = false, background = false, untilPort } = params;
  const jobId = call.relayed?.jobId ?? newJobId();
  const cwd = directoryOf(params, shell, call);
  const { env, explicitEnv } = environmentOf(session.environment(pty), shell, params.env, cwd);
  const argv = params.argv ?? shellArgv(shellScript(command ?? "", shell?.functions ?? "", reporter?.path));

  const { stdin, ...guarded } = await guard(call, {
    ...{ jobId, command, argv, cwd, env, explicitEnv, terminal: pty, stdin: params.stdin },
    shellFunctions: shell?.functionNames,
    reachable: reporter && [reporter.path],
  });
  const io = ioOf(params, stdin);
  const request: LaunchRequest = { ...guarded, io, umask: session.caller.umask, mark: newMark() };
  const mayBeWarm = (params.warm || settings.warm?.length) && !isSandboxed(session) && !shell?.functions;
  const candidate = { command, request, handlers: settings.warm ?? [], forced: params.warm };
  const warm = mayBeWarm ? await (await warmExtension(keeper.backend)).launcherFor(candidate) : undefined;
  const mayServe = background || pty || untilPort !== undefined;
  const earlierListeners = mayServe ? await keeper.backend.listeners() : undefined;

  // Much may have happened while the guards were asked.
  call.signal.throwIfAborted();
  call.relayed?.checkOwned();
  keeper.admitLaunch(session);
  const assigned = assignedSecrets(command ?? argv.join(" "));
  const secrets = guarded.env === env && !assigned ? env : { ...env, ...guarded.env, ...assigned };
  const newRedactor = (): Redactor => createRedactor({ redact: settings.redact, env: secrets });
  const redact = (text: string): string => newRedactor().text(text);
  const job = startJob(keeper.registry, {
    record: recordOf(params, call, { jobId, cwd, command: redact(command ?? argv.map(shellQuote).join(" ")) }, request),
    request,
    launch: warm?.launch ?? ((...args) => keeper.backend.launch(...args)),
    newRedactor,
    logBytes: settings.retention?.logBytes ?? DEFAULT_RETENTION.logBytes,
    timeoutSec: params.timeoutSec ?? (background || pty || params.wrapped ? 0 : DEFAULT_TIMEOUT_SEC),
    idleTimeoutSec: params.idleTimeoutSec,
    // A relayed intent is safe with the near keeper, and a power cut here would move the generation.
    synced: !call.relayed && (background || params.key !== undefined),
    ...finalizing(call, jobId, redact),
  });

  job.earlierListeners = earlierListeners;
  if (job.run && params.stdin !== undefined) void sendInput(job.run, Buffer.from(params.stdin), true);
  if (job.run) void job.run.ended.then(() => reporter?.collect(guarded.env));
  else reporter?.collect();
  return { job, fresh: true, note: warm?.note };
}

function directoryOf({ workdir }: LaunchParams, shell: ShellState | undefined, { session }: Call): string {
  const { caller } = session;
  const cwd = workdir === undefined && shell?.cwd ? shell.cwd : resolveWorkdir(workdir ?? ".", caller.cwd, caller.env);
  const fault = directoryFault(cwd);
  if (fault) throw new HawserError("invalid_workdir", `The directory ${cwd} ${fault}. Nothing was run.`);
  return cwd;
}

function environmentOf(
  inherited: Environment,
  shell: ShellState | undefined,
  given: Environment | undefined,
  cwd: string,
): { env: Environment; explicitEnv: Environment } {
  if (!shell && !given && inherited.PWD === cwd) return { env: inherited, explicitEnv: {} };
  const explicit = { ...shell?.changes, ...given };
  return { env: withoutUnset({ ...inherited, PWD: cwd, ...explicit }), explicitEnv: withoutUnset(explicit) };
}

function withoutUnset(env: Record<string, string | undefined>): Environment {
  return Object.fromEntries(Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined));
}

function ioOf(params: LaunchParams, sandboxStdin: "open" | "closed" | undefined): Io {
  const { pty, cols = DEFAULT_SIZE.cols, rows = DEFAULT_SIZE.rows, streams = "merged" } = params;
  if (pty) return { kind: "terminal", cols, rows };
  const open = sandboxStdin ? sandboxStdin === "open" : params.background || params.wrapped;
  return { kind: "pipes", stdin: open || params.stdin !== undefined ? "open" : "null", streams };
}

export function recordOf(
  { key, shell, fingerprint, wrapped, streams, background, untilOutput, untilPort }: LaunchParams,
  { scope, reader, origin, keeper, session }: Call,
  what: Pick<StoredJob, "jobId" | "command" | "cwd">,
  { io, mark }: Pick<LaunchRequest, "io" | "mark">,
): StoredJob {
  return {
    ...what,
    ...{ scope, reader, origin, key, fingerprint, shell, mark },
    state: { status: "starting" },
    generation: keeper.generation,
    createdAt: Date.now(),
    terminal: io.kind === "terminal" ? { cols: io.cols, rows: io.rows } : undefined,
    positions: {},
    notify: notifyOf(session.settings),
    mirror: mirrorOf(session),
    handedBack: (background && untilOutput === undefined && untilPort === undefined) || undefined,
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
