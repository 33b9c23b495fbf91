// With no keeper, nothing would end a program whose host is killed. So each host has one watchdog: a shell that is
// nobody's descendant, and reads from a socket the marks of the trees that depend on the host. When the socket
// closes with marks standing, the host has died, and the shell replaces itself with `end-trees.js`.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Backend } from "../process/backend.js";
import { nodeProgram, packageFile } from "../protocol/package.js";
import type { Unsubscribe } from "./watchers.js";

const WATCHDOG = '(while read -r line; do marks=$line; done; [ -z "$marks" ] || exec "$@" $marks) <&3 3<&- &';

/** By mark, each tree's first process while that runs. */
const leaders = new Map<number, number | undefined>();
let lifeline: Socket | undefined;

/** Has the tree with this mark ended if this process dies, until the returned function is called. */
export function endWithHost(mark: number, backend: Backend): Unsubscribe {
  leaders.set(mark, undefined);
  report(backend);
  return () => leaders.delete(mark) && report(backend);
}

/** For a back end that may not see a mark: macOS hides the environment of its own programs, and its sandboxes forbid `ps`. */
export function noteLeader(mark: number, pid: number | undefined, backend: Backend): void {
  if (backend.name !== "portable" || !leaders.has(mark)) return;
  leaders.set(mark, pid);
  report(backend);
}

function report(backend: Backend): void {
  if (!lifeline?.writable) lifeline = startWatchdog(backend);
  const trees = [...leaders].map(([mark, pid]) => (pid === undefined ? mark : `${mark}:${pid}`));
  lifeline?.write(`${trees.join(" ")}\n`);
}

function startWatchdog({ name }: Backend): Socket | undefined {
  const endTrees = [nodeProgram(), packageFile("dist/engine/end-trees.js")];
  const starter = spawn("/bin/sh", ["-c", WATCHDOG, "hawser-watchdog", ...endTrees], {
    cwd: "/",
    env: { PATH: process.env.PATH, HAWSER_BACKEND: name, ELECTRON_RUN_AS_NODE: "1" },
    stdio: ["ignore", "ignore", "ignore", "pipe"],
    detached: true,
  });
  // Where no process can be started, the launch that follows says so.
  starter.on("error", () => {}).unref();
  const socket = starter.stdio?.[3] as Socket | undefined;
  socket?.on("error", () => {}).unref();
  return socket;
}
