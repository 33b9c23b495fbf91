import { constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isShortage, runUtility } from "./utilities.js";

export interface Pipe {
  read: number;
  write: number;
}

const BATCH = 32;
const ready: Pipe[] = [];

/** Node offers only socket pairs, on which `/dev/stderr` cannot be opened. An unlinked FIFO is a real pipe. */
export function takePipe(): Pipe {
  if (ready.length === 0) makeBatch();
  return ready.pop() as Pipe;
}

export function canMakePipes(): boolean {
  try {
    if (ready.length === 0) makeBatch();
    return true;
  } catch (error) {
    if (isShortage(error)) throw error;
    // A sandbox forbids it, or there is no `mkfifo`, no temporary directory or no room in it.
    return false;
  }
}

function makeBatch(): void {
  const directory = mkdtempSync(join(tmpdir(), "hawser-"));
  try {
    const paths = Array.from({ length: BATCH }, (_, index) => join(directory, String(index)));
    runUtility("mkfifo", ["-m", "600", ...paths]);
    for (const path of paths) {
      const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      ready.push({ read, write: openSync(path, constants.O_WRONLY) });
    }
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
