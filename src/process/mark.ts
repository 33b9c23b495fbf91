import { randomInt } from "node:crypto";

const SMALLEST = 2 ** 48;

/** A label for one process tree. It is random, so that no other keeper and no earlier boot has used it. */
export function newMark(): number {
  return SMALLEST + randomInt(SMALLEST - 1);
}
