import type { core, ZodObject, ZodType } from "zod";
import { type ErrorCode, HawserError } from "../protocol/errors.js";
import { isJson, parseJson } from "./json.js";
import { readText } from "./source.js";
import { parseYaml } from "./yaml.js";

interface Problem {
  path: PropertyKey[];
  message: string;
}

const PROBLEMS_SHOWN = 10;

/**
 * Reads a YAML or JSON file. What is wrong with it is reported as `file:line:column: key.path: problem`.
 * Under `textKeys`, numbers stand for text: `007` and `1.10` would become `7` and `1.1`, so those are refused.
 */
export function readDocument<T>(file: string, schema: ZodType<T>, textKeys: readonly string[] = []): T {
  const text = readText(file);
  const { value, placeOf, findRespelled } = (isJson(file, text) ? parseJson : parseYaml)(file, text);
  const parsed = schema.safeParse(value);
  if (!parsed.success) {
    if (value === null) throw new HawserError("invalid_file", `${file}: the file is empty`);
    const line = (problem: Problem): string => `${placeOf(problem.path)}: ${describe(problem)}`;
    throw new HawserError("invalid_file", summarize(problemsOf(schema, value), line, "\n"));
  }
  const literal = findRespelled(textKeys);
  if (!literal) return parsed.data;
  const message = `${literal.place}: ${literal.spelling} would be read as ${literal.value}. Put it in quotes.`;
  throw new HawserError("invalid_file", message);
}

/** Checks a value given in code. `what` names it in the error: `Invalid settings: …`. */
export function parseValue<T>(schema: ZodType<T>, value: unknown, what: string, code: ErrorCode = "invalid_params"): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new HawserError(code, `Invalid ${what}: ${summarize(problemsOf(schema, value), describe, "; ")}`);
}

/** Parses a second time, because only an error map sees the schema that refused a key. */
function problemsOf(schema: ZodType, value: unknown): Problem[] {
  const issues = schema.safeParse(value, { error: wording }).error?.issues ?? [];
  return issues.flatMap((issue) => flatten(issue, []));
}

function wording(issue: core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") {
    return `unknown key (the valid keys are ${Object.keys((issue.inst as ZodObject).shape).join(", ")})`;
  }
  if (issue.code === "invalid_type" && issue.expected === "int") return "expected a whole number";
  return issue.input === undefined ? "required, but missing" : undefined;
}

function flatten(issue: core.$ZodIssue, parent: PropertyKey[]): Problem[] {
  const path = [...parent, ...issue.path];
  const message = issue.message.replace(/^Invalid (input|option): /, "");
  if (issue.code === "unrecognized_keys") return issue.keys.map((key) => ({ path: [...path, key], message }));
  if (issue.code === "invalid_key") return issue.issues.flatMap((inner) => flatten(inner, path));
  if (issue.code !== "invalid_union" || issue.message !== "Invalid input" || issue.errors.length === 0) {
    return [{ path, message }];
  }

  // The alternative that was meant is the one of the right type with the fewest faults.
  const isWrongType = ({ code, path }: core.$ZodIssue) =>
    path.length === 0 && (code === "invalid_type" || code === "invalid_value");
  const [meant] = issue.errors.filter((faults) => !faults.some(isWrongType)).sort((a, b) => a.length - b.length);
  if (meant) return meant.flatMap((inner) => flatten(inner, path));
  const expected = issue.errors.flat().flatMap((fault) => {
    if (fault.code === "invalid_value") return fault.values.map((value) => JSON.stringify(value));
    return fault.code === "invalid_type" ? [fault.expected] : [];
  });
  return [{ path, message: `expected ${[...new Set(expected)].join(" or ")}` }];
}

function describe({ path, message }: Problem): string {
  const keys = path.map((key, depth) => (typeof key === "number" ? `[${key}]` : `${depth ? "." : ""}${String(key)}`));
  return keys.length === 0 ? message : `${keys.join("")}: ${message}`;
}

function summarize(problems: Problem[], line: (problem: Problem) => string, separator: string): string {
  const more = problems.length - PROBLEMS_SHOWN;
  return [...problems.slice(0, PROBLEMS_SHOWN).map(line), ...(more > 0 ? [`and ${more} more`] : [])].join(separator);
}
