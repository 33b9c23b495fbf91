import type { Child, ChildListener, Exit } from "../backend.js";
import { RunningChild } from "../child.js";
import { Descriptors, type Role } from "./descriptors.js";
import { inputWait } from "./input-wait.js";
import { pipeStreams } from "./pipes.js";
import { terminalStreams } from "./terminal.js";
import { LinuxTree } from "./tree.js";

const known = new WeakMap<Child, Descriptors>();

export function descriptorsOf(child: Child): Descriptors | undefined {
  return known.get(child);
}

/** A child from a process and our ends of its streams, whether it was just launched or has been adopted. */
export function assemble(
  { pid, mark }: { pid: number; mark: number },
  open: Map<Role, number>,
  listener: ChildListener,
): { child: Child; descriptors: Descriptors; exited(exit: Exit): void } {
  const descriptors = new Descriptors(open);
  const tree = new LinuxTree(mark, pid);
  const { inputFile, ...streams } = (open.has("screen") ? terminalStreams : pipeStreams)(descriptors);
  const child = new RunningChild(
    { pid, tree, ...streams, inputWait: () => (inputFile ? inputWait(inputFile, () => tree.quickScan()) : "no") },
    listener,
  );
  known.set(child, descriptors);
  const exited = (exit: Exit): void => {
    tree.leaderReaped();
    child.exited(exit);
  };
  return { child, descriptors, exited };
}
