import type { AdmittedPlan } from "../engine/admission.js";
import { resolveWorkdir } from "../engine/environment.js";
import { Execution, notLaunched } from "../engine/execution.js";
import { DEFAULT_TIMEOUT_SEC, type Plan, type PlanSettings, planOf, secretsOf } from "../engine/plan.js";
import { waitFor } from "../engine/waiting.js";
import { waitUntil } from "../engine/watchers.js";
import type { Backend, Environment, Listeners, StreamName } from "../process/backend.js";
import { MIB } from "../protocol/limits.js";
import type { Outcome } from "../protocol/outcome.js";
import type { Caller } from "../protocol/session.js";
import { compilePattern } from "../text/pattern.js";
import type { Step } from "./plan.js";
import type { StepResult } from "./records.js";
import type { StepOutput } from "./step-output.js";

export interface StepLaunch {
  plan: AdmittedPlan;
  backend: Backend;
  earlierListeners: Listeners | undefined;
  output: Record<StreamName, StepOutput>;
  countSentinels(): number;
}

export interface StoppedStep {
  result: StepResult;
  /** The commands of the processes that outlived it. */
  leftovers: string[];
}

type Verdict = Pick<StepResult, "status" | "endMs" | "sentinelEnd" | "exitCode">;

/** The log serves only the wait for `untilOutput`. */
const LOG = { limitBytes: 4 * MIB };
/** What a step started just before it ended gets this long to launch what it was going to. */
const LEFTOVER_GRACE_MS = 1000;

/** A step as it was written, before the sentinels and the sandbox come in. */
export function planOfStep(step: Step, shared: Environment | undefined, caller: Caller, settings: PlanSettings): Plan {
  const program = typeof step.command === "string" ? { command: step.command } : { argv: step.command };
  const env = { ...shared, ...step.env };
  const timeoutSec = step.background ? 0 : step.timeoutSec;
  const plan = planOf({ ...program, env, timeoutSec, streams: "separate" }, caller, settings);
  // An earlier step may be the one that makes the directory.
  const cwd = resolveWorkdir(step.workdir ?? ".", caller.cwd, {});
  // A variable that `hideEnv` keeps from the steps is still a secret.
  const secrets = secretsOf(program, { ...caller.env, ...env });
  return { ...plan, directory: cwd, cwd, env: { ...plan.env, PWD: cwd, ...env }, secrets };
}

/** A step that has begun. What it leaves running stays until `stop`, since later steps may need it. */
export class RunningStep {
  readonly #step: Step;
  readonly #launch: StepLaunch;
  readonly #start: Pick<StepResult, "name" | "startMs" | "sentinelStart">;
  readonly #execution: Execution | undefined;
  #verdict: Verdict | undefined;

  constructor(step: Step, launch: StepLaunch) {
    const { plan, backend, earlierListeners, output, countSentinels } = launch;
    this.#step = step;
    this.#launch = launch;
    this.#start = { name: step.name, startMs: Date.now(), sentinelStart: countSentinels() };
    const observer = { ended: (outcome: Outcome) => this.#ended(outcome) };
    try {
      this.#execution = new Execution(plan, {
        backend,
        log: LOG,
        earlierListeners,
        endsWithHost: "until-empty",
        observer,
      });
      this.#execution.sinks.add((chunk, stream) => output[stream].push(chunk));
    } catch (error) {
      this.#fail("failed", notLaunched(plan, error).detail);
    }
  }

  get hasFailed(): boolean {
    return this.#verdict !== undefined && this.#verdict.status !== "passed";
  }

  /** Resolves when the next step may begin: this one has ended, or is ready in the background. */
  async ready(signal?: AbortSignal): Promise<void> {
    const execution = this.#execution;
    const { background, untilOutput, untilPort: port, timeoutSec = DEFAULT_TIMEOUT_SEC } = this.#step;
    if (!execution) return;
    if (!background) return waitUntil(execution, () => execution.ended, signal);
    if (untilOutput === undefined && port === undefined) return;

    const output = untilOutput === undefined ? undefined : { pattern: compilePattern(untilOutput), from: 0 };
    const waitMs = timeoutSec * 1000 || undefined;
    const { met, note } = await waitFor(execution, { output, port, waitMs, signal, throughLeftovers: true });
    if (met || this.hasFailed || signal?.aborted) return;
    if (note || execution.isOver) this.#fail("failed", note ?? "It ended before it was ready.");
    else this.#fail("timeout", `It was not ready after ${timeoutSec} s.`);
  }

  /** Ends all that is left of the step. A background step that has run until now has passed. */
  async stop(): Promise<StoppedStep> {
    const leftovers = this.#execution ? await endTree(this.#execution) : [];
    this.#verdict ??= this.#verdictNow("passed");
    const { stdout, stderr } = this.#launch.output;
    return {
      result: { ...this.#start, ...this.#verdict, stdout: stdout.finish(), stderr: stderr.finish() },
      leftovers,
    };
  }

  #ended(outcome: Outcome): void {
    if (this.#verdict || outcome.status === "unknown") return;
    const { exitReason, exitCode } = outcome;
    if (exitReason === "timeout") this.#verdict = this.#verdictNow("timeout");
    else if (exitReason === "manual-cancel") this.#verdict = this.#verdictNow("passed");
    else this.#verdict = { ...this.#verdictNow(exitCode === 0 ? "passed" : "failed"), exitCode };
  }

  /** The report shows a failed step's output, and so the reason goes there. */
  #fail(status: Verdict["status"], reason = ""): void {
    this.#launch.output.stderr.push(Buffer.from(`hawser: ${reason}\n`));
    this.#verdict = this.#verdictNow(status);
  }

  #verdictNow(status: Verdict["status"]): Verdict {
    return { status, endMs: Date.now(), sentinelEnd: this.#launch.countSentinels() };
  }
}

/** Gives the commands of the processes that had outlived the step. */
async function endTree(execution: Execution): Promise<string[]> {
  const { child } = execution;
  if (execution.ended) await waitUntil(execution, () => execution.isOver, undefined, LEFTOVER_GRACE_MS);
  const leftovers = execution.ended && !execution.isOver ? child.tree.members() : [];
  await execution.stopAndWait({ reason: "manual-cancel", detail: "The audit ended." });
  child.drain();
  child.close();
  return leftovers.map(({ command }) => command);
}
