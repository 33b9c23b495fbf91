import { existsSync, realpathSync } from "node:fs";
import { currentCaller } from "../../client/caller.js";
import type { Location } from "../../client/locate.js";
import { loadSettings } from "../../client/settings.js";
import { type AdmittedPlan, admit } from "../../engine/admission.js";
import { directoryFault } from "../../engine/environment.js";
import { standaloneGuards } from "../../guard/standalone.js";
import { isWithin } from "../../guard/workspace-mounts.js";
import type { Backend } from "../../process/backend.js";
import { HawserError } from "../../protocol/errors.js";
import type { Origin } from "../../protocol/results.js";
import type { Caller } from "../../protocol/session.js";
import type { Approve, Sandbox, Settings } from "../../settings/settings.js";
import type { Scenario } from "../scenario.js";
import { PidNamespace } from "./pid-namespace.js";
import { planOfScenario } from "./program.js";
import type { Workspace } from "./workspace.js";

/** The settings are those of `connect()`, and are combined with the settings file in the same way. */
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
  /** As it was when the capture was asked for. */
  caller: Caller;
}

/** What is really to run, once the policy and the sandbox have had their say. */
export interface Admitted {
  plan: AdmittedPlan;
  /** Where the program sees other pids than this process does. */
  pidNamespace: PidNamespace | undefined;
}

export function hostFor(options: CaptureOptions): Host {
  const { signal: _, backend: __, approve, origin, sandbox, stateDir, config, root, ...overrides } = options;
  const isCustom = sandbox !== undefined && "prepare" in sandbox;
  const { settings, ...located } = loadSettings(
    { stateDir, config, root },
    isCustom ? overrides : { ...overrides, sandbox },
  );
  return {
    ...settings,
    ...located,
    caller: currentCaller(),
    approve,
    origin,
    sandbox: isCustom ? sandbox : settings.sandbox,
  };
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

export async function admitScenario(
  scenario: Scenario,
  workspace: Workspace,
  host: Host,
  signal: AbortSignal,
): Promise<Admitted> {
  const { fixture, normalize } = scenario;
  const { sandbox, stateDir, approve, origin } = host;
  const plan = planOfScenario(scenario, workspace, host.caller, host.hideEnv);
  // The copy's own name is random: it would tell nobody anything, and no answer could be remembered for it.
  const context = { ...(fixture && { cwd: `a copy of ${fixture}` }), ...(origin && { origin }) };
  const project = (fixture && workspace.root) || host.project;
  const guards = standaloneGuards({ settings: host, project, stateDir }, { approve, signal, context });
  if (!sandbox || "prepare" in sandbox || !normalize.pids)
    return { plan: await admit(plan, guards), pidNamespace: undefined };

  // The policy judges the program as it was written.
  await admit(plan, { ...guards, sandbox: undefined });
  const pidNamespace = new PidNamespace(await workspace.temporaryPath("pids"));
  const wrapped = { ...plan, argv: pidNamespace.wrap(plan.argv), reachable: [pidNamespace.file] };
  return { plan: await admit(wrapped, { ...guards, policy: undefined }), pidNamespace };
}
