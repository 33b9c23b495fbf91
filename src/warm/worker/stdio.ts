import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import type { StdioPaths } from "../messages.js";
import { retireWorker } from "./reuse.js";
import { resetStdin } from "./stdin.js";

// Bound now, because the worker goes on to intercept these functions.
const descriptors = { open: openSync, close: closeSync };
const DISTURBED = "it closes or ends a standard stream";

export function prepareStdio(): void {
  // Node makes these streams once. They go on writing to descriptors 1 and 2, whatever those are by then.
  for (const stream of [process.stdout, process.stderr]) {
    Reflect.get(stream, "_handle").setBlocking(true);
    stream.unref();
  }
}

export function attachStdio(paths: StdioPaths): void {
  resetStdin(paths[0] !== devNull);
  paths.forEach(reopen);
}

/** From now on nothing reaches the command's output. */
export function detachStdio(): void {
  const unfit = (stream: NodeJS.WriteStream) => stream.writableEnded || stream.writableLength > 0;
  if (unfit(process.stdout) || unfit(process.stderr)) retireWorker(DISTURBED);
  attachStdio([devNull, devNull, devNull]);
}

/** Node has no `dup2`, but `open` gives the lowest free descriptor. */
function reopen(path: string, fd: number): void {
  try {
    descriptors.close(fd);
  } catch {
    // The command has closed it.
  }
  if (descriptors.open(path, fd === 0 ? "r" : "w") !== fd) retireWorker(DISTURBED);
}
