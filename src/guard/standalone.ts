// The guards of a launch that no keeper makes: a capture, an audit's step, a warm session's command.
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Approve, Sandbox, Settings } from "../settings/settings.js";
import type { Guards } from "./guard.js";
import type { Launch } from "./launch.js";

export interface Situation extends Pick<Launch, "project" | "stateDir"> {
  settings: Pick<Settings, "policy"> & { sandbox?: Sandbox };
}

interface Asking {
  approve?: Approve;
  /** An abort is taken for a no. */
  signal?: AbortSignal;
  /** Put into each question. */
  context?: Partial<Parameters<Approve>[0]>;
}

/** What was approved with "always", for each host that can be asked. */
const approvals = new WeakMap<Approve, Set<string>>();

/** What the engine's `admit` takes. */
export function standaloneGuards(
  { settings: { policy, sandbox }, project, stateDir }: Situation,
  { approve, ...asking }: Asking = {},
): Guards & Pick<Launch, "project" | "stateDir" | "otherStateDirs"> {
  const place = { project, stateDir, otherStateDirs: usualStateDirs() };
  return { ...place, policy, sandbox, approve: approve && remembering(approve, asking), approved: new Set() };
}

/** Where a caller may have a keeper, through which a command could leave its sandbox. */
export function usualStateDirs({ HOME, HAWSER_HOME }: NodeJS.ProcessEnv = process.env, cwd = "."): string[] {
  return [resolve(cwd, HOME || homedir(), ".hawser"), ...(HAWSER_HOME ? [resolve(cwd, HAWSER_HOME)] : [])];
}

/** There is no session to remember "always" from one launch to the next. */
function remembering(approve: Approve, { signal, context }: Asking): Approve {
  const approved = approvals.get(approve) ?? new Set();
  approvals.set(approve, approved);
  return async (question) => {
    const request = { ...question, ...context };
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
