import { join } from "node:path";
import { IN_WORKSPACE, mcp, server } from "../features.js";
import type { Host } from "../host.js";

export const vscode: Host = {
  name: "vscode",
  title: "VS Code",
  program: "code",
  directory: (home, env) =>
    process.platform === "darwin"
      ? join(home, "Library/Application Support/Code/User")
      : join(env.XDG_CONFIG_HOME || join(home, ".config"), "Code/User"),

  plan(context) {
    const value = { type: "stdio", ...server(context, ...IN_WORKSPACE) };
    return [mcp({ kind: "value", file: join(context.directory, "mcp.json"), key: ["servers", "hawser"], value })];
  },
};
