import { createRequire } from "node:module";
import { type JSONSchema7, jsonSchema, type Tool as SdkTool, tool } from "ai";
import type { CallContext } from "../client/link.js";
import type { Turn } from "../tools/admission.js";
import type { Hawser } from "../tools/hawser.js";
import type { Tool, ToolResult } from "../tools/tool.js";

const SDK_MAJOR = Number.parseInt(createRequire(import.meta.url)("ai/package.json").version, 10);

export type ToolsOptions = Turn & Omit<CallContext, "signal" | "effectId">;

/** The tools that are admitted for a turn, for `generateText`, `streamText` or an agent of the Vercel AI SDK. */
export function hawserTools(hawser: Hawser, options: ToolsOptions = {}): Record<string, SdkTool<unknown, ToolResult>> {
  const { agentId, conversationId, turnId, runId, ...turn } = options;
  const origin = { agentId, conversationId, turnId, runId };
  return Object.fromEntries(hawser.tools(turn).map((admitted) => [admitted.name, adapt(admitted, origin)]));
}

function adapt(admitted: Tool, origin: CallContext): SdkTool<unknown, ToolResult> {
  return tool<unknown, ToolResult>({
    description: admitted.description,
    inputSchema: jsonSchema(admitted.inputSchema as JSONSchema7),
    execute: (input, { abortSignal, toolCallId }) =>
      admitted.call(input, { ...origin, effectId: toolCallId, signal: abortSignal }),
    toModelOutput: ({ output: { text, isError, image } }) => {
      if (image === undefined) return { type: isError ? "error-text" : "text", value: text };
      return { type: "content", value: [{ type: "text", text }, picturePart(image)] };
    },
  });
}

/** Version 7 deprecates `image-data` for `file`, which version 6 does not know. Only one of them has types here. */
function picturePart(data: string): never {
  const part = SDK_MAJOR < 7 ? { type: "image-data", data } : { type: "file", data: { type: "data", data } };
  return { ...part, mediaType: "image/png" } as never;
}
