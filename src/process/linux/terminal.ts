import { constants, fstatSync, type Stats } from "node:fs";
import { KIB } from "../../protocol/limits.js";
import type { Io } from "../backend.js";
import { type TerminalDevice, TerminalInput, type TerminalMode } from "../terminal-input.js";
import { DescriptorOutput, type Descriptors, DescriptorWriter } from "./descriptors.js";
import type { InputFile } from "./input-wait.js";
import { checked, libc, O_CLOEXEC, pollNow } from "./libc.js";
import type { LinuxStreams, Wiring } from "./wiring.js";

const TCGETS = 0x5401;
const TCSETS = 0x5402;
const TIOCSWINSZ = 0x5414;
const TIOCGPTN = 0x80045430;
const TIOCSPTLCK = 0x40045431;
const F_DUPFD_CLOEXEC = 1030;
const FLAGS = constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK | O_CLOEXEC;

// The kernel's `struct termios`: offsets, then bits.
const INPUT_FLAGS = 0;
const LOCAL_FLAGS = 12;
const VEOF = 21;
const IUTF8 = 0x4000;
const ICANON = 0x2;
const ECHO = 0x8;
const termios = Buffer.alloc(64);

function setSize(fd: number, cols: number, rows: number): void {
  libc.ioctl(fd, TIOCSWINSZ, Uint16Array.of(rows, cols, 0, 0));
}

class TerminalOutput extends DescriptorOutput {
  /** About what the kernel buffers. While a larger chunk was dealt with, the program would have to stop writing. */
  protected override chunkBytes = 8000;
  protected override capacity = 128 * KIB;
}

class Terminal extends DescriptorWriter implements TerminalDevice, InputFile {
  /** Held while the job runs, so that a program which closes its streams can still open `/dev/tty`. */
  readonly #slave: number;

  constructor(descriptors: Descriptors) {
    super(descriptors, "keyboard");
    this.#slave = descriptors.open.get("slave") ?? -1;
  }

  mode(): TerminalMode | undefined {
    if (!this.open || libc.ioctl(this.fd, TCGETS, termios) < 0) return undefined;
    const flags = termios.readUInt32LE(LOCAL_FLAGS);
    return { echo: (flags & ECHO) !== 0, cooked: (flags & ICANON) !== 0, endOfFile: termios.readUInt8(VEOF) };
  }

  /** A write reaches the line discipline a moment later, and polling the slave waits for that. */
  hasUnread(): boolean {
    if (!this.open) return false;
    const { readable, broken } = pollNow(this.#slave);
    return readable && !broken;
  }

  identity(): Stats {
    return fstatSync(this.#slave);
  }

  resize(cols: number, rows: number): void {
    if (this.open) setSize(this.fd, cols, rows);
  }

  override close(): void {
    super.close();
    this.descriptors.close("slave");
  }
}

export function wireTerminal(io: Extract<Io, { kind: "terminal" }>, own: (fd: number) => number): Wiring {
  const master = own(checked("open", libc.open("/dev/ptmx", FLAGS)));
  const number = new Int32Array(1);
  checked("ioctl", libc.ioctl(master, TIOCSPTLCK, number));
  checked("ioctl", libc.ioctl(master, TIOCGPTN, number));
  const path = `/dev/pts/${number[0]}`;
  const slave = own(checked("open", libc.open(path, FLAGS)));
  // libuv allows one watcher for each descriptor, so input has its own.
  const keyboard = own(checked("fcntl", libc.fcntl(master, F_DUPFD_CLOEXEC, 3)));

  setSize(master, io.cols, io.rows);
  checked("ioctl", libc.ioctl(slave, TCGETS, termios));
  termios.writeUInt32LE(termios.readUInt32LE(INPUT_FLAGS) | IUTF8, INPUT_FLAGS);
  checked("ioctl", libc.ioctl(slave, TCSETS, termios));
  return {
    // The first terminal that a session's leader opens becomes its controlling one.
    stdio: [path, 0, 0],
    terminalPath: path,
    connect: () =>
      new Map([
        ["screen", master],
        ["keyboard", keyboard],
        ["slave", slave],
      ]),
  };
}

export function terminalStreams(descriptors: Descriptors): LinuxStreams {
  const outputs = [new TerminalOutput(descriptors, "screen")];
  if (!descriptors.open.has("keyboard")) {
    descriptors.close("slave");
    return { outputs };
  }
  const terminal = new Terminal(descriptors);
  return { outputs, input: new TerminalInput(terminal), terminal, inputFile: terminal };
}
