import type { Location } from "../client/locate.js";
import type { StreamName } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import { formatBytes, LIMITS, MIB } from "../protocol/limits.js";

export interface WarmOptions extends Pick<Location, "config" | "stateDir"> {
  /** `prettier`, `eslint`, `tsc`, or a module whose default export does what the CLI's `main` does. */
  handler: string | URL;
  /** How many commands one worker serves. Default 500. */
  commandLimit?: number;
  /** A worker that reports more resident memory serves no further command. Default 1 GiB. */
  residentLimitBytes?: number;
  /** How many commands may run at once. Default 1. */
  workers?: number;
  /** How long the handler may take to load. Default 30,000. */
  startTimeoutMs?: number;
  /** How long a command may take once its turn has come. By default there is no limit. */
  timeoutMs?: number;
}

export interface WarmCommand {
  args?: readonly string[];
  cwd?: string;
  /** On top of the caller's own. `undefined` removes a variable. */
  env?: Readonly<Record<string, string | undefined>>;
  stdin?: string | Uint8Array;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Gets the exact bytes as they are written. */
  onOutput?(chunk: Buffer, stream: StreamName): void;
}

export interface WarmResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export const DEFAULT_LIMITS = { commandLimit: 500, residentLimitBytes: 1024 * MIB, startTimeoutMs: 30_000 };

export type WorkerLimits = typeof DEFAULT_LIMITS;

/** What a value must be, and the test of it. They are not schemas, as the schema library loads slower than a warm run. */
type Rule = [expected: string, holds: (value: unknown) => boolean];

const isText = (value: unknown): boolean => typeof value === "string" && !value.includes("\0");
const count: Rule = ["a positive integer", (value) => Number.isSafeInteger(value) && Number(value) > 0];
const delay: Rule = [
  "a number of milliseconds from 1 to 2147483647",
  (value) => typeof value === "number" && value >= 1 && value < 2 ** 31,
];

const OPTION_RULES: Record<keyof WarmOptions, Rule> = {
  handler: ["a name, a path or a file URL", (value) => value instanceof URL || isText(value)],
  commandLimit: count,
  residentLimitBytes: count,
  workers: count,
  startTimeoutMs: delay,
  timeoutMs: delay,
  config: ["a path", isText],
  stateDir: ["a path", isText],
};

const COMMAND_RULES: Record<keyof WarmCommand, Rule> = {
  args: ["an array of strings without NUL", (value) => Array.isArray(value) && value.every(isText)],
  cwd: ["a path", isText],
  env: [
    "an object of strings without NUL",
    (value) => value instanceof Object && Object.values(value).every((item) => item === undefined || isText(item)),
  ],
  stdin: ["a string or bytes", (value) => typeof value === "string" || value instanceof Uint8Array],
  signal: ["an AbortSignal", (value) => value instanceof AbortSignal],
  timeoutMs: delay,
  onOutput: ["a function", (value) => typeof value === "function"],
};

export function checkOptions(options: WarmOptions): void {
  if (!options?.handler) {
    throw new HawserError("invalid_params", 'A warm session needs a `handler`, as in { handler: "eslint" }.');
  }
  check(options, OPTION_RULES);
}

export function checkCommand(command: WarmCommand): void {
  if (Object(command) !== command || Array.isArray(command)) {
    throw new HawserError("invalid_params", 'A command is an object, such as { args: ["--check", "."] }.');
  }
  check(command, COMMAND_RULES);
  checkSize("args", command.args?.join(" "), LIMITS.commandBytes);
  checkSize("stdin", command.stdin, LIMITS.inputBytes);
}

function check(given: object, rules: Record<string, Rule>): void {
  for (const [name, value] of Object.entries(given)) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) {
      throw new HawserError("invalid_params", `Unknown option \`${name}\`. Use ${Object.keys(rules).join(", ")}.`);
    }
    const [expected, holds] = rule;
    if (value !== undefined && !holds(value)) {
      throw new HawserError("invalid_params", `\`${name}\` must be ${expected}.`);
    }
  }
}

function checkSize(name: string, value: string | Uint8Array | undefined, limit: number): void {
  if (value !== undefined && Buffer.byteLength(value) > limit) {
    throw new HawserError("limit_exceeded", `\`${name}\` is over the limit of ${formatBytes(limit)}.`);
  }
}
