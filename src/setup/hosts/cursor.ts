import { join } from "node:path";
import { IN_WORKSPACE, mcp, server } from "../features.js";
import type { Host } from "../host.js";

export const cursor: Host = {
  name: "cursor",
  title: "Cursor",
  program: "cursor",
  directory: (home) => join(home, ".cursor"),

  plan(context) {
    const file = join(context.directory, "mcp.json");
    return [mcp({ kind: "value", file, key: ["mcpServers", "hawser"], value: server(context, ...IN_WORKSPACE) })];
  },
};
