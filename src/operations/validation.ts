import * as z from "zod";
import { HawserError } from "../protocol/errors.js";
import { formatBytes } from "../protocol/limits.js";
import { type OperationName, operations, type Params } from "../protocol/operations.js";
import { type Parameter, type ParameterName, parameters } from "../protocol/parameters.js";
import type { Caller, Opening, WireContext } from "../protocol/session.js";
import { parseValue } from "../settings/documents.js";

const schemas = new Map<OperationName, z.ZodType>();

/** Checks a call's parameters against the table of operations. `null` means absent. */
export function validateParams<Name extends OperationName>(name: Name, params: unknown): Params<Name> {
  const schema = schemas.get(name) ?? schemaOf(name);
  schemas.set(name, schema);
  const isObject = typeof params === "object" && params !== null && !Array.isArray(params);
  const given = isObject ? Object.fromEntries(Object.entries(params).filter(([, value]) => value !== null)) : params;
  const valid = parseValue(schema, given ?? {}, `parameters for ${name}`) as Record<string, unknown>;
  for (const [key, value] of Object.entries(valid)) {
    const { maxBytes }: Parameter = parameters[key as ParameterName];
    if (maxBytes !== undefined)
      checkSize(key, Buffer.byteLength(Buffer.isBuffer(value) ? value : [value].flat().join("")), maxBytes);
  }
  // An editor's byte-order mark is no part of the script that was read from its file.
  if (typeof valid.command === "string") valid.command = valid.command.replace(/^\ufeff+/, "");
  return valid as Params<Name>;
}

export function checkSize(what: string, bytes: number, maxBytes: number): void {
  if (bytes > maxBytes) {
    throw new HawserError("limit_exceeded", `${what} has ${bytes} bytes, over the limit of ${formatBytes(maxBytes)}.`);
  }
}

const text = z.string();
const optionalText = text.max(1024).optional();

const attributes = z
  .object({ groups: z.array(z.int()), capabilities: text, jail: text, limits: text, nice: z.int(), cpus: text })
  .optional();

// These ignore keys that they do not know, which lets a newer client add some.
const openingSchema = z.object({
  protocol: z.int(),
  version: text,
  scope: text.min(1).max(4096),
  project: text,
  interface: z.enum(["library", "cli", "mcp"]),
  confinement: text,
  pid: z.int().positive().optional(),
  readersEndWith: z.int().positive().optional(),
  attributes,
  keeperProgram: z.array(text).min(2).optional(),
  settingsFile: text.optional(),
  settings: z.unknown(),
  callbacks: z.object({
    approve: z.boolean().optional(),
    mirror: z.boolean().optional(),
    sandbox: z.object({ name: text, finalize: z.boolean() }).optional(),
  }),
});

const contextSchema = z.object({
  origin: z
    .object({
      agentId: optionalText,
      conversationId: optionalText,
      turnId: optionalText,
      runId: optionalText,
      effectId: optionalText,
    })
    .optional(),
  observer: z.boolean().optional(),
  maxOutputBytes: z.int().min(0).optional(),
  callId: text.regex(/^[\w.-]{1,40}$/).optional(),
  resumed: z.object({ bytes: z.int(), position: z.int().optional() }).optional(),
  caller: z.unknown().optional(),
  fromTool: z.boolean().optional(),
});

const callerSchema = z.object({ cwd: text, env: z.record(text, text), umask: z.int(), attributes });

export function validateOpening(opening: unknown): Opening {
  return parseValue(openingSchema, opening, "options");
}

export function validateContext(context: unknown): Omit<WireContext, "caller"> & { caller?: unknown } {
  return parseValue(contextSchema, context ?? {}, "context");
}

/** What a client of any version, and of any protocol, may say of itself. */
export type Credentials = Pick<Opening, "confinement" | "attributes" | "keeperProgram">;

export function validateCredentials(credentials: unknown): Credentials {
  const schema = openingSchema.pick({ confinement: true, attributes: true, keeperProgram: true });
  return parseValue(schema, credentials, "credentials");
}

export function validateCaller(caller: unknown): Caller {
  return parseValue(callerSchema, caller, "caller");
}

function schemaOf(name: OperationName): z.ZodType {
  return z.strictObject(shapeOf(name));
}

export function shapeOf(name: OperationName): Record<string, z.ZodType> {
  const { required, optional } = operations[name];
  return Object.fromEntries([
    ...required.map((key) => [key, typeOf(parameters[key])]),
    ...optional.map((key) => [key, typeOf(parameters[key]).optional()]),
  ]);
}

function typeOf({
  type,
  minimum = -Infinity,
  maximum = Infinity,
  enum: choices,
  cString,
  orBytes,
  urlPath,
}: Parameter): z.ZodType {
  const string = cString ? text.regex(/^[^\0]*$/, "must not hold a NUL character") : text;
  if (urlPath) return text.startsWith("/", "must be a path, such as /health. For another port, add untilPort");
  if (orBytes) return z.custom((value) => typeof value === "string" || Buffer.isBuffer(value), "expected string");
  switch (type) {
    case "string":
      return choices ? z.enum(choices) : string;
    case "boolean":
      return z.boolean();
    case "integer":
      return z.int().min(minimum).max(maximum);
    case "number":
      return z.number().min(minimum).max(maximum);
    case "array":
      return z.array(string);
    case "object":
      return z.record(text.regex(/^[^=\0]+$/, "is not the name of a variable"), string);
  }
}
