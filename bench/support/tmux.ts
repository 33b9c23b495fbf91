import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { ENV, outputOf } from "./programs.js";

export interface Tmux extends AsyncDisposable {
  run(...args: string[]): Promise<string>;
}

/** A tmux server of its own, which reads no settings and stays in the foreground. */
export async function startTmux(dir: string): Promise<Tmux> {
  const socket = join(dir, "tmux");
  const server = spawn("tmux", ["-S", socket, "-f", "/dev/null", "-D"], { env: ENV, stdio: "ignore" });
  const exited = once(server, "exit");
  while (!existsSync(socket) && server.exitCode === null) await delay(5);
  return {
    run: (...args) => outputOf(["tmux", "-S", socket, ...args]),
    async [Symbol.asyncDispose]() {
      server.kill();
      await exited;
    },
  };
}
