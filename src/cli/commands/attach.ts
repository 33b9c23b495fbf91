import { shellCodeOf } from "../../process/exit.js";
import { HawserError } from "../../protocol/errors.js";
import type { JobResult } from "../../protocol/results.js";
import { exitCodeOf } from "../exit-code.js";
import { parseInvocation } from "../flags.js";
import { linkAt, passOn } from "../operation.js";
import { printFooter } from "../print.js";
import { relayTerminal } from "../relay.js";

export async function main(args: string[]): Promise<number> {
  const { params, location } = parseInvocation("attach", args);
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new HawserError("not_a_terminal", "attach needs a terminal. Without one, use screen and submit.");
  }
  // Dying of a signal would skip the restoring of the terminal.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) {
    process.on(signal, () => process.exit(shellCodeOf(signal)));
  }

  const link = linkAt(location);
  const ended = await new Promise<JobResult | undefined>((resolve, reject) => {
    const begin = (jobId: string): void => {
      process.stdout.write(`Attached to job ${jobId}. Ctrl-] detaches.\n`);
      relayTerminal(link, jobId, () => resolve(undefined));
    };
    link
      .call("attach", params, {}, (item) => (item.kind === "started" ? begin(item.jobId) : passOn(item)))
      .then(resolve, reject);
  });
  // This comes after the handler that restores the terminal.
  process.on("exit", () => (ended ? printFooter(ended) : process.stderr.write("\nDetached. The job goes on.\n")));
  return ended ? exitCodeOf(ended) : 0;
}
