import { delimiter, resolve } from "node:path";
import { currentCaller } from "../client/caller.js";
import type { Location } from "../client/locate.js";
import { loadSettings } from "../client/settings.js";
import { type Admission, admit } from "../engine/admission.js";
import { directoryFault } from "../engine/environment.js";
import { type Plan as LaunchPlan, redactorOf } from "../engine/plan.js";
import { standaloneGuards } from "../guard/standalone.js";
import type { Backend, StreamName } from "../process/backend.js";
import { loadBackend } from "../process/load.js";
import { HawserError } from "../protocol/errors.js";
import { parseValue } from "../settings/documents.js";
import type { Approve, Settings, WorkspaceSandbox } from "../settings/settings.js";
import { attributeSpawns } from "./attribute.js";
import { classifySpawns } from "./classify.js";
import { cannotMask, withoutMereMentions } from "./mask.js";
import { notesOn, notesOnUnseen } from "./notes.js";
import { type Plan, planSchema, readBlockers, type Step } from "./plan.js";
import { type AuditResult, hasEvidence, type StepResult } from "./records.js";
import { redactAttempt, wordsRedactor } from "./redact.js";
import { bunRuntime } from "./runtime.js";
import { Stage } from "./stage.js";
import { planOfStep, RunningStep, type StoppedStep } from "./step.js";
import { StepOutput } from "./step-output.js";

/** The settings are those of `connect()`, and are combined with the settings file in the same way. */
export interface AuditOptions
  extends Plan,
    Pick<Location, "config" | "stateDir">,
    Pick<Settings, "redact" | "hideEnv" | "policy" | "sandbox"> {
  approve?: Approve;
  /** Where the steps run, and what a path in `blockers` is relative to. */
  cwd?: string;
  /** Variables on top of this process's own. */
  env?: Record<string, string>;
  /** Gets the steps' output as it comes, redacted. */
  onOutput?: (chunk: Buffer, stream: StreamName) => void;
  /** Ends the steps, and rejects with `cancelled`. */
  signal?: AbortSignal;
}

/** What the steps of one audit share. */
interface Run {
  stage: Stage;
  guards: Admission;
  backend: Backend;
  outputOf(stream: StreamName, plan: LaunchPlan): StepOutput;
  signal: AbortSignal | undefined;
}

/** Runs the steps among sentinels and preloads, and holds what they launched against the blockers. */
export async function audit(options: AuditOptions): Promise<AuditResult> {
  const { cwd: directory = ".", env, onOutput, signal, ...rest } = options;
  const { config, stateDir, redact, hideEnv, policy, sandbox, approve, ...given } = rest;
  const { watch, steps, mask = false, passThrough = false, ...plan } = parseValue(planSchema, given, "audit plan");
  const cwd = resolve(directory);
  const fault = directoryFault(cwd);
  if (fault) throw new HawserError("invalid_workdir", `The audit's directory ${cwd} ${fault}.`);
  const blockersFile = typeof plan.blockers === "string" ? plan.blockers : undefined;
  const blockers =
    typeof plan.blockers === "string" ? readBlockers(resolve(cwd, plan.blockers), steps) : (plan.blockers ?? []);

  const situation = loadSettings({ config, stateDir, root: cwd }, { redact, hideEnv, policy, sandbox });
  const { settings } = situation;
  if (settings.sandbox) checkSandbox(settings.sandbox, steps, mask);
  const caller = currentCaller(cwd);
  const planned = steps.map((step) => ({ step, plan: planOfStep(step, env, caller, settings) }));
  const plans = planned.map(({ plan }) => plan);
  const guards = standaloneGuards(situation, { approve, signal });
  try {
    // The policy judges every step before the first runs, and as it was written.
    for (const plan of plans) await admit(plan, { ...guards, sandbox: undefined });
  } finally {
    throwIfCancelled(signal);
  }

  const hide = wordsRedactor(plans);
  const failures = blockers.flatMap((blocker) => (hasEvidence(blocker, "failure") && blocker.failure) || []);
  const outputOf: Run["outputOf"] = (stream, plan) =>
    new StepOutput(redactorOf(plan), failures, onOutput && ((chunk) => onOutput(chunk, stream)));

  const backend = await loadBackend();
  const path = plans.flatMap((plan) => plan.env.PATH ?? []).join(delimiter);
  const stage = new Stage({ watch, mask, passThrough, path, cwd, sandboxes: settings.sandbox && steps.length });
  try {
    const stopped = await runSteps(planned, { stage, guards, backend, outputOf, signal });
    const results = steps.map((step, at) => stopped[at]?.result ?? skipped(step, stage));
    const leftovers = stopped.flatMap(({ result, leftovers }) =>
      leftovers.map((command) => `Step ${result.name} left a process running, which was ended: ${command}`),
    );
    const records = { sentinelRecords: stage.sentinelRecords(), traceRecords: stage.ledger.traceRecords() };
    const attempts = attributeSpawns({ ...records, steps: results, watch });
    const unseen = mask ? [] : notesOnUnseen(records.traceRecords, attempts, watch);
    return classifySpawns({
      ...(await bunRuntime(plans, situation, backend)),
      watch,
      ...(mask && { masked: [...stage.masked.keys()] }),
      ...(blockersFile && { blockersFile }),
      notes: [...notesOn(steps, watch, mask), ...[...unseen, ...leftovers].flatMap((note) => hide([note]))],
      attempts: (mask ? withoutMereMentions(attempts, stage.masked) : attempts).map((one) => redactAttempt(one, hide)),
      steps: results,
      blockers,
    });
  } finally {
    stage.remove();
  }
}

function checkSandbox({ network }: WorkspaceSandbox, steps: Step[], mask: boolean): void {
  if (mask) throw cannotMask("that cannot be done within a sandbox");
  const server = steps.find(({ untilPort }) => untilPort !== undefined);
  if (!server || network) return;
  throw new HawserError(
    "sandbox_unavailable",
    `Step ${server.name} has untilPort, but the sandbox would keep that port from the other steps. Nothing was run. Set sandbox.network, or join the steps into one.`,
  );
}

/** Gives the steps that began. After one has failed, no other does. */
async function runSteps(
  planned: { step: Step; plan: LaunchPlan }[],
  { stage, guards, backend, outputOf, signal }: Run,
): Promise<StoppedStep[]> {
  const begun: RunningStep[] = [];
  let stopped: StoppedStep[];
  try {
    for (const [at, { step, plan }] of planned.entries()) {
      if (signal?.aborted || begun.some(({ hasFailed }) => hasFailed)) break;
      const staged = { ...plan, argv: stage.command(plan.argv, plan.env, plan.cwd), reachable: [stage.directory] };
      const confined = await admit(staged, { ...guards, policy: undefined });
      const running = new RunningStep(step, {
        plan: { ...confined, env: stage.environment(confined.env, at) },
        backend,
        earlierListeners: step.untilPort === undefined ? undefined : await backend.listeners(step.untilPort),
        output: { stdout: outputOf("stdout", plan), stderr: outputOf("stderr", plan) },
        countSentinels: () => stage.ledger.count(),
      });
      begun.push(running);
      await running.ready(signal);
    }
  } finally {
    stopped = await Promise.all(begun.map((running) => running.stop()));
  }
  throwIfCancelled(signal);
  return stopped;
}

function skipped({ name }: Step, { ledger }: Stage): StepResult {
  const [now, count] = [Date.now(), ledger.count()];
  return { name, status: "skipped", startMs: now, endMs: now, sentinelStart: count, sentinelEnd: count };
}

function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new HawserError("cancelled", "The audit was cancelled.", { cause: signal.reason });
}
