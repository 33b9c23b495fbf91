import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import type { Environment, Exit } from "../../process/backend.js";
import { killedBy } from "../../process/exit.js";
import { kill } from "../../process/tree.js";
import { HawserError, messageOf, toHawserError } from "../../protocol/errors.js";
import { encodeFrame, FrameReader } from "../../protocol/frames.js";
import { packageFile } from "../../protocol/package.js";
import { FRAMES_FD, parseReport, type Report, type Request } from "../messages.js";
import { startWatchdog } from "./watchdog.js";

const GRACE_MS = 2000;

interface Start {
  node: string;
  cwd: string;
  env: Environment;
  /** Descriptors for its stdout and stderr. */
  writers: readonly [number, number];
  /** The directory that must not outlast it. */
  pipes: string;
}

interface Listener {
  /** What this throws counts as a failure. */
  report(report: Report): void;
  /** No report follows it. */
  failure(error: HawserError): void;
  exit(exit: Exit): void;
}

/** A worker's operating-system process, and the frames to and from it. */
export class WorkerChild {
  readonly #process: ChildProcess;
  readonly #frames: Socket | undefined;
  readonly #gone: Promise<void>;
  #closed = false;
  #terminated: Promise<void> | undefined;

  constructor({ node, cwd, env, writers, pipes }: Start, listener: Listener) {
    const child = spawn(node, [packageFile("dist/warm/worker/main.js")], {
      cwd,
      env,
      stdio: ["ignore", ...writers, "pipe"],
      detached: true,
    });
    this.#process = child;
    this.#frames = child.stdio?.[FRAMES_FD] as Socket | undefined;
    const callOffWatchdog = child.pid === undefined ? undefined : startWatchdog(child.pid, pipes);
    child.on("error", (error) => listener.failure(couldNotStart(error)));
    this.#gone = new Promise((resolve) => {
      child.once("close", (code, signal) => {
        this.#closed = true;
        callOffWatchdog?.();
        listener.exit(signal ? killedBy(constants.signals[signal]) : { code: code ?? 1 });
        resolve();
      });
    });
    this.#listen(listener);
  }

  /** For as long as it lives. */
  get pid(): number | undefined {
    return this.#closed ? undefined : this.#process.pid;
  }

  send(request: Request): void {
    this.#frames?.write(encodeFrame(request));
  }

  /** One that is being ended keeps its owner alive in any case. */
  keepOwnerAlive(keep: boolean): void {
    const method = keep || this.#terminated ? "ref" : "unref";
    for (const handle of [this.#process, this.#frames]) handle?.[method]();
  }

  /** Ends its process group, gently at first. */
  terminate(): Promise<void> {
    this.keepOwnerAlive(true);
    if (this.pid !== undefined) this.#terminated ??= terminateGroup(this.pid, this.#gone);
    return this.#terminated ?? Promise.resolve();
  }

  /** Ends it alone, with no chance to react. */
  kill(): Promise<void> {
    this.keepOwnerAlive(true);
    if (this.pid !== undefined) this.#process.kill("SIGKILL");
    return this.#gone;
  }

  #listen(listener: Listener): void {
    const reader = new FrameReader();
    let failed = false;
    // A broken channel means that the worker has died, which `close` reports with its cause.
    this.#frames?.on("error", () => {});
    this.#frames?.on("data", (chunk) => {
      try {
        if (!failed) for (const frame of reader.push(chunk)) listener.report(parseReport(frame));
      } catch (error) {
        failed = true;
        listener.failure(toHawserError(error));
      }
    });
  }
}

/** SIGTERM, and SIGKILL for what is left once the leader is gone or the grace is over. */
async function terminateGroup(pid: number, gone: Promise<unknown>): Promise<void> {
  kill(-pid, "SIGTERM");
  const grace = setTimeout(() => kill(-pid, "SIGKILL"), GRACE_MS);
  await gone;
  clearTimeout(grace);
  kill(-pid, "SIGKILL");
}

export function couldNotStart(cause: unknown): HawserError {
  return new HawserError("worker_failed", `A warm worker could not start: ${messageOf(cause)}`, { cause });
}
