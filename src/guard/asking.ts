import type { Approve } from "../settings/settings.js";

/** What was approved with "always", for each host that can be asked. */
const approvals = new WeakMap<Approve, Set<string>>();

/** For launches that no keeper makes: remembers "always" from one to the next, and takes an abort for a no. */
export function asking(approve: Approve, signal: AbortSignal | undefined): Approve {
  const approved = approvals.get(approve) ?? new Set();
  approvals.set(approve, approved);
  return async (request) => {
    const identity = JSON.stringify({ ...request, origin: undefined });
    if (approved.has(identity)) return "once";
    signal?.throwIfAborted();
    const waiting = new AbortController();
    const aborted = new Promise<"no">((resolve) => {
      signal?.addEventListener("abort", () => resolve("no"), { signal: waiting.signal });
    });
    const answer = await Promise.race([aborted, approve(request)]).finally(() => waiting.abort());
    if (answer === "always") approved.add(identity);
    return answer;
  };
}
