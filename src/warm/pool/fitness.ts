import { type Dependency, hasChanged } from "../fingerprint.js";
import type { Answer } from "../messages.js";
import type { WorkerLimits } from "../options.js";

/** Whether a worker would still answer as a fresh process, going by what it has reported. */
export class Fitness {
  /** It will serve no further command. */
  spent = false;
  readonly #limits: WorkerLimits;
  readonly #dependencies: Dependency[] = [];
  #served = 0;
  /** The only directory that it can serve, once its code may have remembered one. */
  #directory: string | undefined;

  constructor(limits: WorkerLimits) {
    this.#limits = limits;
  }

  record(answer: Answer, cwd: string): void {
    const { commandLimit, residentLimitBytes } = this.#limits;
    for (const dependency of answer.dependencies) this.#dependencies.push(dependency);
    if (answer.knowsDirectory) this.#directory = cwd;
    this.#served += 1;
    this.spent ||= !answer.reusable || this.#served >= commandLimit || answer.residentBytes > residentLimitBytes;
  }

  holdsIn(cwd: string): boolean {
    if (this.spent || (this.#directory ?? cwd) !== cwd) return false;
    this.spent = this.#dependencies.some(hasChanged);
    return !this.spent;
  }
}
