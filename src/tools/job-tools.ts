import type { CallContext, Link } from "../client/link.js";
import { effectKey } from "../protocol/effect-key.js";
import { HawserError } from "../protocol/errors.js";
import { type ActionName, actionNames, type OperationName, parameterNames } from "../protocol/operations.js";
import { type Parameter, type ParameterName, parameters } from "../protocol/parameters.js";
import type { JobResult, ListResult } from "../protocol/results.js";
import { renderResult } from "../protocol/text.js";
import {
  answering,
  COMMANDING_ROLES,
  knownInput,
  type ObjectSchema,
  type Tool,
  type ToolResult,
  withoutNulls,
} from "./tool.js";

const EXEC_WAIT_MS = 30_000;

export interface JobToolOptions {
  /** Longer waits are cut to this. */
  maxWaitMs?: number;
  /** No job is handed back, so there is no `process` tool. */
  ephemeral?: boolean;
  /** The other computers that a command may name. */
  computers?: string[];
}

type Input = Record<string, unknown>;

export function execTool(link: Link, options: JobToolOptions = {}): Tool {
  return {
    name: "exec",
    description: options.ephemeral
      ? "Run a bash command; returns output and exit code. It is killed if it waits for input or outlasts waitMs (default 30000)."
      : "Run a bash command; returns output and exit code. If it waits for input or outlasts waitMs (default 30000), you get a jobId for the process tool. Never sleep or append &: give a server a name and untilPort or untilOutput, and you are told if it breaks.",
    inputSchema: withComputers(schemaOf(["exec"], ["command"]), options),
    roles: COMMANDING_ROLES,
    call: (input, context = {}) =>
      answering(() => {
        const params = { waitMs: EXEC_WAIT_MS, key: effectKey(context), ...paramsFor("exec", input) };
        return perform(link, "exec", params, context, options);
      }),
  };
}

export function processTool(link: Link, options: JobToolOptions = {}): Tool {
  const { properties, ...schema } = schemaOf(actionNames, ["action"]);
  return {
    name: "process",
    description:
      "Work with jobs from exec. poll: wait (never sleep) for the end, a prompt or until…, and get new output; with no jobId, for your next job to end. log, search: read all output. submit (data + Enter), write, send-keys, paste: type, and get the response. screen, resize: the terminal. kill: end the process tree. restart: run it anew.",
    inputSchema: { ...schema, properties: { action: { type: "string", enum: actionNames }, ...properties } },
    roles: COMMANDING_ROLES,
    call: (input, context = {}) =>
      answering(() => {
        const { action, ...rest } = withoutNulls(input);
        if (!actionNames.includes(action as ActionName)) {
          throw new HawserError("invalid_params", `action must be one of: ${actionNames.join(", ")}.`);
        }
        return perform(link, action as ActionName, paramsFor(action as ActionName, rest), context, options);
      }),
  };
}

async function perform(
  link: Link,
  name: ActionName | "exec",
  params: Input,
  context: CallContext,
  { maxWaitMs = Infinity }: JobToolOptions,
): Promise<ToolResult> {
  const cut = typeof params.waitMs === "number" && params.waitMs > maxWaitMs;
  const answer: JobResult | ListResult = await link.call(
    name,
    (cut ? { ...params, waitMs: maxWaitMs } : params) as never,
    { ...context, fromTool: true },
  );
  if (cut) answer.note = `${answer.note ?? ""} waitMs was cut to ${maxWaitMs}, since hosts give up at 60 s.`.trim();
  return jobToolResult(answer);
}

export function jobToolResult(answer: JobResult | ListResult): ToolResult {
  const { image, ...result } = answer as JobResult;
  return { text: renderResult(result), details: result, isError: false, ...(image && { image }) };
}

function paramsFor(name: OperationName, input: unknown): Input {
  return knownInput(name, input, offered(name));
}

function offered(name: OperationName): ParameterName[] {
  return parameterNames(name).filter((key) => !("hostOnly" in parameters[key]) && !(name === "exec" && isRare(key)));
}

/** A model can still set these with `resize`, `kill` and `poll`. */
function isRare(key: ParameterName): boolean {
  return key === "cols" || key === "rows" || key === "graceSec" || key === "fromNow";
}

function schemaOf(names: OperationName[], required: string[]): ObjectSchema {
  const properties = names.flatMap(offered).map((key) => [key, jsonSchemaOf(parameters[key])]);
  return { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
}

function withComputers(schema: ObjectSchema, { computers = [] }: JobToolOptions): ObjectSchema {
  const { computer, ...properties } = schema.properties as Record<string, object>;
  if (computers.length > 0) properties.computer = { ...computer, enum: computers };
  return { ...schema, properties };
}

function jsonSchemaOf({ type, description }: Parameter): object {
  if (type === "array") return { type, items: { type: "string" }, description };
  return type === "object" ? { type, additionalProperties: { type: "string" }, description } : { type, description };
}
