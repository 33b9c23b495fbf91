import type { CallToolResult } from "@modelcontextprotocol/server";
import type { ToolResult } from "../tools/tool.js";

export function toMcp({ text, details, isError, image }: ToolResult): CallToolResult {
  const picture = image ? [{ type: "image", data: image, mimeType: "image/png" } as const] : [];
  return { content: [{ type: "text", text }, ...picture], structuredContent: details, ...(isError && { isError }) };
}
