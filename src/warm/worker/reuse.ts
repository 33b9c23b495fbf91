import type { Aspect } from "../messages.js";

let retiredBecause: string | undefined;
const known = new Set<Aspect>();

/** Makes this command the worker's last, because it has left something that the next one could notice. */
export function retireWorker(because: string): void {
  retiredBecause ??= because;
}

export function whyRetired(): string | undefined {
  return retiredBecause;
}

/** Loaded code may have remembered this about the command, so the worker serves only commands that share it. */
export function bindWorker(aspect: Aspect): void {
  known.add(aspect);
}

export function boundAspects(): ReadonlySet<Aspect> {
  return known;
}
