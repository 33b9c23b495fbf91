import { closeSync, constants, openSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { ReadStream } from "node:tty";
import { errnoOf } from "../../protocol/errors.js";
import type { Exit, Io, LaunchRequest } from "../backend.js";
import type { Streams } from "../child.js";
import { killedBy } from "../exit.js";
import { READER_GONE } from "../input.js";
import { environOf } from "../launch-checks.js";
import { CONTROL_D, type TerminalDevice, TerminalInput, type TerminalMode } from "../terminal-input.js";
import { type FileOutput, openOutput } from "./outputs.js";
import { systemCalls } from "./system-calls.js";
import { runUtility } from "./utilities.js";

/** node-pty's addon. Its JavaScript wrapper can lose the last output, and hangs up on leftovers. */
interface NativePty {
  fork(
    file: string,
    args: readonly string[],
    environ: string[],
    cwd: string,
    cols: number,
    rows: number,
    uid: number,
    gid: number,
    utf8: boolean,
    helper: string,
    exited: (code: number, signal: number) => void,
  ): { pid: number; fd: number; pty: string };
  resize(fd: number, cols: number, rows: number, xPixels: number, yPixels: number): void;
}

const PACKAGE = "@lydell/node-pty";
const UNCHANGED = -1;
const QUICK_RETRIES = 8;
const RETRY_MS = 4;

const require = createRequire(import.meta.url);
const native = (): NativePty => require(PACKAGE).native;

function spawnHelper(): string {
  if (process.platform !== "darwin") return "";
  const system = `darwin-${process.arch}`;
  const entry = createRequire(require.resolve(PACKAGE)).resolve(`${PACKAGE}-${system}`);
  return join(dirname(entry), "../prebuilds", system, "spawn-helper");
}

const masters = new Map<number, FileOutput>();

/** The descriptors of the terminals that are open. node-pty does not mark them to be closed on exec. */
export function openMasters(): number[] {
  for (const [fd, output] of masters) if (!output.usable) masters.delete(fd);
  return [...masters.keys()];
}

class Terminal implements TerminalDevice {
  readonly #master: number;
  readonly #output: FileOutput;
  /** Held while the job runs, so that a program which closes its streams can still open `/dev/tty`. */
  #slave: number | undefined;
  #stalls = 0;

  constructor(master: number, slavePath: string, output: FileOutput) {
    this.#master = master;
    this.#output = output;
    this.#slave = openSync(slavePath, constants.O_RDWR | constants.O_NOCTTY);
  }

  get open(): boolean {
    return this.#slave !== undefined && this.#output.usable;
  }

  write(data: Buffer): number {
    if (!this.open) return READER_GONE;
    try {
      const count = writeSync(this.#master, data);
      this.#stalls = 0;
      return count;
    } catch (error) {
      return errnoOf(error) === "EAGAIN" ? 0 : READER_GONE;
    }
  }

  /** Node's own writes to a terminal would block the event loop, and it cannot be asked when there is room. */
  room(): Promise<void> {
    return this.#stalls++ < QUICK_RETRIES ? nextTurn() : delay(RETRY_MS);
  }

  mode(): TerminalMode | undefined {
    if (!this.open) return undefined;
    const mode = systemCalls()?.terminalMode(this.#slave as number);
    if (mode) return { ...mode, endOfFile: CONTROL_D };
    try {
      const settings = runUtility("stty", ["-a"], this.#slave).split(/\s+/);
      return { echo: settings.includes("echo"), cooked: settings.includes("icanon"), endOfFile: CONTROL_D };
    } catch {
      return undefined;
    }
  }

  hasUnread(): boolean {
    return false;
  }

  resize(cols: number, rows: number): void {
    if (this.open) native().resize(this.#master, cols, rows, 0, 0);
  }

  close(): void {
    if (this.#slave !== undefined) closeSync(this.#slave);
    this.#slave = undefined;
  }
}

export function startOnTerminal(
  program: string,
  request: LaunchRequest,
  { cols, rows }: Extract<Io, { kind: "terminal" }>,
  exited: (exit: Exit) => void,
): Streams & { pid: number } {
  const [name = program, ...args] = request.argv;
  const { pid, fd, pty } = native().fork(
    // This is also the program's argv[0], so it stays as it was given if the same file will be found.
    request.env.PATH ? name : program,
    args,
    environOf(request),
    request.cwd,
    cols,
    rows,
    UNCHANGED,
    UNCHANGED,
    true,
    spawnHelper(),
    (code, signal) => exited(signal ? killedBy(signal) : { code }),
  );
  const output = openOutput(fd, (options) => new ReadStream(fd, { readable: true, ...options }));
  masters.set(fd, output);
  const terminal = new Terminal(fd, pty, output);
  return { pid, outputs: [output], input: new TerminalInput(terminal), terminal };
}
