import type { Aspect } from "../messages.js";

let spentBecause: string | undefined;
const known = new Set<Aspect>();

/** Makes this command the worker's last, because it has left something that the next one could notice. */
export function spendWorker(because: string): void {
  spentBecause ??= because;
}

export function whySpent(): string | undefined {
  return spentBecause;
}

/** Loaded code may have remembered this about the command, so the worker serves only commands that share it. */
export function bindWorker(aspect: Aspect): void {
  known.add(aspect);
}

export function boundAspects(): ReadonlySet<Aspect> {
  return known;
}
