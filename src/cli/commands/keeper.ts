import { parseArgs } from "node:util";
import { keeperStatus, restartKeeper, stopKeeper } from "../../client/keeper-control.js";
import { locate } from "../../client/locate.js";
import { HawserError } from "../../protocol/errors.js";
import { joinNotes } from "../../protocol/text.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";
import { printFields, printHelp, printJson } from "../print.js";

const HELP = `Usage: hawser keeper status [--json]
       hawser keeper restart
       hawser keeper stop [--force]

The keeper owns every job. It starts on first use, and leaves after five idle minutes.
restart replaces it with one of this installation, and jobs run on.
stop refuses while jobs run. With --force it ends them, and records their outcomes.
`;

export async function main(args: string[]): Promise<number> {
  const flag = { type: "boolean" } as const;
  const options = { ...LOCATION_FLAGS, json: flag, force: flag, help: { ...flag, short: "h" } };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (values.help) return printHelp(HELP);
  const { stateDir } = locate(locationOf(values));
  const action = positionals.join(" ");

  if (action === "status") {
    const status = await keeperStatus(stateDir);
    if (values.json) printJson({ running: status !== undefined, ...status });
    else if (status) printFields(status);
    else process.stdout.write("No keeper is running. One starts with the next command.\n");
  } else if (action === "restart") {
    const status = await restartKeeper(stateDir);
    if (values.json) printJson({ restarted: status !== undefined, ...status });
    else
      process.stdout.write(
        status ? `The keeper is now pid ${status.pid}, version ${status.version}.\n` : "No keeper is running.\n",
      );
  } else if (action === "stop") {
    let note: string | undefined;
    const stopped = await stopKeeper(stateDir, values.force ?? false, (text) => (note = text));
    if (values.json) printJson({ stopped, note });
    else process.stdout.write(`${stopped ? joinNotes("The keeper has stopped.", note) : "No keeper is running."}\n`);
  } else {
    throw new HawserError("invalid_params", "Use hawser keeper status, restart or stop.");
  }
  return 0;
}
