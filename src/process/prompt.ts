import type { Child, InputWait } from "./backend.js";

/** A program that also watches sockets or timers may be between two lines of output. */
const WATCHING_QUIET_MS = 25;

/** With no word from the kernel, this much silence after an unfinished line passes for a prompt. */
export const GUESS_QUIET_MS = 200;

const MOST_LOOKS = 3;
const MOST_REMEMBERED = 16;

/** A prompt may count, as `In [3]:` does. */
const shapeOf = (line: string): string => line.replace(/\d+/g, "0");

export interface OutputView {
  /** The time since the latest output. */
  quietMs(): number;
  /** Whether the last line is unfinished, or the program is on the alternate screen. */
  looksLikePrompt(): boolean;
  /** For a probe that is to remember the prompts that it has guessed. */
  lastLine?(): string;
}

/** Decides whether a program waits for input. What it printed first is delivered before the answer is yes. */
export class PromptProbe {
  readonly #child: Pick<Child, "inputWait" | "drain">;
  readonly #view: OutputView;
  #guessed: string[] = [];

  constructor(child: Pick<Child, "inputWait" | "drain">, view: OutputView) {
    this.#child = child;
    this.#view = view;
  }

  check(): "waiting" | "guessed" | "no" {
    switch (this.#observe()) {
      case "blocked":
        return "waiting";
      case "watching":
        return this.#showsPrompt(WATCHING_QUIET_MS) ? "waiting" : "no";
      case "unknown":
        if (!this.#showsPrompt(GUESS_QUIET_MS)) return "no";
        this.#remember(this.#view.lastLine?.());
        return "guessed";
      case "no":
        return "no";
    }
  }

  /** Whether the program has read all its input and is ready for more. */
  inputTaken(): boolean {
    const wait = this.#observe();
    return wait === "unknown" ? this.#showsPrompt(GUESS_QUIET_MS) : wait !== "no";
  }

  /** Whether the output ends in a line that was guessed to be a prompt before, and so needs no quiet. */
  showsKnownPrompt(): boolean {
    if (this.#guessed.length === 0) return false;
    this.#child.drain();
    return this.#view.looksLikePrompt() && this.#guessed.includes(shapeOf(this.#view.lastLine?.() ?? ""));
  }

  #remember(line: string | undefined): void {
    if (!line?.trim() || this.#guessed.includes(shapeOf(line))) return;
    this.#guessed = [...this.#guessed, shapeOf(line)].slice(-MOST_REMEMBERED);
  }

  #observe(): InputWait {
    // The last output may be a query, whose answer ends the wait. So new output calls for another look.
    for (let look = 0; look < MOST_LOOKS; look++) {
      const wait = this.#child.inputWait();
      if (wait === "no") break;
      const lookedAt = performance.now();
      this.#child.drain();
      if (this.#view.quietMs() > performance.now() - lookedAt) return wait;
    }
    return "no";
  }

  #showsPrompt(quietMs: number): boolean {
    return this.#view.quietMs() >= quietMs && this.#view.looksLikePrompt();
  }
}
