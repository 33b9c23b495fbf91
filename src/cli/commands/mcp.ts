import { once } from "node:events";
import { parseArgs } from "node:util";
import { createLink } from "../../client/create-link.js";
import { LIMITS } from "../../protocol/limits.js";
import { execTool, processTool } from "../../tools/job-tools.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";

export async function main(args: string[]): Promise<number> {
  const { values } = parseArgs({
    args,
    options: { ...LOCATION_FLAGS, root: { type: "string" }, ephemeral: { type: "boolean" } },
  });
  const link = createLink({ ...locationOf(values), root: values.root, ephemeral: values.ephemeral }, "mcp");
  // The keeper starts while the SDK loads.
  const [, { createServer }, { serveStdio }] = await Promise.all([
    link.open(),
    import("../../mcp/server.js"),
    import("@modelcontextprotocol/server/stdio"),
  ]);
  const options = { maxWaitMs: LIMITS.mcpWaitMs };
  const tools = [execTool(link, options), ...(values.ephemeral ? [] : [processTool(link, options)])];
  serveStdio(() => createServer(tools));
  await once(process.stdin, "end");
  await link.close();
  return 0;
}
