import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { utilityEnvironment } from "./pipes.js";

const SCRIPT = 'read -r _ || { kill -s KILL -- "-$1"; rm -rf "$2"; }';

/**
 * Ends a worker's process group and removes its pipes if this process dies first, however it dies. A worker that is
 * busy could not notice that by itself. Returns the function that calls the watch off.
 */
export function startWatchdog(pid: number, pipes: string): () => void {
  const watchdog = spawn("/bin/sh", ["-c", SCRIPT, "hawser-warm-watchdog", String(pid), pipes], {
    cwd: "/",
    env: utilityEnvironment(),
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  // Without its watchdog a worker still leaves when it finds its frames closed.
  watchdog.on("error", () => {}).unref();
  const line = watchdog.stdin as Socket | undefined;
  line?.on("error", () => {}).unref();
  return () => line?.end("\n");
}
