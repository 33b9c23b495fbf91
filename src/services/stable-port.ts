import { createHash } from "node:crypto";
import type { Job } from "../jobs/job.js";
import { type Call, keeperOf } from "../operations/call.js";
import type { Listener } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";

/** Below the ports that systems hand out by themselves, so that no connection takes one while its service is down. */
const RANGE = { first: 20_000, size: 10_000 };
const MOST_IDLE_NAMES = 5000;

/** A name's `PORT` in its scope. It changes only if a stranger has taken it. `previous` is about to be stopped. */
export async function stablePort(
  name: string,
  previous: Job | undefined,
  call: Call,
): Promise<{ port: number; note?: string }> {
  const { scope, runtime } = call;
  const { services } = keeperOf(call).store;
  const kept = services.byName(scope, name)?.port ?? undefined;
  const holders = kept === undefined ? [] : await runtime.backend.ownedListeners(kept);
  if (kept !== undefined && holders.every((listener) => endsWith(previous, listener))) return { port: kept };

  const listening = await runtime.backend.listeners();
  services.prune(MOST_IDLE_NAMES);
  const reserved = new Set(services.ports());
  // A hash spreads out the names of keepers that know nothing of each other.
  const start = createHash("sha256").update([runtime.stateDir, scope, name].join("\0")).digest().readUInt32BE();
  for (let step = 0; step < RANGE.size; step++) {
    const port = RANGE.first + ((start + step) % RANGE.size);
    if (listening.has(port) || reserved.has(port)) continue;
    services.save(scope, name, { port });
    return { port, note: kept ? `Another process has its port ${kept}, so its PORT is now ${port}.` : undefined };
  }
  throw new HawserError("limit_exceeded", "No port is free for a service. Nothing was run. Set PORT in env.");
}

function endsWith(job: Job | undefined, { port, owner }: Listener): boolean {
  if (!job || job.released) return false;
  return !owner || owner.marks.includes(job.facts.mark) || job.execution?.ports.includes(port) === true;
}
