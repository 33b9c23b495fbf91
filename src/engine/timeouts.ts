import type { Plan } from "./plan.js";

/** `timedOut` begins the sentence that tells of it. */
export type Expire = (timedOut: string, idle: boolean) => void;

/** A plan's two clocks, running: for its whole life, and for a silence. */
export class Timeouts {
  readonly #lifetime: NodeJS.Timeout | undefined;
  readonly #silence: NodeJS.Timeout | undefined;
  #deadline: number | undefined;

  /** `ranMs` is the time that it has had under an earlier keeper. */
  constructor({ timeoutSec, idleTimeoutSec }: Plan, ranMs: number, expire: Expire) {
    if (timeoutSec) {
      const leftMs = Math.max(0, timeoutSec * 1000 - ranMs);
      this.#deadline = performance.now() + leftMs;
      this.#lifetime = setTimeout(expire, leftMs, `It timed out after ${timeoutSec} s`, false);
    }
    if (idleTimeoutSec) {
      this.#silence = setTimeout(expire, idleTimeoutSec * 1000, `It timed out, silent for ${idleTimeoutSec} s,`, true);
    }
  }

  /** Nothing if its life has no limit. */
  get msLeft(): number | undefined {
    return this.#deadline && Math.max(0, this.#deadline - performance.now());
  }

  noteActivity(): void {
    this.#silence?.refresh();
  }

  liftLifetime(): void {
    clearTimeout(this.#lifetime);
    this.#deadline = undefined;
  }

  stop(): void {
    this.liftLifetime();
    clearTimeout(this.#silence);
  }
}
