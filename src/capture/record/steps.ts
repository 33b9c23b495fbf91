import type { Child } from "../../process/backend.js";
import { type Backoff, backoff } from "../../process/backoff.js";
import { PromptProbe } from "../../process/prompt.js";
import { encodeKeys, encodePaste } from "../../terminal/keys.js";
import type { CapturedScreen, Interaction } from "../format.js";
import { actionOf, isInput, type Step } from "../scenario.js";
import { AwaitedText } from "./awaited-text.js";
import type { Display } from "./display.js";
import type { Journal } from "./journal.js";
import type { Secrets } from "./secrets.js";

export interface Stage {
  child: Child;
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
const LINE_FEED = 0x0a;

/** Carries out a scenario's steps in order, each when its moment has come. */
export class StepRunner {
  readonly interactions: Interaction[] = [];
  readonly #steps: readonly Step[];
  readonly #stage: Stage;
  readonly #probe: PromptProbe;
  readonly #awaited = new AwaitedText();
  #probing: Backoff | undefined;
  #startMs = 0;
  #lastActivityMs = 0;
  #lineIsOpen = false;

  constructor(steps: readonly Step[], stage: Stage) {
    this.#steps = steps;
    this.#stage = stage;
    this.#awaited.expect(steps);
    this.#probe = new PromptProbe(stage.child, {
      quietMs: () => this.quietMs,
      looksLikePrompt: () =>
        this.#lineIsOpen ||
        this.#followsWaitFor ||
        stage.display?.emulator.alternate ||
        this.quietMs >= PROMPTLESS_QUIET_MS,
    });
  }

  start(): void {
    this.#startMs = this.#stage.journal.now();
    this.#lastActivityMs = this.#startMs;
    if (this.#steps.length > 0) this.#probing = backoff(() => this.#advance());
  }

  /** The time since the latest output or step. */
  get quietMs(): number {
    return this.#stage.journal.now() - this.#lastActivityMs;
  }

  sawOutput(chunk: Buffer): void {
    this.#lastActivityMs = this.#stage.journal.now();
    this.#lineIsOpen = chunk.at(-1) !== LINE_FEED;
    this.#awaited.write(chunk);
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
      if (isOnTrack) this.#stage.display?.takeScreen("yes", index, step.checkpoint);
      this.#record(step, misses ? "failed" : isOnTrack ? "done" : "skipped");
    }
    return missed;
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
      if (!this.#stage.display && this.#stage.child.stdinWritable) this.#stage.child.endInput();
    } catch (error) {
      this.cancel();
      this.#stage.fail(error);
    }
  }

  /** Nothing while the step must wait, and then how settled the program is. */
  #moment(step: Step): CapturedScreen["settled"] | undefined {
    const { child, journal } = this.#stage;
    if (journal.now() - this.#startMs < (step.atMs ?? 0) || !this.#textHasCome(step)) return undefined;
    if (step.atMs !== undefined || (step.waitFor !== undefined && !isInput(step))) return "no";
    const answer = this.#probe.check();
    if (answer === "waiting") return child.inputWait() === "blocked" ? "yes" : "probably";
    const isOverdue =
      step.signal && this.#followsWaitFor && journal.now() - (this.interactions.at(-1)?.atMs ?? 0) > SIGNAL_PATIENCE_MS;
    return answer === "guessed" || isOverdue ? "no" : undefined;
  }

  #textHasCome(step: Step): boolean {
    const { display } = this.#stage;
    return this.#awaited.hasCome(step, () => (display?.emulator.alternate ? display.text() : undefined));
  }

  #perform(step: Step, settled: CapturedScreen["settled"]): void {
    const { child, display, secrets, journal } = this.#stage;
    const index = this.interactions.length;
    this.#stage.beforeStep();
    display?.takeScreen(settled, index, step.checkpoint);
    const isRefused = isInput(step) && !child.stdinWritable;
    this.#record(step, isRefused ? "failed" : "done");
    if (isInput(step)) this.#awaited.expect(this.#steps.slice(index + 1));
    if (isRefused || step.checkpoint !== undefined || actionOf(step) === "waitFor") return;

    this.#lastActivityMs = journal.now();
    if (step.signal) child.tree.signal(step.signal as NodeJS.Signals);
    else if (step.eof) child.endInput();
    else if (step.resize) {
      display?.emulator.resize(step.resize.cols, step.resize.rows);
      child.resize(step.resize.cols, step.resize.rows);
    } else {
      secrets.willType(step, child.terminalMode());
      void child.write(this.#bytesOf(step));
    }
  }

  #bytesOf({ submit, write = "", paste, keys }: Step): Buffer {
    const modes = this.#stage.display?.emulator.modes;
    if (paste !== undefined) return encodePaste(paste, modes);
    const typed = (text: string): string => (modes ? text : text.replaceAll("\r", "\n"));
    if (keys) return Buffer.from(typed(encodeKeys(keys, modes).toString()));
    return Buffer.from(submit === undefined ? write : submit + typed("\r"));
  }

  #record(step: Step, outcome: Interaction["outcome"]): void {
    const index = this.interactions.length;
    const atMs = this.#stage.journal.note({ kind: "interaction", index });
    this.interactions.push({ step: index, action: actionOf(step), outcome, ...(outcome !== "skipped" && { atMs }) });
  }
}
