import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import type { Writable } from "node:stream";
import type { Exit, Io, LaunchRequest } from "../backend.js";
import type { Streams } from "../child.js";
import { killedBy } from "../exit.js";
import type { Input } from "../input.js";
import { cannotRun } from "../launch-checks.js";
import { canMakePipes, takePipe } from "./fifos.js";
import { openOutput, StreamOutput } from "./outputs.js";

type Pipes = Extract<Io, { kind: "pipes" }>;
type Started = ChildProcess & { pid: number };

const ignore = (): void => {};

export function startOnPipes(
  program: string,
  request: LaunchRequest,
  io: Pipes,
  exited: (exit: Exit) => void,
): Streams & { pid: number } {
  if (!canMakePipes()) return startOnSockets(program, request, io, exited);
  const stdout = takePipe();
  const stderr = io.streams === "separate" ? takePipe() : stdout;
  const pipes = [...new Set([stdout, stderr])];
  let child: Started;
  try {
    child = start(program, request, io, [stdout.write, stderr.write]);
  } catch (error) {
    for (const { read } of pipes) closeSync(read);
    throw error;
  } finally {
    for (const { write } of pipes) closeSync(write);
  }
  child.on("exit", (code, signal) => exited(exitOf(code, signal)));
  return {
    pid: child.pid,
    outputs: pipes.map(({ read: fd }) => openOutput(fd, (options) => new Socket({ fd, writable: false, ...options }))),
    input: child.stdin ? streamInput(child.stdin) : undefined,
  };
}

/** Where no file can be made, as in a read-only sandbox, there are only Node's own socket pairs. */
function startOnSockets(
  program: string,
  request: LaunchRequest,
  io: Pipes,
  exited: (exit: Exit) => void,
): Streams & { pid: number } {
  const merging = { ...request, argv: ["sh", "-c", 'exec "$@" 2>&1', "sh", program, ...request.argv.slice(1)] };
  const child =
    io.streams === "separate"
      ? start(program, request, io, ["pipe", "pipe"])
      : start("/bin/sh", merging, io, ["pipe", "ignore"]);
  const outputs = [child.stdout, child.stderr].flatMap((stream) => (stream ? new StreamOutput(stream) : []));
  child.on("exit", (code, signal) => {
    // These cannot be drained at once. One whole turn of the event loop reads all that a socket holds.
    for (const output of outputs) output.setFlowing(true);
    setImmediate(() => setImmediate(exited, exitOf(code, signal)));
  });
  return { pid: child.pid, outputs, input: child.stdin ? streamInput(child.stdin) : undefined };
}

function start(program: string, request: LaunchRequest, io: Pipes, outputs: (number | IOType)[]): Started {
  const child = spawn(program, request.argv.slice(1), {
    argv0: request.argv[0],
    env: request.env,
    cwd: request.cwd,
    detached: true,
    // Stdin is no FIFO, because opening `/dev/stdin` on one would hang once its writer has finished.
    stdio: [io.stdin === "open" ? "pipe" : "ignore", ...outputs],
  }).on("error", ignore);
  // Node names the cause only later. The program itself was checked, which leaves its interpreter.
  if (child.pid === undefined) throw cannotRun(request, "ENOENT");
  return child as Started;
}

function exitOf(code: number | null, signal: NodeJS.Signals | null): Exit {
  return signal ? killedBy(constants.signals[signal]) : { code: code as number };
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
