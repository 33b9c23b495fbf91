import { closeSync, openSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { devNull } from "node:os";
import { Readable } from "node:stream";
import type { StdioPaths } from "../messages.js";
import { spendWorker } from "./reuse.js";

// Bound now, because the worker goes on to intercept these functions.
const descriptors = { open: openSync, close: closeSync };
let stdin: Readable | undefined;
let piped = false;

export function prepareStdio(): void {
  // Node makes these streams once. They go on writing to descriptors 1 and 2, whatever those are by then.
  for (const stream of [process.stdout, process.stderr]) {
    Reflect.get(stream, "_handle").setBlocking(true);
    stream.unref();
  }
  // Modules keep `process.stdin` as they load, so it is one object that stands for each command's stream in turn.
  const standIn = new Proxy(
    {},
    {
      get(_, key) {
        const value = Reflect.get(currentStdin(), key);
        return typeof value === "function" && key !== "constructor" ? value.bind(currentStdin()) : value;
      },
      set: (_, key, value) => Reflect.set(currentStdin(), key, value),
      has: (_, key) => key in currentStdin(),
      getPrototypeOf: () => Object.getPrototypeOf(currentStdin()),
    },
  );
  Object.defineProperty(process, "stdin", { configurable: true, enumerable: true, get: () => standIn });
}

function currentStdin(): Readable {
  stdin ??= openStdin();
  return stdin;
}

export function attachStdio(paths: StdioPaths): void {
  stdin?.removeAllListeners().on("error", () => {});
  stdin?.destroy();
  stdin = undefined;
  piped = paths[0] !== devNull;
  paths.forEach(reopen);
}

/** From now on nothing reaches the command's output. */
export function detachStdio(): void {
  const unfit = (stream: NodeJS.WriteStream) => stream.writableEnded || stream.writableLength > 0;
  if (unfit(process.stdout) || unfit(process.stderr)) spendWorker();
  attachStdio([devNull, devNull, devNull]);
}

/** Node has no `dup2`, but `open` gives the lowest free descriptor. */
function reopen(path: string, fd: number): void {
  try {
    descriptors.close(fd);
  } catch {
    // The command has closed it.
  }
  if (descriptors.open(path, fd === 0 ? "r" : "w") !== fd) spendWorker();
}

function openStdin(): Readable {
  if (!piped) return Object.assign(Readable.from([], { objectMode: false }), { fd: 0 });
  // Like Node's own stdin, it keeps the command alive only while something reads it.
  const socket = new Socket({ fd: 0, writable: false, manualStart: true } as SocketConstructorOpts);
  socket.on("pause", () => socket.unref()).on("resume", () => socket.ref());
  return Object.assign(socket, { fd: 0 });
}
