import { isatty } from "node:tty";
import type { Link } from "../../client/link.js";
import type { Location } from "../../client/locate.js";
import { sharesOutput } from "../../process/own-output.js";
import type { Params } from "../../protocol/operations.js";
import type { JobResult } from "../../protocol/results.js";
import { exitCodeOf } from "../exit-code.js";
import { parseInvocation } from "../flags.js";
import { linkAt, passOn } from "../operation.js";
import { printFooter, printJson } from "../print.js";
import { relayInput, relayTerminal, terminalSize } from "../relay.js";

const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

export function main(args: string[]): Promise<number> {
  const { params, location, json } = parseInvocation("run", args);
  const atTerminal = [0, 1, 2].every(isatty);
  return wrap({ ...(atTerminal && !params.streams && { pty: true }), ...params }, location, json);
}

/** Runs a job in place of this process: its input, output, signals and exit code pass through. */
export async function wrap(params: Params<"run">, location: Location, json = false): Promise<number> {
  const link = linkAt(location);
  const io = params.pty ? terminalSize() : { streams: sharesOutput() ? ("merged" as const) : ("separate" as const) };
  const result = await new Promise<JobResult>((resolve, reject) => {
    link
      .call("run", { ...io, ...params }, {}, (item) =>
        item.kind === "started" ? relay(link, item.jobId, params.pty, reject) : passOn(item),
      )
      .then(resolve, reject);
  });
  if (json) printJson(result);
  else if (result.note || result.leftovers) printFooter(result);
  return exitCodeOf(result);
}

function relay(link: Link, jobId: string, pty: boolean | undefined, fail: (error: unknown) => void): void {
  // Should the job be gone, its own call tells that.
  const ignore = (): void => {};
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => link.call("kill", { jobId, signal, waitMs: 0 }).catch(ignore));
  }
  if (pty && process.stdin.isTTY) relayTerminal(link, jobId);
  // A job whose input was lost on the way would wait for the rest for ever.
  else relayInput(link, jobId).catch((error) => error.code === "computer_unreachable" && fail(error));
}
