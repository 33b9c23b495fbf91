import { existsSync, realpathSync } from "node:fs";
import type { Location } from "../../client/locate.js";
import { loadSettings } from "../../client/settings.js";
import { directoryFault } from "../../engine/environment.js";
import { asking } from "../../guard/asking.js";
import { guardLaunch } from "../../guard/guard.js";
import type { Launch } from "../../guard/launch.js";
import { usualStateDirs } from "../../guard/standalone.js";
import { isWithin } from "../../guard/workspace-mounts.js";
import type { Backend, Io, LaunchRequest } from "../../process/backend.js";
import { newMark } from "../../process/mark.js";
import { shellArgv } from "../../process/shell.js";
import { HawserError, messageOf } from "../../protocol/errors.js";
import type { Origin } from "../../protocol/results.js";
import type { Approve, Sandbox, Settings } from "../../settings/settings.js";
import type { CapturedExit } from "../format.js";
import { isInput, type Scenario } from "../scenario.js";
import { PidNamespace } from "./pid-namespace.js";
import { argvOf, environmentOf, ownVariables } from "./program.js";
import type { Workspace } from "./workspace.js";

/** The settings are those of `connect()`, and win over the settings file in the same way. */
export interface CaptureOptions extends Omit<Location, "scope">, Pick<Settings, "redact" | "hideEnv" | "policy"> {
  signal?: AbortSignal;
  approve?: Approve;
  /** Who asks for the capture, for `approve`. */
  origin?: Origin;
  sandbox?: Sandbox;
  /** The process back end. Default: the one that jobs use. */
  backend?: Backend;
}

/** The options and the settings file together. */
export interface Host extends Pick<CaptureOptions, "redact" | "hideEnv" | "policy" | "approve" | "origin" | "sandbox"> {
  stateDir: string;
  project: string;
}

/** What is really to run, once the policy and the sandbox have had their say. */
export interface Admitted {
  request: LaunchRequest;
  /** Where the program sees other pids than this process does. */
  pidNamespace: PidNamespace | undefined;
}

const FIXTURE_UMASK = 0o022;
const FINALIZE_MS = 30_000;

export function hostFor(options: CaptureOptions): Host {
  const { signal: _, backend: __, approve, origin, sandbox, stateDir, config, root, ...overrides } = options;
  const isCustom = sandbox !== undefined && "prepare" in sandbox;
  const { settings, ...located } = loadSettings(
    { stateDir, config, root },
    isCustom ? overrides : { ...overrides, sandbox },
  );
  return { ...settings, ...located, approve, origin, sandbox: isCustom ? sandbox : settings.sandbox };
}

export function checkDirectory({ fixture, workdir = "." }: Scenario, { sandbox, stateDir }: Host): void {
  const fault = directoryFault(fixture ?? workdir);
  if (fault)
    throw new HawserError(
      "invalid_workdir",
      `The scenario's ${fixture ? "fixture" : "workdir"} ${fixture ?? workdir} ${fault}.`,
    );
  if (!fixture || !sandbox || !existsSync(stateDir)) return;
  const [source, state] = [realpathSync(fixture), realpathSync(stateDir)];
  if (isWithin(source, state) || isWithin(state, source)) {
    throw new HawserError(
      "denied",
      `Copying the fixture ${fixture} would bring Hawser's own state into the sandbox. Nothing was run.`,
    );
  }
}

export async function admit(
  scenario: Scenario,
  workspace: Workspace,
  host: Host,
  signal: AbortSignal,
): Promise<Admitted> {
  const { command, fixture, terminal, steps } = scenario;
  const { policy, sandbox, stateDir } = host;
  const launch: Launch = {
    command,
    argv: argvOf(scenario, workspace) ?? shellArgv(command ?? ""),
    cwd: workspace.cwd,
    env: environmentOf(scenario, workspace, host.hideEnv ?? []),
    explicitEnv: ownVariables(scenario),
    terminal: terminal !== false,
    project: (fixture && workspace.root) || host.project,
    stateDir,
    otherStateDirs: usualStateDirs(),
  };
  await guardLaunch(launch, { policy, approve: approverFor(scenario, host, signal), approved: new Set() });

  const hasOwnPids = sandbox && !("prepare" in sandbox) && scenario.normalize.pids;
  const pidNamespace = hasOwnPids ? new PidNamespace(await workspace.temporaryPath("pids")) : undefined;
  const wrapping = pidNamespace && { argv: pidNamespace.wrap(launch.argv), reachable: [pidNamespace.file] };
  const { stdin, ...program } = await guardLaunch({ ...launch, ...wrapping }, { sandbox, approved: new Set() });

  const takesInput = stdin !== "closed" && steps.some(isInput);
  const io: Io = terminal
    ? { kind: "terminal", ...terminal }
    : { kind: "pipes", stdin: takesInput ? "open" : "null", streams: "separate" };
  return { request: { ...program, io, mark: newMark(), umask: fixture ? FIXTURE_UMASK : undefined }, pidNamespace };
}

function approverFor({ fixture }: Scenario, { approve, origin }: Host, signal: AbortSignal): Approve | undefined {
  if (!approve) return undefined;
  // The copy's own name is random: it would tell nobody anything, and no answer could be remembered for it.
  const context = { ...(fixture && { cwd: `a copy of ${fixture}` }), ...(origin && { origin }) };
  return (question) => asking(approve, signal)({ ...question, ...context });
}

/** Runs a host's own sandbox's finalizer. There is no exit if the program never started. */
export async function finalizeSandbox({ sandbox }: Host, exit: CapturedExit | undefined): Promise<void> {
  if (!sandbox || !("prepare" in sandbox) || !sandbox.finalize) return;
  let timer: NodeJS.Timeout | undefined;
  const tooLate = new Promise((_, reject) => {
    timer = setTimeout(reject, FINALIZE_MS, new Error(`it took over ${FINALIZE_MS / 1000} s`));
  });
  try {
    await Promise.race([
      sandbox.finalize({
        exitCode: exit?.code,
        signal: exit?.signal,
        timedOut: exit?.reason.endsWith("timeout") ?? false,
      }),
      tooLate,
    ]);
  } catch (cause) {
    throw new HawserError("process_capture_failed", `The sandbox's finalizer failed: ${messageOf(cause)}`, { cause });
  } finally {
    clearTimeout(timer);
  }
}
