import { type ChildProcess, spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import type { Exit, Io, LaunchRequest } from "../backend.js";
import type { Streams } from "../child.js";
import { killedBy } from "../exit.js";
import type { Input } from "../input.js";
import { cannotRun } from "../launch-checks.js";
import { takePipe } from "./fifos.js";
import { openOutput } from "./outputs.js";

const ignore = (): void => {};

export function startOnPipes(
  program: string,
  request: LaunchRequest,
  io: Extract<Io, { kind: "pipes" }>,
  exited: (exit: Exit) => void,
): Streams & { pid: number } {
  const stdout = takePipe();
  const stderr = io.streams === "separate" ? takePipe() : stdout;
  const pipes = [...new Set([stdout, stderr])];
  let child: ChildProcess;
  try {
    child = spawn(program, request.argv.slice(1), {
      argv0: request.argv[0],
      env: request.env,
      cwd: request.cwd,
      detached: true,
      // Stdin is no FIFO, because opening `/dev/stdin` on one would hang once its writer has finished.
      stdio: [io.stdin === "open" ? "pipe" : "ignore", stdout.write, stderr.write],
    }).on("error", ignore);
    // Node names the cause only later. The program itself was checked, which leaves its interpreter.
    if (child.pid === undefined) throw cannotRun(request, "ENOENT");
  } catch (error) {
    for (const { read } of pipes) closeSync(read);
    throw error;
  } finally {
    for (const { write } of pipes) closeSync(write);
  }
  child.on("exit", (code, signal) => exited(signal ? killedBy(constants.signals[signal]) : { code: code as number }));
  return {
    pid: child.pid,
    outputs: pipes.map(({ read: fd }) => openOutput(fd, (options) => new Socket({ fd, writable: false, ...options }))),
    input: child.stdin ? streamInput(child.stdin) : undefined,
  };
}

function streamInput(stream: Writable): Input {
  stream.on("error", ignore);
  return {
    get open() {
      return stream.writable;
    },
    send: (data) => new Promise((resolve) => stream.write(data, (error) => resolve(!error && !stream.destroyed))),
    end: async () => stream.destroy(),
    close: () => stream.destroy(),
  };
}
