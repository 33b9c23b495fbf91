import { randomInt } from "node:crypto";

const SMALLEST = 2 ** 48;

/** A label for one process tree. It is random, so that no other keeper and no earlier boot has used it. */
export function newMark(): number {
  return SMALLEST + randomInt(SMALLEST - 1);
}

/** The variable that carries a tree's mark on the portable back end. */
export const MARK_VARIABLE = "HAWSER_TREE";

/** The mark in a `/proc/PID/limits`. */
export function markInLimits(limits = ""): number | undefined {
  return Number(/^Max file locks +(\d+)/m.exec(limits)?.[1]) || undefined;
}
