import { statSync } from "node:fs";
import { parseArgs } from "node:util";
import { createLink } from "../../client/create-link.js";
import { locate } from "../../client/locate.js";
import { extendBarePath } from "../../mcp/login-path.js";
import { takeToken } from "../../mcp/token.js";
import { HawserError } from "../../protocol/errors.js";
import type { Approve } from "../../settings/settings.js";
import type { TurnType } from "../../tools/tool.js";
import { LOCATION_FLAGS, locationOf, portOf } from "../flags.js";
import { printHelp } from "../print.js";

const HELP = `Usage: hawser mcp [flags]

Serve the tools over MCP, on stdin and stdout.

  --root DIR        Where commands run, and whose jobs are seen. Default: this directory
  --http PORT       Serve on 127.0.0.1 instead, behind a bearer token. 0 picks a port
  --tools LIST      Of exec, process, screenshot, browser and capture, with commas. Default: exec,process
  --turn-type TYPE  Offer only the tools of a chat, automation or subagent turn
  --role ROLE       Offer only the tools of this subagent role
  --ephemeral       Keep no records, and end every job with this server
  --scope NAME, --config FILE, --state-dir DIR
`;

const FLAGS = {
  ...LOCATION_FLAGS,
  root: { type: "string" },
  http: { type: "string" },
  tools: { type: "string" },
  "turn-type": { type: "string" },
  role: { type: "string" },
  ephemeral: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

export async function main(args: string[]): Promise<number> {
  const { values } = parseArgs({ args, options: FLAGS });
  if (values.help) return printHelp(HELP);
  const { root, ephemeral, role } = values;
  if (root !== undefined && !statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new HawserError("invalid_workdir", `--root is ${root}, which is not a directory.`);
  }
  const location = { ...locationOf(values), root };
  const http =
    values.http === undefined
      ? undefined
      : { port: portOf("--http", values.http), ...takeToken(locate(location).stateDir) };
  const names = values.tools === undefined ? {} : { tools: values.tools.split(/[\s,]+/).filter(Boolean) };
  const loading = import("../../mcp/serve.js");
  const approve: Approve = async (request) => (await loading).approvals.approve(request);
  const link = createLink(
    { ...location, ...names, ephemeral, approve },
    "mcp",
    http ? {} : { readersEndWith: process.pid },
  );

  // The keeper starts while the SDK loads.
  const [{ serve }] = await Promise.all([loading, link.open(), extendBarePath()]);
  const turn = { turnType: values["turn-type"] as TurnType | undefined, role };
  await serve(link, { turn, http, ephemeral, host: { ...location, approve } });
  return 0;
}
