import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import type { Location } from "../client/locate.js";
import { loadSettings } from "../client/settings.js";
import { guardStandalone, type Situation } from "../guard/standalone.js";
import { createRedactor, type RedactSetting } from "../output/redactor.js";
import type { Environment, StreamName } from "../process/backend.js";
import { loadBackend } from "../process/load.js";
import { shellArgv } from "../process/shell.js";
import { parseValue } from "../protocol/documents.js";
import { HawserError } from "../protocol/errors.js";
import { attributeSpawns } from "./attribute.js";
import { classifySpawns } from "./classify.js";
import { cannotMask, withoutMereMentions } from "./mask.js";
import { type Plan, planSchema, readBlockers, type Step } from "./plan.js";
import { lastName } from "./programs.js";
import { type AuditResult, hasEvidence, type StepResult } from "./records.js";
import { redactAttempt, textRedactor } from "./redact.js";
import { bunRuntime } from "./runtime.js";
import { Stage } from "./stage.js";
import { RunningStep } from "./step.js";
import { StepOutput } from "./step-output.js";

export interface AuditOptions extends Plan, Pick<Location, "config" | "stateDir"> {
  /** Where the steps run, and what a path in `blockers` is relative to. */
  cwd?: string;
  /** Variables on top of this process's own. */
  env?: Record<string, string>;
  /** By default, as in the settings file. */
  redact?: RedactSetting;
  /** Gets the steps' output as it comes, redacted. */
  onOutput?: (chunk: Buffer, stream: StreamName) => void;
  /** Ends the steps, and rejects with `cancelled`. */
  signal?: AbortSignal;
}

interface Command {
  step: Step;
  argv: string[];
  env: Environment;
  explicitEnv: Environment;
  cwd: string;
}

type OutputOf = (stream: StreamName, env: Environment) => StepOutput;

/** Runs the steps among sentinels and preloads, and holds what they launched against the blockers. */
export async function audit(options: AuditOptions): Promise<AuditResult> {
  const { cwd: directory = ".", env, config, stateDir, redact: chosen, onOutput, signal, ...given } = options;
  const situation = loadSettings({ config, stateDir, root: directory });
  const redact = chosen ?? situation.settings.redact;
  const { watch, steps, mask = false, passThrough = false, ...plan } = parseValue(planSchema, given, "audit plan");
  const cwd = resolve(directory);
  if (!existsSync(`${cwd}/.`)) throw new HawserError("invalid_workdir", `There is no directory ${cwd}.`);
  const blockersFile = typeof plan.blockers === "string" ? plan.blockers : undefined;
  const blockers =
    typeof plan.blockers === "string" ? readBlockers(resolve(cwd, plan.blockers), steps) : (plan.blockers ?? []);

  const commands = steps.map(
    (step): Command => ({
      step,
      argv: typeof step.command === "string" ? shellArgv(step.command) : step.command,
      env: { ...(process.env as Environment), ...env, ...step.env },
      explicitEnv: { ...env, ...step.env },
      cwd: resolve(cwd, step.workdir ?? ""),
    }),
  );
  await admit(commands, situation);
  if (mask && situation.settings.sandbox) throw cannotMask("that cannot be done within a sandbox");
  const failures = blockers.flatMap((blocker) => (hasEvidence(blocker, "failure") && blocker.failure) || []);
  const outputOf: OutputOf = (stream, env) =>
    new StepOutput(createRedactor({ redact, env }), failures, onOutput && ((chunk) => onOutput(chunk, stream)));
  const hide = textRedactor(
    redact,
    commands.map((command) => command.env),
  );

  const path = commands.flatMap((command) => command.env.PATH ?? []).join(delimiter);
  const stage = new Stage({ watch, mask, passThrough, path, cwd });
  try {
    const { results, leftovers } = await runSteps(commands, stage, situation, outputOf, signal);
    const { ledger, masked } = stage;
    const records = { sentinelRecords: stage.sentinelRecords(), traceRecords: ledger.traceRecords() };
    const attempts = attributeSpawns({ ...records, steps: results, watch });
    return classifySpawns({
      ...(await bunRuntime(commands, situation)),
      watch,
      ...(mask && { masked: [...masked.keys()] }),
      ...(blockersFile && { blockersFile }),
      notes: [...notesOn(steps, watch, mask), ...leftovers.map(hide)],
      attempts: (mask ? withoutMereMentions(attempts, masked) : attempts).map((one) => redactAttempt(one, hide)),
      steps: results,
      blockers,
    });
  } finally {
    stage.remove();
  }
}

/** The policy judges every step as it was written, before the first one runs. */
async function admit(commands: Command[], { settings: { policy, sandbox }, ...place }: Situation): Promise<void> {
  for (const { step, ...launch } of commands) {
    const command = typeof step.command === "string" ? step.command : undefined;
    await guardStandalone({ ...launch, command }, { ...place, settings: { policy } });
  }
  if (sandbox && commands.length > 1) {
    throw new HawserError(
      "sandbox_unavailable",
      "A sandbox gives each step its own process ids, so launches could be put down to the wrong step. Nothing was run. Join the steps into one.",
    );
  }
}

async function runSteps(
  commands: Command[],
  stage: Stage,
  { settings: { sandbox }, ...place }: Situation,
  outputOf: OutputOf,
  signal: AbortSignal | undefined,
): Promise<{ results: StepResult[]; leftovers: string[] }> {
  const backend = await loadBackend();
  const begun: RunningStep[] = [];
  let stopped: Awaited<ReturnType<RunningStep["stop"]>>[];
  try {
    for (const { step, argv, env, explicitEnv, cwd } of commands) {
      if (signal?.aborted || begun.some(({ hasFailed }) => hasFailed)) break;
      const output = { stdout: outputOf("stdout", env), stderr: outputOf("stderr", env) };
      const staged = { argv: stage.command(argv, env, cwd), env, explicitEnv, cwd, reachable: [stage.directory] };
      const confined = await guardStandalone(staged, { ...place, settings: { sandbox } });
      const launch = { argv: confined.argv, env: stage.environment(confined.env), cwd, output };
      const running = new RunningStep(step, backend, launch, () => stage.ledger.count());
      begun.push(running);
      await running.ready(signal);
    }
  } finally {
    stopped = await Promise.all(begun.map((running) => running.stop()));
  }
  if (signal?.aborted) throw new HawserError("cancelled", "The audit was cancelled.", { cause: signal.reason });

  const [now, count] = [Date.now(), stage.ledger.count()];
  const skipped = { status: "skipped", startMs: now, endMs: now, sentinelStart: count, sentinelEnd: count } as const;
  return {
    results: commands.map(({ step }, at) => stopped[at]?.result ?? { name: step.name, ...skipped }),
    leftovers: stopped.flatMap(({ result, leftovers }) =>
      leftovers.map((command) => `Step ${result.name} left a process running, which was ended: ${command}`),
    ),
  };
}

function notesOn(steps: Step[], watch: string[], mask: boolean): string[] {
  const names = new Set(watch.map(lastName));
  const last = steps.at(-1);
  const notes = [
    mask
      ? "A copy of a watched program that is not among the masked files was seen only where Bun or Node launched it."
      : "Nothing was masked. A launch by a path, or with a PATH that does not begin with the sentinels, was seen only where Bun or Node made it. Use --mask to see the rest.",
    process.platform !== "linux" && "This system has no /proc, so the only ancestor of a launch is its parent.",
    last?.background &&
      (last.untilOutput ?? last.untilPort) === undefined &&
      `Step ${last.name} is the last and runs in the background, so it was stopped as soon as it began.`,
    ...steps.map(
      ({ name, command }) =>
        Array.isArray(command) &&
        names.has(lastName(command[0] ?? "")) &&
        `Step ${name} runs ${command[0]} itself. That is the program under audit, so it ran and does not count as a launch.`,
    ),
  ];
  return notes.filter((note) => typeof note === "string");
}
