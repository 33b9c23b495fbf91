import { constants } from "node:os";
import type { Exit } from "./backend.js";

/** No process can give this code: it has ended, and its status went elsewhere. */
export const UNSEEN_EXIT = { code: -1 } satisfies Exit;

export function killedBy(signalNumber: number): Exit {
  const known = Object.entries(constants.signals).find(([, number]) => number === signalNumber);
  return { signal: known?.[0] ?? `SIG${signalNumber}`, signalNumber };
}

/** The code that a shell gives for a process which ended like this, or died of this signal. */
export function shellCodeOf(end: Exit | NodeJS.Signals): number {
  if (typeof end === "string") return shellCodeOf(killedBy(constants.signals[end]));
  return end.signal === undefined ? end.code : 128 + end.signalNumber;
}
