import type { CallToolResult } from "@modelcontextprotocol/server";
import type { ToolResult } from "../tools/tool.js";

/** The object goes in `_meta`, because Claude Code and Codex show a model `structuredContent` in place of the content. */
export function toMcp({ text, details, isError, image }: ToolResult): CallToolResult {
  const picture = image ? [{ type: "image", data: image, mimeType: "image/png" } as const] : [];
  return {
    content: [{ type: "text", text }, ...picture],
    _meta: { "hawser/result": details },
    ...(isError && { isError }),
  };
}
