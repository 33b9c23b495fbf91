import { once } from "node:events";
import { parseArgs } from "node:util";
import { createLink } from "../../client/create-link.js";
import { HawserError } from "../../protocol/errors.js";
import { openInBrowser } from "../../ui/browser.js";
import { serveView } from "../../ui/server.js";
import { LOCATION_FLAGS, locationOf, portOf } from "../flags.js";
import { untilInterrupted } from "../interruption.js";
import { printHelp } from "../print.js";

const HELP = `Usage: hawser ui [flags]

Serve a page with every project's jobs: watch them, stop or restart them, and type into their terminals.

  --port PORT  Serve on this port of 127.0.0.1. Default: a free one
  --no-open    Only print the address
  --config FILE, --state-dir DIR
`;

const { scope: _, ...PLACE_FLAGS } = LOCATION_FLAGS;

const FLAGS = {
  ...PLACE_FLAGS,
  port: { type: "string", default: "0" },
  "no-open": { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

export async function main(args: string[]): Promise<number> {
  const { values } = parseArgs({ args, options: FLAGS });
  if (values.help) return printHelp(HELP);
  const port = portOf("--port", values.port);
  const location = locationOf(values);

  // A mistake in the settings, or a sandbox that forbids the socket, is told here and not in the page.
  const link = createLink(location, "cli");
  await link.open().finally(() => link.close());
  if (link.noKeeper) {
    const { cause, remedy } = link.noKeeper;
    throw new HawserError("keeper_unavailable", `The live view needs a keeper, and ${cause}. ${remedy}`);
  }

  return untilInterrupted(async (signal) => {
    const view = await serveView(location, port);
    process.stdout.write(`${view.address}\n`);
    process.stderr.write("Whoever has this address can type into your jobs. Ctrl-C ends the view, and no job.\n");
    if (!values["no-open"]) openInBrowser(view.singleUseAddress);
    if (!signal.aborted) await once(signal, "abort");
    view.close();
    return 0;
  });
}
