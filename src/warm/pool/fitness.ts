import { relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { configurationOf } from "../configuration.js";
import { type Dependency, hasChanged } from "../fingerprint.js";
import type { Invocation } from "../invocation.js";
import type { Answer, Aspect } from "../messages.js";
import type { WorkerLimits } from "../options.js";
import type { WorkerPlan } from "../plan.js";
import { TOOLS } from "../tools/catalog.js";

/** A real project's plugins are thousands of files, and the owner has other callers to answer meanwhile. */
const FILES_AT_ONCE = 256;

/** A command, by each thing about it that loaded code can remember. */
export type Aspects = Record<Aspect, string>;

export function aspectsOf({ tool }: WorkerPlan, { args, cwd, streams }: Invocation): Aspects {
  const rules = tool && TOOLS[tool].configuration;
  const configuration = rules ? configurationOf(rules, cwd, args) : "";
  return { directory: cwd, configuration, arguments: JSON.stringify(args), streams };
}

/** Whether a worker would still answer as a fresh process, going by what it has reported. */
export class Fitness {
  /** Why it will serve no further command. */
  retiredBecause: string | undefined;
  readonly #limits: WorkerLimits;
  readonly #dependencies: Dependency[] = [];
  readonly #bound = new Map<Aspect, string>();
  #served = 0;

  constructor(limits: WorkerLimits) {
    this.#limits = limits;
  }

  record(answer: Answer, command: Aspects): void {
    const { commandLimit, residentLimitBytes } = this.#limits;
    for (const dependency of answer.dependencies) this.#dependencies.push(dependency);
    for (const aspect of answer.bound) this.#bound.set(aspect, command[aspect]);
    this.#served += 1;
    this.retiredBecause ??= answer.retiredBecause;
    if (this.#served >= commandLimit) this.retiredBecause ??= `its worker has served ${commandLimit} commands`;
    if (answer.residentBytes > residentLimitBytes) this.retiredBecause ??= "its worker has grown too large";
  }

  suits(command: Aspects): boolean {
    return [...this.#bound].every(([aspect, value]) => command[aspect] === value);
  }

  /** Spends the worker if a file that it depends on has changed. */
  async checkFiles(cwd: string): Promise<void> {
    for (let from = 0; from < this.#dependencies.length && !this.retiredBecause; from += FILES_AT_ONCE) {
      if (from > 0) await setImmediate();
      const changed = this.#dependencies.slice(from, from + FILES_AT_ONCE).find(hasChanged);
      if (changed)
        this.retiredBecause = `${relative(cwd, changed.path) || "."} has changed, and loaded code had read it`;
    }
  }
}
