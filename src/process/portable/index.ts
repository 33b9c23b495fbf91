import type { Backend, Child, ChildListener, Exit, LaunchRequest } from "../backend.js";
import { RunningChild, type Streams } from "../child.js";
import { checkedProgramOf, environOf, failLaunch } from "../launch-checks.js";
import { MARK_VARIABLE } from "../mark.js";
import { usage, watchActivity } from "./activity.js";
import { startOnPipes } from "./pipes.js";
import { listeners, ownedListeners } from "./ports.js";
import { blindSpot } from "./process-table.js";
import { throughShell } from "./shell-steps.js";
import { startOnTerminal } from "./terminal.js";
import { PortableTree, takeSnapshot } from "./tree.js";

const END_CHECK_MS = 500;

const LIMITATIONS = [
  "A wait for input is guessed from 200 ms of quiet after an unfinished line, or from a prompt that was seen before.",
  "A process is lost if it leaves its job's session, outlives its parent and clears or hides its environment.",
  `Every job has one more variable, ${MARK_VARIABLE}, by which its processes are found.`,
  "Processes are listed with ps, which holds up other jobs when one ends, and are signalled by pid.",
  "What a job is doing comes from ps, which cannot tell what it waits for.",
  "Ports are seen with ss, netstat or lsof, and where none works, by connecting to them. Their processes take ss or lsof.",
  "There is no holder, so jobs and services end with their keeper, which restarts only when it is idle.",
  "On Linux, stdin text cannot be opened as /dev/stdin, and death by a real-time signal shows as code 0.",
];

export const portableBackend: Backend = {
  name: "portable",
  get limitations() {
    const blind = blindSpot();
    return blind ? [blind, ...LIMITATIONS] : LIMITATIONS;
  },
  blindSpot,
  takeSnapshot,
  launch,
  findTree: (mark, leader) => new PortableTree(mark, leader),
  // Orphans fall to init, which reaps them.
  adoptOrphans() {},
  listeners,
  ownedListeners,
  watchActivity,
  usage,
};

function launch(request: LaunchRequest, listener: ChildListener): Child {
  const { pid, ...streams } = start(request, (exit) => {
    tree.leaderReaped();
    child.exited(exit);
    if (process.platform === "darwin" && !silent()) watchForEnd();
  });
  const silent = (): boolean => streams.outputs.every((output) => output.closed);
  const tree = new PortableTree(request.mark, pid, silent);
  const child = new RunningChild({ pid, tree, ...streams, inputWait: () => "unknown" }, listener);

  /** kqueue does not report that a FIFO's last writer has gone. A read does. */
  function watchForEnd(): void {
    const timer = setInterval(() => (silent() ? clearInterval(timer) : child.drain()), END_CHECK_MS).unref();
  }
  return child;
}

function start(given: LaunchRequest, exited: (exit: Exit) => void): Streams & { pid: number } {
  const { io, umask } = given;
  const ownUmask = umask === undefined ? undefined : process.umask(umask);
  try {
    environOf(given);
    const [program, argv] = throughShell(checkedProgramOf(given), given);
    const request = { ...given, argv, env: { ...given.env, [MARK_VARIABLE]: String(given.mark) } };
    return io.kind === "pipes"
      ? startOnPipes(program, request, io, exited)
      : startOnTerminal(program, request, io, exited);
  } catch (error) {
    return failLaunch(given, error);
  } finally {
    if (ownUmask !== undefined) process.umask(ownUmask);
  }
}
