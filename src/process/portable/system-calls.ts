// Two calls that Node lacks. Where they cannot be loaded, a process's group stands in for its session, and `stty` is run.
import { createRequire } from "node:module";

interface SystemCalls {
  /** 0 for a process that is gone. */
  sessionOf(pid: number): number;
  terminalMode(fd: number): { echo: boolean; cooked: boolean } | undefined;
}

/** The C library, where `c_lflag` is in its `struct termios`, and the bit of ICANON. */
const SYSTEM =
  process.platform === "darwin"
    ? { library: "/usr/lib/libSystem.B.dylib", localFlags: 24, icanon: 0x100 }
    : { library: "libc.so.6", localFlags: 12, icanon: 0x2 };
const ECHO = 0x8;

let loaded: SystemCalls | null | undefined;

export function systemCalls(): SystemCalls | undefined {
  try {
    if (loaded === undefined) loaded = isKnownSystem() ? load() : null;
  } catch {
    loaded = null;
  }
  return loaded ?? undefined;
}

function isKnownSystem(): boolean {
  return ["x64", "arm64"].includes(process.arch) && !process.versions.bun && !process.versions.deno;
}

function load(): SystemCalls {
  const koffi: typeof import("koffi") = createRequire(import.meta.url)("koffi");
  const library = koffi.load(SYSTEM.library);
  const getsid = library.func("int getsid(int pid)");
  const tcgetattr = library.func("int tcgetattr(int fd, void *termios)");
  const termios = Buffer.alloc(256);
  return {
    sessionOf: (pid) => (pid > 0 ? Math.max(getsid(pid), 0) : 0),
    terminalMode(fd) {
      if (tcgetattr(fd, termios) < 0) return undefined;
      const flags = termios.readUInt32LE(SYSTEM.localFlags);
      return { echo: (flags & ECHO) !== 0, cooked: (flags & SYSTEM.icanon) !== 0 };
    },
  };
}
