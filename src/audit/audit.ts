import { delimiter, resolve } from "node:path";
import { directoryFault, resolveWorkdir } from "../engine/environment.js";
import type { Environment, StreamName } from "../process/backend.js";
import { loadBackend } from "../process/load.js";
import { HawserError } from "../protocol/errors.js";
import { createRedactor } from "../secrets/redactor.js";
import { parseValue } from "../settings/documents.js";
import type { WorkspaceSandbox } from "../settings/settings.js";
import { attributeSpawns } from "./attribute.js";
import { classifySpawns } from "./classify.js";
import { type Command, type GuardOptions, Guards } from "./guards.js";
import { cannotMask, withoutMereMentions } from "./mask.js";
import { notesOn, notesOnUnseen } from "./notes.js";
import { type Plan, planSchema, readBlockers, type Step } from "./plan.js";
import { type AuditResult, hasEvidence, type StepResult } from "./records.js";
import { redactAttempt, textRedactor } from "./redact.js";
import { bunRuntime } from "./runtime.js";
import { Stage } from "./stage.js";
import { RunningStep, type StoppedStep } from "./step.js";
import { StepOutput } from "./step-output.js";

export interface AuditOptions extends Plan, GuardOptions {
  /** Where the steps run, and what a path in `blockers` is relative to. */
  cwd?: string;
  /** Variables on top of this process's own. */
  env?: Record<string, string>;
  /** Gets the steps' output as it comes, redacted. */
  onOutput?: (chunk: Buffer, stream: StreamName) => void;
  /** Ends the steps, and rejects with `cancelled`. */
  signal?: AbortSignal;
}

type OutputOf = (stream: StreamName, command: Command) => StepOutput;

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

  const guards = new Guards({ config, stateDir, redact, hideEnv, policy, sandbox, approve }, cwd, signal);
  const { settings } = guards.situation;
  if (settings.sandbox) checkSandbox(settings.sandbox, steps, mask);
  const commands = steps.map((step) =>
    guards.commandFor(step, resolveWorkdir(step.workdir ?? ".", cwd, {}), { ...env, ...step.env }),
  );
  try {
    for (const command of commands) await guards.admit(command);
  } finally {
    throwIfCancelled(signal);
  }

  // A variable that `hideEnv` keeps from the steps is still a secret.
  const secretsOf = (command: Command): Environment => ({ ...(process.env as Environment), ...command.explicitEnv });
  const hide = textRedactor(settings.redact, commands.map(secretsOf));
  const failures = blockers.flatMap((blocker) => (hasEvidence(blocker, "failure") && blocker.failure) || []);
  const outputOf: OutputOf = (stream, command) => {
    const redactor = createRedactor({ redact: settings.redact, env: secretsOf(command) });
    return new StepOutput(redactor, failures, onOutput && ((chunk) => onOutput(chunk, stream)));
  };

  const path = commands.flatMap((command) => command.env.PATH ?? []).join(delimiter);
  const stage = new Stage({ watch, mask, passThrough, path, cwd, sandboxes: settings.sandbox && steps.length });
  try {
    const stopped = await runSteps(commands, stage, guards, outputOf, signal);
    const results = steps.map((step, at) => stopped[at]?.result ?? skipped(step, stage));
    const leftovers = stopped.flatMap(({ result, leftovers }) =>
      leftovers.map((command) => hide(`Step ${result.name} left a process running, which was ended: ${command}`)),
    );
    const records = { sentinelRecords: stage.sentinelRecords(), traceRecords: stage.ledger.traceRecords() };
    const attempts = attributeSpawns({ ...records, steps: results, watch });
    return classifySpawns({
      ...(await bunRuntime(commands, guards.situation)),
      watch,
      ...(mask && { masked: [...stage.masked.keys()] }),
      ...(blockersFile && { blockersFile }),
      notes: [
        ...notesOn(steps, watch, mask),
        ...(mask ? [] : notesOnUnseen(records.traceRecords, attempts, watch).map(hide)),
        ...leftovers,
      ],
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
  commands: Command[],
  stage: Stage,
  guards: Guards,
  outputOf: OutputOf,
  signal: AbortSignal | undefined,
): Promise<StoppedStep[]> {
  const backend = await loadBackend();
  const begun: RunningStep[] = [];
  let stopped: StoppedStep[];
  try {
    for (const [at, command] of commands.entries()) {
      if (signal?.aborted || begun.some(({ hasFailed }) => hasFailed)) break;
      const staged = { ...command, argv: stage.command(command.argv, command.env, command.cwd) };
      const { argv, env, cwd } = await guards.confine(staged, stage.directory);
      const output = { stdout: outputOf("stdout", command), stderr: outputOf("stderr", command) };
      const launch = { argv, env: stage.environment(env, at), cwd, output };
      const running = new RunningStep(command.step, backend, launch, () => stage.ledger.count());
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
