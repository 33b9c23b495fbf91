import type { Tool as McpTool } from "@modelcontextprotocol/server";
import type { Tool } from "../tools/tool.js";

/** By tool: when to choose it. A host that loads tools on demand shows a model little else. */
const ADVICE = {
  exec: "Use Hawser's exec for builds, tests and other long output: it keeps the failures, and masks secrets. A built-in shell will do for a quick command.",
  process:
    "Use exec too for whatever keeps running or asks for input: a server or watcher (give it a name, and untilPort or untilOutput), or a REPL, debugger or prompt (pty). Go on with process: poll waits, so never sleep. Jobs outlive this conversation: kill those that you no longer need.",
};

export function instructionsFor(tools: Tool[]): string | undefined {
  const advice = Object.entries(ADVICE).filter(([name]) => tools.some((tool) => tool.name === name));
  return advice.map(([, text]) => text).join("\n") || undefined;
}

export function definitionOf({ name, description, inputSchema, readOnly = false }: Tool): McpTool {
  return {
    name,
    description,
    inputSchema: inputSchema as McpTool["inputSchema"],
    annotations: { readOnlyHint: readOnly, destructiveHint: !readOnly, openWorldHint: !readOnly },
    // Claude Code would otherwise show only the name, until the model searches for the tool.
    _meta: { "anthropic/alwaysLoad": true },
  };
}
