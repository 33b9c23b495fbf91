import { setTimeout as delay } from "node:timers/promises";
import { type Backend, type Child, type Environment, LaunchError, type StreamName } from "../process/backend.js";
import { newMark } from "../process/mark.js";
import { KIB } from "../protocol/limits.js";
import { cleanText } from "../text/clean.js";
import { compilePattern } from "../text/pattern.js";
import type { Step } from "./plan.js";
import type { StepResult } from "./records.js";
import type { StepOutput } from "./step-output.js";

export interface StepLaunch {
  argv: string[];
  env: Environment;
  cwd: string;
  output: Record<StreamName, StepOutput>;
}

export interface StoppedStep {
  result: StepResult;
  /** The commands of the processes that outlived it. */
  leftovers: string[];
}

type Outcome = Pick<StepResult, "status" | "endMs" | "sentinelEnd" | "exitCode">;

const DEFAULT_TIMEOUT_SEC = 1800;
const PORT_PROBE_MS = 20;
const LONGEST_AWAITED_LINE = 16 * KIB;
/** What a step started just before it ended gets this long to launch what it was going to. */
const LEFTOVER_GRACE_MS = 1000;

/** A step that has begun. What it leaves running stays until `stop`, since later steps may need it. */
export class RunningStep {
  readonly #step: Step;
  readonly #backend: Backend;
  readonly #launch: StepLaunch;
  readonly #countSentinels: () => number;
  readonly #start: Pick<StepResult, "name" | "startMs" | "sentinelStart">;
  readonly #child: Child | undefined;
  #outcome: Outcome | undefined;
  #watchOutput: ((chunk: Buffer, stream: StreamName) => void) | undefined;
  #onEnd: (() => void) | undefined;

  constructor(step: Step, backend: Backend, launch: StepLaunch, countSentinels: () => number) {
    this.#step = step;
    this.#backend = backend;
    this.#launch = launch;
    this.#countSentinels = countSentinels;
    this.#start = { name: step.name, startMs: Date.now(), sentinelStart: countSentinels() };
    const { argv, env, cwd, output } = launch;
    try {
      this.#child = backend.launch(
        { argv, env, cwd, io: { kind: "pipes", stdin: "null", streams: "separate" }, mark: newMark() },
        {
          output: (chunk, stream) => {
            output[stream].push(chunk);
            this.#watchOutput?.(chunk, stream);
          },
          exit: (exit) => {
            const exitCode = exit.signal === undefined ? exit.code : 128 + exit.signalNumber;
            this.#end(exitCode === 0 ? "passed" : "failed", exitCode);
          },
        },
      );
    } catch (error) {
      if (!(error instanceof LaunchError)) throw error;
      output.stderr.push(Buffer.from(`${error.message}\n`));
      this.#end("failed");
    }
  }

  get hasFailed(): boolean {
    return this.#outcome !== undefined && this.#outcome.status !== "passed";
  }

  /** Resolves when the next step may begin: this one has ended, or is ready in the background. */
  async ready(signal?: AbortSignal): Promise<void> {
    const { background, untilOutput, untilPort, timeoutSec = DEFAULT_TIMEOUT_SEC } = this.#step;
    const waiting = new AbortController();
    const conditions = [
      untilOutput !== undefined && this.#printed(untilOutput),
      untilPort !== undefined && this.#listening(untilPort, waiting.signal),
    ].filter((condition) => condition !== false);
    if (this.#outcome || signal?.aborted || (background && conditions.length === 0)) return waiting.abort();

    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      if (background) void Promise.any(conditions).then(resolve, resolve);
      // A launcher may exit once its server is on the way.
      this.#onEnd = () => (this.hasFailed || !background) && resolve();
      signal?.addEventListener("abort", () => resolve(), { signal: waiting.signal });
      if (timeoutSec === 0) return;
      timer = setTimeout(() => {
        this.#outcome = undefined;
        this.#end("timeout");
      }, timeoutSec * 1000);
    });
    clearTimeout(timer);
    waiting.abort();
    this.#watchOutput = undefined;
  }

  /** Ends all that is left of the step. A background step that has run until now has passed. */
  async stop(): Promise<StoppedStep> {
    const child = this.#child;
    let leftovers: string[] = [];
    if (child && this.#outcome?.exitCode !== undefined) {
      const grace = new AbortController();
      await Promise.race([child.tree.emptied(), delay(LEFTOVER_GRACE_MS, undefined, grace)]);
      grace.abort();
      leftovers = child.tree.members().map(({ command }) => command);
    }
    const outcome = this.#end("passed");
    await child?.tree.terminate();
    child?.drain();
    child?.close();
    const { stdout, stderr } = this.#launch.output;
    return { result: { ...this.#start, ...outcome, stdout: stdout.finish(), stderr: stderr.finish() }, leftovers };
  }

  #end(status: Outcome["status"], exitCode?: number): Outcome {
    const code = exitCode === undefined ? {} : { exitCode };
    this.#outcome ??= { status, ...code, endMs: Date.now(), sentinelEnd: this.#countSentinels() };
    this.#onEnd?.();
    return this.#outcome;
  }

  #printed(source: string): Promise<void> {
    const pattern = compilePattern(source);
    const unfinished = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
    return new Promise((resolve) => {
      this.#watchOutput = (chunk, stream) => {
        const bytes = Buffer.concat([unfinished[stream], chunk]);
        if (pattern.test(cleanText(bytes))) resolve();
        unfinished[stream] = bytes.subarray(bytes.lastIndexOf("\n") + 1).subarray(-LONGEST_AWAITED_LINE);
      };
    });
  }

  async #listening(port: number, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !(await this.#backend.listeners(port)).has(port)) await delay(PORT_PROBE_MS);
  }
}
