import type { CallContext } from "../client/link.js";
import { toHawserError } from "../protocol/errors.js";

export type TurnType = "chat" | "automation" | "subagent";

export interface ToolResult {
  /** For the model. It stands alone, as `details` does. */
  text: string;
  details: Record<string, unknown>;
  isError: boolean;
  /** A PNG, in base64. */
  image?: string;
}

export interface ObjectSchema {
  type: "object";
  properties: Record<string, object>;
  required?: string[];
  additionalProperties?: boolean;
}

export interface Tool {
  name: string;
  description: string;
  inputSchema: ObjectSchema;
  /** The turns that it serves. Default: all. */
  turnTypes?: TurnType[];
  /** The roles of subagents that it serves. Default: none. */
  roles?: string[];
  call(input: unknown, context?: CallContext): Promise<ToolResult>;
}

export function errorResult(error: unknown): ToolResult {
  const { code, message } = toHawserError(error);
  return { text: message, details: { error: { code, message } }, isError: true };
}
