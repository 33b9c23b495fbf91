import { fstatSync } from "node:fs";

/** Whether this process's stdout and stderr go to one place. Then one pipe keeps their true order. */
export function sharesOutput(): boolean {
  // The inode of a pipe on macOS takes all 64 bits.
  const [stdout, stderr] = [fstatSync(1, { bigint: true }), fstatSync(2, { bigint: true })];
  return stdout.dev === stderr.dev && stdout.ino === stderr.ino;
}
