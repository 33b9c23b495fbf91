import { shellCodeOf } from "../process/exit.js";
import { isHawserError } from "../protocol/errors.js";
import { printJson } from "./print.js";

const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;

/** Runs a command that cleans up after itself on Ctrl-C, and then gives the exit code of a death by that signal. */
export async function untilInterrupted(run: (signal: AbortSignal) => Promise<number>, json = false): Promise<number> {
  const interruption = new AbortController();
  for (const name of SIGNALS) process.on(name, () => interruption.abort(name));
  try {
    return await run(interruption.signal);
  } catch (error) {
    if (!isHawserError(error) || error.code !== "cancelled") throw error;
    if (json) printJson({ error: { code: error.code, message: error.message } });
    else process.stderr.write(`${error.message}\n`);
    return shellCodeOf(interruption.signal.reason as NodeJS.Signals);
  }
}
