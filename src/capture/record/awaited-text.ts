import { KIB } from "../../protocol/limits.js";
import { cleanText } from "../../text/clean.js";
import { compilePattern } from "../../text/pattern.js";
import { isInput, type Step } from "../scenario.js";

const WINDOW_BYTES = 128 * KIB;
/** When the window moves on this much stays, for a match that spans two looks. */
const OVERLAP_BYTES = 8 * KIB;

/** Looks for the texts that steps wait for, in the output since the latest input. */
export class AwaitedText {
  readonly #pending = new Map<Step, (text: string) => boolean>();
  #chunks: Buffer[] = [];
  #bytes = 0;
  #isFresh = false;

  /** Starts afresh, for these steps up to and including the first that sends input. */
  expect(steps: readonly Step[]): void {
    this.#pending.clear();
    this.#chunks = [];
    this.#bytes = 0;
    for (const step of steps) {
      if (step.waitFor) this.#pending.set(step, matcherFor(step.waitFor));
      if (isInput(step)) break;
    }
  }

  write(chunk: Buffer): void {
    if (this.#pending.size === 0) return;
    this.#chunks.push(Buffer.from(chunk));
    this.#bytes += chunk.length;
    this.#isFresh = true;
    if (this.#bytes < WINDOW_BYTES) return;
    this.#search();
    this.#chunks = [Buffer.concat(this.#chunks).subarray(-OVERLAP_BYTES)];
    this.#bytes = OVERLAP_BYTES;
  }

  /** `screen` is the text of a full-screen program, which draws in no order. */
  hasCome(step: Step, screen: () => string | undefined): boolean {
    if (this.#isFresh) this.#search();
    const matches = this.#pending.get(step);
    if (!matches) return true;
    const shown = screen();
    return shown !== undefined && matches(shown) && this.#pending.delete(step);
  }

  #search(): void {
    this.#isFresh = false;
    const text = cleanText(Buffer.concat(this.#chunks));
    for (const [step, matches] of this.#pending) if (matches(text)) this.#pending.delete(step);
  }
}

/** Prompts are full of `?`, `(` and `[`, so the text counts as it is written, and also as a pattern if it is one. */
function matcherFor(source: string): (text: string) => boolean {
  const literally = (text: string): boolean => text.includes(source);
  if (!/[\\^$.*+?()[\]{}|]/.test(source)) return literally;
  try {
    const pattern = compilePattern(source);
    return pattern.test("") ? literally : (text) => literally(text) || pattern.test(text);
  } catch {
    return literally;
  }
}
