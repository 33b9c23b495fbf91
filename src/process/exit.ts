import { constants } from "node:os";
import type { Exit } from "./backend.js";

export function killedBy(signalNumber: number): Exit {
  const known = Object.entries(constants.signals).find(([, number]) => number === signalNumber);
  return { signal: known?.[0] ?? `SIG${signalNumber}`, signalNumber };
}
