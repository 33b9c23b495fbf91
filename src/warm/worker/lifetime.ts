import fs from "node:fs";
import { callHandler, type Handler } from "./handler.js";
import { beforeCalls, beforeLaunches } from "./intercept.js";
import { cancelTimers, clearLeftovers, prepareLeftovers, trackLeftovers } from "./leftovers.js";
import { detachStdio } from "./stdio.js";

/** What `process.exit` throws, so that the code after it does not run. */
const EXIT = new Error("process.exit() has ended the command.");

const CHANGES_FILES = /^(write|append|mk|rm|unlink|rename|copy|cp|symlink|link|chmod|chown|f?truncate|utimes)/;

const exitProcess = process.exit;
let phase: "idle" | "running" | "exiting" | "over" = "idle";
let ended: (exitCode: number) => void = () => {};
let announceExit: () => void;

/** `onRealExit` is called when the process itself ends: after an uncaught error, or an exit as the handler loads. */
export function prepareLifetime(onRealExit: () => void): void {
  announceExit = onRealExit;
  prepareLeftovers();
  process.on("exit", () => phase !== "exiting" && announceExit());
  process.on("beforeExit", endIfNothingIsAdded);
  process.exit = (...args) => {
    if (phase === "idle") return exitProcess(...args);
    if (phase !== "over" && args[0] !== undefined) process.exitCode = args[0] ?? undefined;
    if (phase === "running") end();
    throw EXIT;
  };
  // Unlike a real exit, a throw runs `catch` and `finally` blocks. They must not leave a trace.
  const refuseWhenOver = () => {
    if (phase === "over") throw EXIT;
  };
  for (const api of [fs, fs.promises]) {
    const names = Object.keys(api).filter((name) => CHANGES_FILES.test(name));
    beforeCalls(api, names, refuseWhenOver);
  }
  beforeLaunches(refuseWhenOver);
}

/** Runs a command for as long as a fresh process would: until it exits, or has nothing left to wait for. */
export async function runToEnd(handler: Handler): Promise<number> {
  const exit = new Promise<number>((resolve) => {
    ended = resolve;
  });
  phase = "running";
  trackLeftovers();
  void callHandler(handler);
  const exitCode = await exit;
  await clearLeftovers();
  if (process.getActiveResourcesInfo().some((resource) => resource !== "Immediate")) {
    // Work that cannot be cancelled, such as a server, ends only with the process.
    announceExit();
    exitProcess(exitCode);
  }
  phase = "idle";
  return exitCode;
}

/**
 * For a handler that has awaited all of its work. Before Node itself says that nothing is left to do, it waits for the
 * optimizing compiler's threads, which can take as long as the command did.
 */
export function endOnceIdle(): void {
  setImmediate(() => {
    if (process.getActiveResourcesInfo().length === 0) process.emit("beforeExit", currentExitCode());
  });
}

/** The command's own `beforeExit` listeners run after this one, and may give it more to do. */
function endIfNothingIsAdded(): void {
  const before = process.getActiveResourcesInfo().length;
  queueMicrotask(() =>
    process.nextTick(() => {
      if (phase === "running" && process.getActiveResourcesInfo().length <= before) end();
    }),
  );
}

function end(): void {
  phase = "exiting";
  try {
    process.emit("exit", currentExitCode());
  } catch (error) {
    if (error !== EXIT) {
      // Let Node report it, as for any uncaught error.
      phase = "idle";
      process.removeAllListeners("exit");
      announceExit();
      throw error;
    }
  }
  phase = "over";
  detachStdio();
  cancelTimers();
  // Nothing of the command hears of `EXIT`. The listeners are put back before the next one.
  process.removeAllListeners("exit").removeAllListeners("uncaughtExceptionMonitor");
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.removeAllListeners(event).on(event, () => {});
  }
  ended(currentExitCode() & 0xff);
}

function currentExitCode(): number {
  return Number(process.exitCode ?? 0);
}
