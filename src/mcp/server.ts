import { type CallToolResult, Server, type ServerContext } from "@modelcontextprotocol/server";
import { HawserError } from "../protocol/errors.js";
import { packageVersion } from "../protocol/package.js";
import { errorResult, type Tool, type ToolResult } from "../tools/tool.js";

const PROGRESS_EVERY_MS = 5000;

/** An MCP server that offers these tools. The tools check their own input, so that every interface words errors alike. */
export function createServer(tools: Tool[]): Server {
  const server = new Server({ name: "hawser", version: packageVersion() }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({
    tools: tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      inputSchema: inputSchema as never,
    })),
  }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const tool = tools.find(({ name }) => name === params.name);
    if (!tool) {
      const offered = tools.map(({ name }) => name).join(", ") || "none";
      return toMcp(errorResult(new HawserError("denied", `There is no tool "${params.name}". Offered: ${offered}.`)));
    }
    const progress = reportProgress(context);
    try {
      return toMcp(await tool.call(params.arguments, { signal: context.mcpReq.signal }));
    } finally {
      clearInterval(progress);
    }
  });
  return server;
}

function toMcp({ text, details, isError, image }: ToolResult): CallToolResult {
  const picture = image ? [{ type: "image", data: image, mimeType: "image/png" } as const] : [];
  return { content: [{ type: "text", text }, ...picture], structuredContent: details, ...(isError && { isError }) };
}

function reportProgress({ mcpReq }: ServerContext): NodeJS.Timeout | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let seconds = 0;
  return setInterval(() => {
    seconds += PROGRESS_EVERY_MS / 1000;
    const params = { progressToken, progress: seconds, message: `Waiting, ${seconds} s so far` };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  }, PROGRESS_EVERY_MS);
}
