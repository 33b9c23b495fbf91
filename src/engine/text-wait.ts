import { runSliced, type Steps } from "../protocol/slices.js";
import type { Execution } from "./execution.js";

/**
 * Looks for text in a program's output each time it is asked to. A look that takes long goes on in slices, and the
 * program's output is held meanwhile, so that nothing is dropped from the log or drawn over before it was looked at.
 */
export class TextWait {
  /** Settles when the look that is under way has ended, and `looked` has been called. */
  pending: Promise<void> | undefined;
  readonly #execution: Execution;
  readonly #matches: () => Steps<boolean>;
  readonly #looked: (matched: boolean) => void;
  readonly #signal: AbortSignal | undefined;
  #isStale = false;

  constructor(
    execution: Execution,
    matches: () => Steps<boolean>,
    looked: (matched: boolean) => void,
    signal?: AbortSignal,
  ) {
    this.#execution = execution;
    this.#matches = matches;
    this.#looked = looked;
    this.#signal = signal;
  }

  look(): void {
    this.#isStale = true;
    if (this.pending) return;
    const matched = runSliced(this.#catchUp(), "wait", this.#signal);
    if (typeof matched === "boolean") this.#looked(matched);
    else this.#await(matched);
  }

  #await(matched: Promise<boolean>): void {
    const release = this.#execution.holdOutput();
    // A log that cannot be read now is looked at again with the next output.
    this.pending = matched
      .catch(() => false)
      .then((found) => {
        this.pending = undefined;
        release();
        if (!found && this.#isStale && !this.#signal?.aborted) this.look();
        else this.#looked(found);
      });
  }

  *#catchUp(): Steps<boolean> {
    this.#isStale = false;
    return yield* this.#matches();
  }
}
