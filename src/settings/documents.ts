import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import type { core, ZodObject, ZodType } from "zod";
import { type ErrorCode, HawserError, messageOf } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";

interface Problem {
  path: PropertyKey[];
  message: string;
}

const PROBLEMS_SHOWN = 10;

/** Reads a YAML or JSON file. What is wrong with it is reported as `file:line:column: key.path: problem`. */
export function readDocument<T>(path: string, schema: ZodType<T>): T {
  const { document, placeOf } = readYaml(path);
  const value = orInvalidFile(path, () => document.toJS());
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  if (value === null) throw new HawserError("invalid_file", `${path}: the file is empty`);
  const place = (problem: Problem) => placeOf(offsetOf(document, problem.path));
  throw new HawserError(
    "invalid_file",
    summarize(problemsOf(schema, value), (problem) => `${place(problem)}: ${describe(problem)}`, "\n"),
  );
}

/** Checks a value given in code. `what` names it in the error: `Invalid settings: …`. */
export function parseValue<T>(schema: ZodType<T>, value: unknown, what: string, code: ErrorCode = "invalid_params"): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new HawserError(code, `Invalid ${what}: ${summarize(problemsOf(schema, value), describe, "; ")}`);
}

/** The syntax tree of a YAML or JSON file, with its comments, for a caller that edits it. */
export function readYaml(path: string): { document: Yaml.Document; placeOf(offset: number): string } {
  const { LineCounter, parseDocument } = yaml();
  const text = orInvalidFile(path, () => new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), { lineCounter, merge: true, prettyErrors: false });
  const placeOf = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return `${path}:${line}:${col}`;
  };
  // A warning, such as an unknown tag, means that part of what was typed would be dropped.
  const fault = document.errors[0] ?? document.warnings[0];
  if (!fault) return { document, placeOf };
  const message =
    fault.code === "MULTIPLE_DOCS"
      ? "the file holds more than one document"
      : `${fault.message} (not valid YAML or JSON)`;
  throw new HawserError("invalid_file", `${placeOf(fault.pos[0])}: ${message}`);
}

function yaml(): typeof Yaml {
  return createRequire(packageFile("package.json"))("yaml");
}

function orInvalidFile<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new HawserError("invalid_file", `${path}: cannot be read: ${messageOf(cause)}`, { cause });
  }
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

/** Where the deepest part of the path that the file has begins. */
function offsetOf(document: Yaml.Document, path: PropertyKey[]): number {
  const { isMap, isNode, isSeq } = yaml();
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => String(item.key) === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}
