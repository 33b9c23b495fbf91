import { readlinkSync } from "node:fs";
import { type Backend, type Child, type ChildListener, type LaunchRequest, OWN_TERMINAL } from "../backend.js";
import { failLaunch } from "../launch-checks.js";
import { newMark } from "../mark.js";
import { watchActivity } from "./activity.js";
import { tuneAllocator } from "./allocator.js";
import { assemble } from "./children.js";
import { HolderLink } from "./holder-link.js";
import { checked, libc, pidfdOpen, pidfdSignal } from "./libc.js";
import { markOf, withMark } from "./marks.js";
import { wirePipes } from "./pipes.js";
import { listeners, ownedListeners } from "./ports.js";
import { checkQuota } from "./quota.js";
import { adoptOrphans, onExit } from "./reaper.js";
import { spawn } from "./spawn.js";
import { wireTerminal } from "./terminal.js";
import { LinuxTree } from "./tree.js";
import { usage } from "./usage.js";

/** Throws where the kernel or a sandbox withholds something that this back end needs. */
export function linuxBackend(): Backend {
  if (readlinkSync("/proc/self") !== String(process.pid)) throw new Error("/proc is of another pid namespace");
  const pidfd = checked("pidfd_open", pidfdOpen(process.pid));
  try {
    checked("pidfd_send_signal", pidfdSignal(pidfd, 0));
  } finally {
    libc.close(pidfd);
  }
  const mark = newMark();
  if (withMark(mark, () => markOf(process.pid)) !== mark) throw new Error("RLIMIT_LOCKS cannot be set");

  return {
    name: "linux",
    limitations: [],
    launch,
    findTree: (mark, leader) => new LinuxTree(mark, leader),
    adoptOrphans,
    tuneAllocator,
    joinHolder: () => new HolderLink(),
    listeners,
    ownedListeners,
    watchActivity,
    usage,
  };
}

function launch(request: LaunchRequest, listener: ChildListener): Child {
  checkQuota();
  const { io } = request;
  const opened: number[] = [];
  const own = (fd: number): number => {
    opened.push(fd);
    return fd;
  };
  try {
    const wiring = io.kind === "pipes" ? wirePipes(io, own) : wireTerminal(io, own);
    const GPG_TTY = request.env.GPG_TTY === OWN_TERMINAL && wiring.terminalPath;
    const pid = spawn(GPG_TTY ? { ...request, env: { ...request.env, GPG_TTY } } : request, wiring.stdio);
    onExit(pid, (exit) => exited(exit));
    opened.length = 0;
    const { child, exited } = assemble({ pid, mark: request.mark }, wiring.connect(), listener);
    return child;
  } catch (error) {
    for (const fd of opened) libc.close(fd);
    return failLaunch(request, error);
  }
}
