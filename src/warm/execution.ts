import { constants } from "node:os";
import type { Environment, Exit, StreamName } from "../process/backend.js";
import { errnoOf } from "../protocol/errors.js";

/** One command, with nothing left to default. */
export interface Invocation {
  args: readonly string[];
  cwd: string;
  env: Environment;
  umask: number;
  stdin: "null" | "open";
  streams: "merged" | "separate";
}

/** The buffer may be reused after the call. */
export type OutputListener = (chunk: Buffer, stream: StreamName) => void;

/** A command under way, warm or cold. */
export interface Execution {
  /** Settles after the last output. It rejects if a worker could not serve the command. */
  readonly outcome: Promise<Exit>;
  /** Sends all of its input. */
  feed(data: Uint8Array | string): void;
  /** Ends its process group, and resolves once its process is gone. */
  stop(): Promise<void>;
}

export function exitOf(code: number | null, signal: NodeJS.Signals | null): Exit {
  return signal ? { signal, signalNumber: constants.signals[signal] } : { code: code ?? 1 };
}

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch (error) {
    // macOS answers EPERM for a group of zombies.
    if (errnoOf(error) !== "ESRCH" && errnoOf(error) !== "EPERM") throw error;
  }
}

const GRACE_MS = 2000;

/** SIGTERM, and SIGKILL for what is left once the leader is gone or the grace is over. */
export async function terminateGroup(pid: number, gone: Promise<unknown>): Promise<void> {
  signalGroup(pid, "SIGTERM");
  const grace = setTimeout(() => signalGroup(pid, "SIGKILL"), GRACE_MS);
  await gone;
  clearTimeout(grace);
  signalGroup(pid, "SIGKILL");
}
