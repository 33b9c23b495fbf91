import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import type { Location } from "../../client/locate.js";
import { loadSettings } from "../../client/settings.js";
import { guardLaunch } from "../../guard/guard.js";
import { usualStateDirs } from "../../guard/standalone.js";
import { isWithin } from "../../guard/workspace-mounts.js";
import { directoryFault, inheritedEnvironment } from "../../jobs/environment.js";
import type { Backend, Environment, LaunchRequest } from "../../process/backend.js";
import { newMark } from "../../process/mark.js";
import { shellArgv } from "../../process/shell.js";
import { HawserError, messageOf } from "../../protocol/errors.js";
import type { Origin } from "../../protocol/results.js";
import type { ApprovalRequest, Approve, Sandbox, Settings } from "../../protocol/settings.js";
import type { CapturedExit } from "../format.js";
import { isInput, type Scenario } from "../scenario.js";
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

const FIXTURE_UMASK = 0o022;
const FINALIZE_MS = 30_000;

/** What was approved with "always", for each host that can be asked. */
const approvals = new WeakMap<Approve, Set<string>>();

export function hostFor({
  signal: _,
  backend: __,
  approve,
  origin,
  sandbox,
  stateDir,
  config,
  root,
  ...overrides
}: CaptureOptions): Host {
  const given = Object.fromEntries(Object.entries(overrides).filter(([, value]) => value !== undefined));
  const isCustom = sandbox !== undefined && "prepare" in sandbox;
  const { settings, ...located } = loadSettings(
    { stateDir, config, root },
    sandbox && !isCustom ? { ...given, sandbox } : given,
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

/** What is really to run, once the policy and the sandbox have had their say. */
export async function admit(
  scenario: Scenario,
  workspace: Workspace,
  host: Host,
  signal: AbortSignal,
): Promise<LaunchRequest> {
  const { command, terminal, steps } = scenario;
  const { policy, approve, sandbox, stateDir, origin } = host;
  // The copy's own name is random: it would tell nobody anything, and no answer could be remembered for it.
  const place = scenario.fixture ? `a copy of ${scenario.fixture}` : workspace.cwd;
  const inherited = inheritedEnvironment(process.env as Environment, host.hideEnv ?? [], terminal !== false);
  const { argv, env, cwd, stdin } = await guardLaunch(
    {
      command,
      argv: scenario.argv ?? shellArgv(command ?? ""),
      cwd: workspace.cwd,
      env: { ...workspace.environment(inherited), ...scenario.env },
      explicitEnv: scenario.env,
      terminal: terminal !== false,
      project: workspace.root ?? host.project,
      stateDir,
      otherStateDirs: usualStateDirs(),
    },
    {
      policy,
      sandbox,
      approved: new Set(),
      approve: approve && ((question) => ask(approve, { ...question, cwd: place, origin }, signal)),
    },
  );
  const takesInput = stdin !== "closed" && steps.some(isInput);
  return {
    ...{ argv, env, cwd, mark: newMark() },
    umask: workspace.root ? FIXTURE_UMASK : undefined,
    io: terminal
      ? { kind: "terminal", ...terminal }
      : { kind: "pipes", stdin: takesInput ? "open" : "null", streams: "separate" },
  };
}

/** Cancelling the capture counts as a no. */
async function ask(
  approve: Approve,
  { origin, ...request }: ApprovalRequest,
  signal: AbortSignal,
): ReturnType<Approve> {
  const approved = approvals.get(approve) ?? new Set();
  approvals.set(approve, approved);
  const identity = JSON.stringify(request);
  if (approved.has(identity)) return "once";
  signal.throwIfAborted();
  const answer = await Promise.race([
    once(signal, "abort").then(() => "no" as const),
    approve({ ...request, ...(origin && { origin }) }),
  ]);
  if (answer === "always") approved.add(identity);
  return answer;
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
