import type { CallContext } from "../client/link.js";
import { HawserError, toHawserError } from "../protocol/errors.js";

export const TURN_TYPES = ["chat", "automation", "subagent"] as const;

export type TurnType = (typeof TURN_TYPES)[number];

/** The built-in roles that may run commands. */
export const COMMANDING_ROLES: readonly string[] = Object.freeze(["executor", "computerUse"]);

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
  /** It changes nothing, so a host need not ask before it. */
  readOnly?: boolean;
  /** The turns that it serves. Default: all. */
  turnTypes?: readonly TurnType[];
  /** The roles of subagents that it serves. Default: none. */
  roles?: readonly string[];
  call(input: unknown, context?: CallContext): Promise<ToolResult>;
}

/** A call that could not be carried out is a result too, so that the model can correct it. */
export async function answering(work: () => Promise<ToolResult>): Promise<ToolResult> {
  try {
    return await work();
  } catch (error) {
    const { code, message } = toHawserError(error);
    return { text: message, details: { error: { code, message } }, isError: true };
  }
}

/** Models send `null` for a parameter that they mean to leave out. */
export function withoutNulls(input: unknown): Record<string, unknown> {
  if (typeof (input ?? {}) !== "object" || Array.isArray(input)) {
    throw new HawserError("invalid_params", "A tool's input must be an object of parameters.");
  }
  return Object.fromEntries(Object.entries(input ?? {}).filter(([, value]) => value !== null && value !== undefined));
}

/** The input without its nulls. A parameter that the model may not set is as unknown as a misspelt one. */
export function knownInput(name: string, input: unknown, valid: readonly string[]): Record<string, unknown> {
  const given = withoutNulls(input);
  const unknown = Object.keys(given).filter((key) => !valid.includes(key));
  if (unknown.length === 0) return given;
  const takes = valid.length > 0 ? `It takes: ${valid.join(", ")}.` : "It takes none.";
  throw new HawserError("invalid_params", `Unknown parameter for ${name}: ${unknown.join(", ")}. ${takes}`);
}
