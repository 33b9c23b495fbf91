import { fstatSync } from "node:fs";

/** Whether this process's stdout and stderr go to one place. Then one pipe keeps their true order. */
export function sharesOutput(): boolean {
  const [stdout, stderr] = [fstatSync(1), fstatSync(2)];
  return stdout.dev === stderr.dev && stdout.ino === stderr.ino;
}
