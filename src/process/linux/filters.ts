// Tells a filter, such as the `tee` of `exec > >(tee log)`, from a daemon.
import { constants, statSync } from "node:fs";
import { libc, O_CLOEXEC, pollNow } from "./libc.js";
import { readProc, type Stat } from "./proc.js";

const NEWBORN_NS = 5e6;

/** It has run so little that it may not yet have become the program that it was forked for. */
export function isNewborn({ pid }: Stat): boolean {
  return Number.parseInt(readProc(`/proc/${pid}/schedstat`) ?? "", 10) < NEWBORN_NS;
}

/** A filter's input is a pipe that nobody writes to any more. A daemon's is `/dev/null`, or a pipe with a writer. */
export function readsEndedPipe({ pid }: Stat): boolean {
  const stdin = `/proc/${pid}/fd/0`;
  try {
    if (!statSync(stdin).isFIFO()) return false;
  } catch {
    return false;
  }
  const fd = libc.open(stdin, constants.O_RDONLY | constants.O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return false;
  const { broken } = pollNow(fd);
  libc.close(fd);
  return broken;
}
