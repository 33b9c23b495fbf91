import { joinNotes } from "../jobs/answer.js";
import { sendInput } from "../jobs/input.js";
import type { Job } from "../jobs/job.js";
import { newJobId } from "../jobs/job-id.js";
import { startJob } from "../jobs/lifecycle.js";
import { DEFAULT_RETENTION } from "../jobs/retention.js";
import { restoresNothing, shellScript } from "../jobs/shell-script.js";
import type { ShellReporter, ShellState } from "../jobs/shells.js";
import type { Backend, LaunchRequest } from "../process/backend.js";
import { newMark } from "../process/mark.js";
import { shellArgv } from "../process/shell.js";
import { createRedactor, type Redactor } from "../secrets/redactor.js";
import type { Call, LaunchParams } from "./call.js";
import { finalizing } from "./finalizers.js";
import { guard, isSandboxed } from "./guarding.js";
import { commandLineOf, recordOf, secretSourcesOf } from "./new-record.js";
import { directoryOf, environmentOf, ioOf, restoredOf } from "./surroundings.js";
import { warmExtension } from "./warm.js";

const DEFAULT_TIMEOUT_SEC = 1800;

const CRLF_NOTE = "The command has Windows line ends (CRLF), and the shell takes each CR as part of its line.";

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
  const shell = params.shell === undefined ? undefined : openShell(params.shell, params, call);
  const reporter = shell && !params.background ? keeper.shells.reporter(shell) : undefined;
  try {
    return await launchIn(shell, reporter, params, call);
  } catch (error) {
    reporter?.collect();
    throw error;
  }
}

export function openShell(name: string, { workdir }: Pick<LaunchParams, "workdir">, call: Call): ShellState {
  const guarded = call.session.settings.policy !== undefined || isSandboxed(call.session);
  return call.keeper.shells.open(call, name, { hasWorkdir: workdir !== undefined, guarded });
}

async function launchIn(
  shell: ShellState | undefined,
  reporter: ShellReporter | undefined,
  params: LaunchParams,
  call: Call,
): Promise<Launched> {
  const { keeper, session } = call;
  const { settings } = session;
  const { command, pty = false, background = false } = params;
  const jobId = call.relayed?.jobId ?? newJobId();
  const cwd = directoryOf(params, shell, call);
  const { env, explicitEnv } = environmentOf(session.environment(pty), shell, params.env, cwd);
  const restored = shell && restoredOf(shell, params);
  const argv =
    params.argv ?? shellArgv(restored ? shellScript(command ?? "", restored, reporter?.path) : (command ?? ""));

  const { stdin, ...guarded } = await guard(call, {
    jobId,
    command,
    argv,
    env,
    explicitEnv,
    terminal: pty,
    stdin: params.stdin,
    cwd: restored?.rawCwd ? "/" : cwd,
    shellFunctions: shell?.functionNames,
    reachable: reporter && [reporter.path],
  });
  const io = ioOf(params, stdin);
  const request: LaunchRequest = { ...guarded, io, umask: session.caller.umask, mark: newMark() };
  const mayBeWarm =
    (params.warm || settings.warm?.length) && !isSandboxed(session) && (!restored || restoresNothing(restored));
  const candidate = { command, request, handlers: settings.warm ?? [], forced: params.warm };
  const warm = mayBeWarm ? await (await warmExtension(keeper.backend)).launcherFor(candidate) : undefined;
  const earlierListeners = watchesPorts(params, keeper.backend) ? await keeper.backend.listeners() : undefined;

  // Much may have happened while the guards were asked.
  call.signal.throwIfAborted();
  call.relayed?.checkOwned();
  keeper.refuseIfLeaving();
  const secrets = secretSourcesOf(params, env, guarded.env);
  const newRedactor = (): Redactor => createRedactor({ redact: settings.redact, env: secrets });
  const redact = (text: string): string => newRedactor().text(text);
  const job = startJob(keeper.registry, {
    record: recordOf(params, call, { jobId, cwd, command: redact(commandLineOf(params)) }, request),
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
  return { job, fresh: true, note: joinNotes(warm?.note, command?.includes("\r\n") && CRLF_NOTE) };
}

/**
 * Whether to note which ports are taken, for a job that its call may leave running.
 * The portable back end runs a program to learn that, and so does it only for a likely server.
 */
function watchesPorts(params: LaunchParams, backend: Backend): boolean {
  const { background, pty, untilPort, untilOutput, waitMs, wrapped } = params;
  if (background || pty || untilPort !== undefined) return true;
  return backend.name === "linux" && (wrapped || (untilOutput ?? waitMs) !== undefined);
}
