// Says which process is the keeper, to a caller that gets no answer from it. It names its directory too, so that a copy
// of a state directory is not taken for the original.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const KEEPER_TITLE = "hawser-keeper";

function pidFileIn(stateDir: string): string {
  return join(stateDir, "keeper.pid");
}

/** Nothing if there is no such directory. */
export function identityOf(directory: string): string | undefined {
  const stats = statSync(directory, { throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}`;
}

export function writePidFile(stateDir: string): void {
  try {
    writeFileSync(pidFileIn(stateDir), `${process.pid} ${identityOf(stateDir)}\n`);
  } catch {
    // The disk is full, which a keeper has to start on too.
  }
}

/** The last keeper's pid. It is `copied` if that keeper had another directory. */
export function readPidFile(stateDir: string): { pid: number; copied: boolean } | undefined {
  try {
    const [pid, identity] = readFileSync(pidFileIn(stateDir), "utf8").trim().split(" ");
    return identity ? { pid: Number(pid), copied: identity !== identityOf(stateDir) } : undefined;
  } catch {
    return undefined;
  }
}
