import { type Finalizer, finalizerOf } from "../engine/finalizer.js";
import { finalizerFailed } from "../engine/outcome.js";
import { secretsOf } from "../engine/plan.js";
import { loadBackend } from "../process/load.js";
import { type ErrorCode, HawserError, isHawserError, messageOf } from "../protocol/errors.js";
import { captureError, isCaptureError } from "./failure.js";
import { type Capture, type Cleanup, type Observation, SCHEMA_VERSION } from "./format.js";
import { Cleaner, NEVER_STARTED } from "./record/cleaner.js";
import { changesBetween } from "./record/file-changes.js";
import { admitScenario, type CaptureOptions, checkDirectory, type Host, hostFor } from "./record/launch.js";
import { missedTextError } from "./record/missed-text.js";
import { observe } from "./record/observation.js";
import { portsWrittenIn } from "./record/ports.js";
import { ownVariables } from "./record/program.js";
import { type Ending, Recorder } from "./record/recorder.js";
import { Secrets } from "./record/secrets.js";
import { type Snapshot, takeSnapshot } from "./record/snapshot.js";
import { Workspace } from "./record/workspace.js";
import { loadScenario, type Scenario, type ScenarioInput } from "./scenario.js";

export interface CaptureRun extends AsyncDisposable {
  /** Waits for the end, stops the process tree and seals the terminal. Asking again gives the same result. */
  finish(): Promise<Capture>;
  /** Cancels the run if it still goes on, and removes what is left of it. Calling it again tries again what failed. */
  release(): Promise<Cleanup>;
}

/** Runs a scenario, given as an object or as the path of its file, and records what the program does. */
export async function capture(scenario: ScenarioInput | string, options: CaptureOptions = {}): Promise<Capture> {
  const run = await startCapture(scenario, options);
  const result = await run.finish().catch((error) => releaseAfter(run, error));
  return { ...result, cleanup: await run.release() };
}

/** Resolves once the program has been launched. */
export async function startCapture(
  scenario: ScenarioInput | string,
  options: CaptureOptions = {},
): Promise<CaptureRun> {
  const run = new Run(loadScenario(scenario, options.root), options);
  await run.start().catch((error) => releaseAfter(run, error));
  return run;
}

async function releaseAfter(run: CaptureRun, error: unknown): Promise<never> {
  const cleanup = await run.release();
  if (isCaptureError(error)) error.details.cleanup = cleanup;
  throw error;
}

/** Nothing was run, so these are thrown as they are, with no partial capture. */
const REFUSALS: readonly ErrorCode[] = ["denied", "sandbox_unavailable", "invalid_settings"];

class Run implements CaptureRun {
  readonly #scenario: Scenario;
  readonly #options: CaptureOptions;
  readonly #host: Host;
  readonly #secrets: Secrets;
  readonly #finalize: Finalizer;
  readonly #workspace = new Workspace();
  readonly #released = new AbortController();
  readonly #cleaner = new Cleaner(this.#workspace);
  /** In order. The first is the one that is thrown. */
  readonly #failures: unknown[] = [];
  #writtenPorts = new Set<number>();
  #recorder: Recorder | undefined;
  #result: Promise<Capture> | undefined;
  #releasing: Promise<Cleanup> | undefined;

  constructor(scenario: Scenario, options: CaptureOptions) {
    this.#scenario = scenario;
    this.#options = options;
    this.#host = hostFor(options);
    this.#finalize = finalizerOf(this.#host.sandbox);
    checkDirectory(scenario, this.#host);
    this.#secrets = new Secrets(scenario.steps, {
      redact: this.#host.redact,
      env: secretsOf(scenario, { ...this.#host.caller.env, ...ownVariables(scenario) }),
    });
  }

  async start(): Promise<void> {
    const { signal } = this.#options;
    const cancel = (): void => this.#released.abort(signal?.reason);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    const stopListening = (): void => signal?.removeEventListener("abort", cancel);
    try {
      this.#result = this.#conclude(...(await this.#launch(this.#released.signal)));
      this.#result.then(stopListening, stopListening);
    } catch (error) {
      stopListening();
      if (!signal?.aborted && isHawserError(error) && REFUSALS.includes(error.code)) throw error;
      throw this.#errorFor(signal?.aborted ? this.#cancelled() : error, {}, NEVER_STARTED);
    }
  }

  finish(): Promise<Capture> {
    return this.#result as Promise<Capture>;
  }

  release(): Promise<Cleanup> {
    this.#releasing ??= this.#release().finally(() => {
      this.#releasing = undefined;
    });
    return this.#releasing;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.release();
  }

  async #launch(signal: AbortSignal): Promise<[Recorder, Snapshot]> {
    const [scenario, workspace] = [this.#scenario, this.#workspace];
    signal.throwIfAborted();
    const backend = this.#options.backend ?? (await loadBackend());
    await workspace.prepare(scenario, signal);
    const admitted = await admitScenario(scenario, workspace, this.#host, signal);
    try {
      const before = await this.#snapshot(signal);
      this.#writtenPorts = portsWrittenIn(scenario, workspace.cwd, before);
      signal.throwIfAborted();
      const recorder = new Recorder(scenario, admitted, this.#secrets, { backend, finalize: this.#finalize });
      this.#recorder = recorder;
      signal.addEventListener("abort", () => recorder.end({ kind: "failure", error: this.#cancelled() }));
      return [recorder, before];
    } catch (error) {
      await this.#finalize();
      throw error;
    }
  }

  /** The one way out, whatever the reason. A stage that fails does not keep the later ones from running. */
  async #conclude(recorder: Recorder, before: Snapshot): Promise<Capture> {
    const { signal } = this.#released;
    const ending = await recorder.ending;
    if (ending.kind === "failure") this.#failures.push(ending.error);
    if (ending.kind === "exit") await this.#attempt(() => recorder.sampler.markLeftovers(() => signal.aborted));
    if (ending.kind === "exit" && signal.aborted) this.#failures.push(this.#cancelled());
    await this.#attempt(() => this.#concludeSteps(recorder, ending));

    await this.#cleaner.stopTree(recorder);
    await this.#attempt(() => recorder.seal());
    await this.#cleaner.closeTerminal(recorder);
    // The engine has begun this at the exit, unless the program would not end.
    const { finalizerError, cause } = await this.#finalize();
    if (finalizerError !== undefined)
      this.#failures.push(new HawserError("process_capture_failed", finalizerFailed(finalizerError), { cause }));

    const [scenario, workspace, { redactor }] = [this.#scenario, this.#workspace, this.#secrets];
    const fail = (error: unknown): unknown => this.#failures.push(error);
    const changes = await this.#attempt(async () => changesBetween(before, await this.#snapshot(undefined, before)));
    const place = { cwd: workspace.cwd, paths: workspace.paths(scenario, this.#host.project) };
    const sources = { scenario, ...place, writtenPorts: this.#writtenPorts, redactor, recorder, changes, fail };
    const seen = (await this.#attempt(() => observe(sources))) ?? {};
    if (!recorder.exit)
      fail(new Error(`the program's exit was never seen (${this.#cleaner.report.processTree.reason})`));
    if (this.#failures.length > 0) throw this.#errorFor(this.#failures[0], seen, messageOf(this.#failures.at(-1)));
    return { ...this.#envelope(), ...(seen as Observation) };
  }

  #concludeSteps(recorder: Recorder, { kind }: Ending): void {
    const missed = recorder.steps.conclude(kind === "idle-timeout" ? "timeout" : kind);
    if (missed !== undefined) throw missedTextError(this.#scenario.steps, missed, kind === "exit", recorder);
  }

  async #release(): Promise<Cleanup> {
    this.#released.abort(new Error("It was released before it had finished."));
    await this.#result?.catch(() => {});
    if (this.#recorder) {
      await this.#cleaner.stopTree(this.#recorder);
      await this.#cleaner.closeTerminal(this.#recorder);
    }
    await this.#cleaner.removeDirectory();
    return this.#cleaner.report;
  }

  #snapshot(signal: AbortSignal | undefined, earlier?: Snapshot): Promise<Snapshot> {
    const [scenario, workspace] = [this.#scenario, this.#workspace];
    const env = { ...workspace.directories, ...ownVariables(scenario) };
    return takeSnapshot({ scenario, cwd: workspace.cwd, env, stateDir: this.#host.stateDir }, signal, earlier);
  }

  async #attempt<Value>(stage: () => Value | Promise<Value>): Promise<Value | undefined> {
    try {
      return await stage();
    } catch (error) {
      this.#failures.push(error);
      return undefined;
    }
  }

  #envelope(): Pick<Capture, "schemaVersion" | "scenario" | "cleanup"> {
    return {
      schemaVersion: SCHEMA_VERSION,
      scenario: this.#secrets.redactScenario(this.#scenario),
      cleanup: this.#cleaner.report,
    };
  }

  #cancelled(): HawserError {
    return new HawserError("cancelled", "The capture was cancelled.", { cause: this.#released.signal.reason });
  }

  #errorFor(error: unknown, seen: Partial<Observation>, reason: string): HawserError {
    const redact = (text: string): string => this.#secrets.redactor.text(text);
    return captureError(error, { ...this.#envelope(), seen, reason: redact(reason) }, redact);
  }
}
