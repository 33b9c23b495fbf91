import { readFileSync, readlinkSync } from "node:fs";
import type { ErrorCode } from "./errors.js";
import type { Origin } from "./results.js";

/** Raised only for a change that an older keeper or client would misread. */
export const PROTOCOL_VERSION = 1;

export type Interface = "library" | "cli" | "mcp";

/** What a starting keeper tells its starter. One that neither started nor failed found another in its place. */
export interface StartReport {
  started: boolean;
  error?: { code: ErrorCode; message: string };
}

/** The first call on a connection. Its settings hold for every later call there. */
export interface Opening {
  protocol: number;
  version: string;
  scope: string;
  /** The directory that a workspace sandbox may write. */
  project: string;
  interface: Interface;
  confinement: string;
  /** In place of the state directory's. */
  settingsFile?: string;
  /** On top of the file's. */
  settings: unknown;
  /** What the host does itself, when the keeper calls back. */
  callbacks: { approve?: boolean; mirror?: boolean; sandbox?: { name: string; finalize: boolean } };
}

/** What a job inherits from whoever asks for it. */
export interface Caller {
  cwd: string;
  env: Record<string, string>;
  umask: number;
}

export interface WireContext {
  origin?: Origin;
  /** Sent with a launch, where it differs from the last one on this connection. */
  caller?: Caller;
}

const NAMESPACES = ["mnt", "net", "pid", "user", "ipc", "uts"];

/** Equal for two processes whose children would be confined alike. */
export function confinement(): string {
  try {
    const limits = readFileSync("/proc/self/status", "utf8").match(/^(NoNewPrivs|Seccomp\w*):.*/gm) ?? [];
    return [...NAMESPACES.map((name) => readlinkSync(`/proc/self/ns/${name}`)), ...limits].join(" ");
  } catch {
    // Only Linux has these, and there a sandbox may hide them, which itself sets its processes apart.
    return "unseen";
  }
}
