import type { Execution } from "../../engine/execution.js";
import { type Backoff, backoff } from "../../process/backoff.js";
import { PromptProbe } from "../../process/prompt.js";
import { screenText } from "../../protocol/text.js";
import { encodeKeys, encodePaste } from "../../terminal/keys.js";
import { EMPTY, ESC, LF } from "../../text/bytes.js";
import { compilePattern, type Pattern } from "../../text/pattern.js";
import type { CapturedScreen, Interaction } from "../format.js";
import { escapeRegExp } from "../normalize.js";
import { actionOf, isInput, type Step } from "../scenario.js";
import type { Display } from "./display.js";
import type { Journal } from "./journal.js";
import type { Secrets } from "./secrets.js";

interface StepContext {
  execution: Execution;
  journal: Journal;
  secrets: Secrets;
  /** None on pipes. */
  display: Display | undefined;
  beforeStep(): void;
  fail(error: unknown): void;
}

/** The scenario says that input is wanted, so after this much quiet a program that watches for it needs no prompt. */
const PROMPTLESS_QUIET_MS = 300;
/** A server never waits for input, so a signal that follows a `waitFor` is sent after this long in any case. */
const SIGNAL_PATIENCE_MS = 500;

/** Carries out a scenario's steps in order, each when its moment has come. */
export class StepRunner {
  readonly interactions: Interaction[] = [];
  readonly #steps: readonly Step[];
  readonly #context: StepContext;
  readonly #probe: PromptProbe;
  /** The texts that have not come since the latest input, for the steps up to the next one. */
  readonly #awaited = new Map<Step, { pattern: Pattern; watch: { matched(): boolean } }>();
  #probing: Backoff | undefined;
  #startMs = 0;
  #lastStepMs = 0;
  #lineIsOpen = false;
  #lastByteSent: number | undefined;

  constructor(steps: readonly Step[], context: StepContext) {
    this.#steps = steps;
    this.#context = context;
    this.#expect(steps);
    this.#probe = new PromptProbe(context.execution.child, {
      quietMs: () => this.#quietMs,
      looksLikePrompt: () =>
        this.#lineIsOpen ||
        this.#followsWaitFor ||
        context.display?.emulator.alternate ||
        this.#quietMs >= PROMPTLESS_QUIET_MS,
    });
  }

  start(): void {
    this.#startMs = this.#context.journal.now();
    this.#lastStepMs = this.#startMs;
    if (this.#steps.length > 0) this.#probing = backoff(() => this.#advance());
    else this.#endPipedInput();
  }

  sawOutput(chunk: Buffer): void {
    this.#lineIsOpen = chunk.at(-1) !== LF;
    // At once, since the log is bounded.
    for (const [step, { watch }] of this.#awaited) if (watch.matched()) this.#awaited.delete(step);
    this.#probing?.reset();
  }

  /** No step fires after this. */
  cancel(): void {
    this.#probing?.stop();
    this.#probing = undefined;
  }

  /** Gives each remaining step its outcome. Returns the first whose text never came. */
  conclude(ending: "exit" | "timeout" | "failure"): number | undefined {
    const reached = this.interactions.length;
    let missed: number | undefined;
    let isOnTrack = ending === "exit";
    for (const step of this.#steps.slice(reached)) {
      const index = this.interactions.length;
      const wasAwaited = ending === "exit" || (ending === "timeout" && index === reached);
      const misses =
        wasAwaited &&
        missed === undefined &&
        Boolean(step.waitFor) &&
        !((isOnTrack || index === reached) && this.#textHasCome(step));
      if (misses) missed = index;
      isOnTrack &&= !misses && ["waitFor", "checkpoint"].includes(actionOf(step));
      if (isOnTrack) this.#context.display?.takeScreen("yes", index, step.checkpoint);
      this.#record(step, misses ? "failed" : isOnTrack ? "done" : "skipped");
    }
    return missed;
  }

  /** The time since the latest output or step. */
  get #quietMs(): number {
    return Math.min(this.#context.execution.quietMs, this.#context.journal.now() - this.#lastStepMs);
  }

  #expect(steps: readonly Step[]): void {
    const { log } = this.#context.execution.output;
    this.#awaited.clear();
    for (const step of steps) {
      const pattern = step.waitFor ? patternOf(step.waitFor) : undefined;
      if (pattern) this.#awaited.set(step, { pattern, watch: log.watch(pattern, log.size) });
      if (isInput(step)) break;
    }
  }

  #endPipedInput(): void {
    const { display, execution } = this.#context;
    if (!display && execution.takesInput) void execution.input.send(EMPTY, true);
  }

  get #followsWaitFor(): boolean {
    return (
      this.interactions.at(-1)?.action === "waitFor" || this.#steps[this.interactions.length]?.waitFor !== undefined
    );
  }

  #advance(): void {
    try {
      const step = this.#steps[this.interactions.length];
      const settled = step && this.#moment(step);
      if (!step || !settled || !this.#probing) return;
      this.#perform(step, settled);
      if (this.interactions.length < this.#steps.length) {
        this.#probing.reset();
        return;
      }
      this.cancel();
      this.#endPipedInput();
    } catch (error) {
      this.cancel();
      this.#context.fail(error);
    }
  }

  /** Nothing while the step must wait, and then how settled the program is. */
  #moment(step: Step): CapturedScreen["settled"] | undefined {
    const { execution, journal } = this.#context;
    if (journal.now() - this.#startMs < (step.atMs ?? 0) || !this.#textHasCome(step)) return undefined;
    if (step.atMs !== undefined || (step.waitFor !== undefined && !isInput(step))) return "no";
    const answer = this.#probe.check();
    if (answer === "waiting" && execution.child.inputWait() === "blocked") return "yes";
    // Only a timer tells the program that Escape was a key of its own, so it may or may not have acted on it yet.
    if (answer === "waiting") return this.#lastByteSent === ESC ? "no" : "probably";
    const isOverdue =
      step.signal && this.#followsWaitFor && journal.now() - (this.interactions.at(-1)?.atMs ?? 0) > SIGNAL_PATIENCE_MS;
    return answer === "guessed" || isOverdue ? "no" : undefined;
  }

  /** A full-screen program draws in no order, so there the screen counts too. */
  #textHasCome(step: Step): boolean {
    const awaited = this.#awaited.get(step);
    if (!awaited) return true;
    const screen = this.#context.execution.output.fullScreen();
    return (
      (awaited.watch.matched() || (screen !== undefined && awaited.pattern.test(screenText(screen)))) &&
      this.#awaited.delete(step)
    );
  }

  #perform(step: Step, settled: CapturedScreen["settled"]): void {
    const { execution, display, secrets, journal } = this.#context;
    const index = this.interactions.length;
    // What was drawn for the old size comes before the resize in the journal too.
    if (step.resize) execution.child.drain();
    this.#context.beforeStep();
    display?.takeScreen(settled, index, step.checkpoint);
    const isRefused = isInput(step) && !execution.takesInput;
    this.#record(step, isRefused ? "failed" : "done");
    if (isInput(step)) this.#expect(this.#steps.slice(index + 1));
    if (isRefused || step.checkpoint !== undefined || actionOf(step) === "waitFor") return;

    this.#lastStepMs = journal.now();
    if (step.signal) execution.signal(step.signal as NodeJS.Signals);
    else if (step.eof) void execution.input.send(EMPTY, true);
    else if (step.resize) execution.resize(step.resize.cols, step.resize.rows);
    else {
      secrets.willType(step, execution.child.terminalMode());
      const bytes = this.#bytesOf(step);
      this.#lastByteSent = bytes.at(-1);
      void execution.input.send(bytes);
    }
  }

  #bytesOf({ submit, write = "", paste, keys }: Step): Buffer {
    const modes = this.#context.display?.emulator.modes;
    if (paste !== undefined) return encodePaste(paste, modes);
    const typed = (text: string): string => (modes ? text : text.replaceAll("\r", "\n"));
    if (keys) return Buffer.from(typed(encodeKeys(keys, modes).toString()));
    return Buffer.from(submit === undefined ? write : submit + typed("\r"));
  }

  #record(step: Step, outcome: Interaction["outcome"]): void {
    const index = this.interactions.length;
    const atMs = this.#context.journal.note({ kind: "interaction", index });
    this.interactions.push({ step: index, action: actionOf(step), outcome, ...(outcome !== "skipped" && { atMs }) });
  }
}

/** Prompts are full of `?`, `(` and `[`, so the text counts as it is written, and also as a pattern if it is one. */
function patternOf(text: string): Pattern {
  const literal = escapeRegExp(text);
  try {
    if (literal !== text && !compilePattern(text).test("")) return compilePattern(`${literal}|(?:${text})`);
  } catch {
    // It is no pattern.
  }
  return compilePattern(literal);
}
