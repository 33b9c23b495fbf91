import fs, { readSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { Readable } from "node:stream";
import { KIB } from "../../protocol/limits.js";
import { readable } from "../readable.js";
import { beforeCalls, beforeLaunches } from "./intercept.js";

const READERS = ["read", "readFile", "open"].flatMap((name) => [name, `${name}Sync`]);
const NAMES_STDIN = /^(0|\/dev\/stdin|\/(dev|proc\/self)\/fd\/0)$/;

// Bound now, because the worker goes on to intercept it.
const read = readSync;
let stdin: Readable | undefined;
/** The state of the command's pipe, if it has one. */
let pipe: "unread" | "read" | "ended" | undefined;
let announceReading: () => void;

/** `onReading` is called before a command first reads its input, in whichever way. */
export function prepareStdin(onReading: () => void): void {
  announceReading = onReading;
  for (const api of [fs, fs.promises]) {
    beforeCalls(api, READERS, ([file]) => NAMES_STDIN.test(String(file)) && beginReading());
  }
  beforeLaunches((args) => args.some(passesStdinOn) && beginReading());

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

/** Forgets the last command's input. */
export function resetStdin(piped: boolean): void {
  stdin?.removeAllListeners().on("error", () => {});
  stdin?.destroy();
  stdin = undefined;
  pipe = piped ? "unread" : undefined;
}

/** On macOS an event loop is never told that a named pipe has ended, so the owner says when it has. */
export function endInput(): void {
  if (!pipe) return;
  pipe = "ended";
  if (stdin instanceof InputSocket && stdin.wantsData) stdin.readRest();
}

function currentStdin(): Readable {
  stdin ??= Object.assign(pipe ? new InputSocket() : Readable.from([], { objectMode: false }), { fd: 0 });
  return stdin;
}

function beginReading(): void {
  if (pipe !== "unread") return;
  pipe = "read";
  announceReading();
}

function passesStdinOn(options: unknown): boolean {
  const [first] = [Object(options).stdio].flat();
  return first === "inherit" || first === 0 || first?.fd === 0;
}

class InputSocket extends Socket {
  wantsData = false;

  constructor() {
    super({ fd: 0, writable: false, manualStart: true } as SocketConstructorOpts);
    // Like Node's own stdin, it keeps the command alive only while something reads it.
    this.on("pause", () => this.unref()).on("resume", () => this.ref());
  }

  override _read(size: number): void {
    this.wantsData = true;
    beginReading();
    if (pipe === "ended") this.readRest();
    else super._read(size);
  }

  /** That is no more than a pipe holds. */
  readRest(): void {
    for (;;) {
      const chunk = Buffer.allocUnsafe(64 * KIB);
      const bytes = readable(() => read(0, chunk));
      if (!bytes) break;
      this.push(chunk.subarray(0, bytes));
    }
    this.push(null);
  }
}
