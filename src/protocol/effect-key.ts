import type { Origin } from "./results.js";

/** The key of a tool call. An effect's id repeats across runs and conversations, so only the three together name one. */
export function effectKey({ conversationId, runId, effectId }: Origin): string | undefined {
  return conversationId && runId && effectId ? JSON.stringify([conversationId, runId, effectId]) : undefined;
}

/** A job with a key is never restarted. A service's start may be a tool call, whose key stands for that call alone. */
export function runsOnlyOnce({ key, name, origin }: { key?: string; name?: string; origin: Origin }): boolean {
  return key !== undefined && (name === undefined || key !== effectKey(origin));
}
