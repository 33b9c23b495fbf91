import { type ParseArgsConfig, parseArgs } from "node:util";
import type { Location } from "../client/locate.js";
import { HawserError } from "../protocol/errors.js";
import { type Operation, type OperationName, operations, type Params, parameterNames } from "../protocol/operations.js";
import { type Parameter, type ParameterName, parameters } from "../protocol/parameters.js";

type Options = NonNullable<ParseArgsConfig["options"]>;
type Values = Record<string, unknown>;

export const LOCATION_FLAGS = {
  scope: { type: "string" },
  config: { type: "string" },
  "state-dir": { type: "string" },
} as const satisfies Options;

export function locationOf(values: Values): Location {
  return { scope: values.scope, config: values.config, stateDir: values["state-dir"] } as Location;
}

export function portOf(flag: string, text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new HawserError("invalid_params", `${flag} takes a port from 0 to 65535, not "${text}".`);
}

export interface Invocation<Name extends OperationName> {
  params: Params<Name>;
  location: Location;
  json: boolean;
  /** Which of the command's own switches are on. */
  switches: Set<string>;
  /** The further jobs of `log --follow`. */
  more: string[];
}

export function flagOf(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

/** Reads an operation's parameters from its flags and positional arguments. */
export function parseInvocation<Name extends OperationName>(
  name: Name,
  args: string[],
  switches: string[] = [],
): Invocation<Name> {
  const prepared = joinNegativeNumbers(args);
  const options = optionsOf(name, switches);
  const { values, positionals } = parseArgs({ args: prepared, options, allowPositionals: true });

  const given: Values = Object.fromEntries(parameterNames(name).map((key) => [key, values[flagOf(key)]]));
  const { positional = [] }: Operation = operations[name];
  for (const key of positional) {
    if (positionals.length === 0) break;
    given[key] = parameters[key].type === "array" ? positionals.splice(0) : positionals.shift();
  }
  if (positionals.length > 0 && !(name === "log" && values.follow && !values.raw)) {
    throw new HawserError("invalid_params", `Unexpected argument "${positionals[0]}". Quote text that has spaces.`);
  }

  const params = Object.entries(given)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, convert(key as ParameterName, value)]);
  return {
    params: Object.fromEntries(params),
    location: locationOf(values),
    json: values.json === true,
    more: positionals,
    switches: new Set(switches.filter((own) => values[own])),
  };
}

function optionsOf(name: OperationName, switches: string[] = []): Options {
  const options: Options = { ...LOCATION_FLAGS, json: { type: "boolean" } };
  for (const own of switches) options[own] = { type: "boolean", short: own.charAt(0) };
  for (const key of parameterNames(name)) options[flagOf(key)] = optionOf(parameters[key]);
  return options;
}

function optionOf({ type }: Parameter): Options[string] {
  return type === "boolean" ? { type } : { type: "string", multiple: type === "array" || type === "object" };
}

function convert(key: ParameterName, value: unknown): unknown {
  const { type } = parameters[key];
  if (type === "object") return Object.fromEntries((value as string[]).map((pair) => splitAssignment(key, pair)));
  if (type !== "integer" && type !== "number") return value;
  if (String(value).trim() !== "" && Number.isFinite(Number(value))) return Number(value);
  throw new HawserError("invalid_params", `--${flagOf(key)} takes a number, not "${value}".`);
}

function splitAssignment(key: string, pair: string): string[] {
  if (pair.includes("=")) return pair.split(/=(.*)/s, 2);
  throw new HawserError("invalid_params", `--${key} takes NAME=VALUE, not "${pair}".`);
}

/** `parseArgs` would take the -20 of `--offset -20` for a flag. */
function joinNegativeNumbers(args: string[]): string[] {
  const at = args.indexOf("--offset");
  const applies = at >= 0 && /^-\d+$/.test(args[at + 1] ?? "") && !args.slice(0, at).includes("--");
  return applies ? args.toSpliced(at, 2, `--offset=${args[at + 1]}`) : args;
}

/** What follows the program's name is the program's, so that `hawser run gh pr list --json` keeps its flag. */
export function endFlagsAtProgram(args: string[]): string[] {
  const { tokens } = parseArgs({ args, options: optionsOf("run"), strict: false, tokens: true });
  const first = tokens.find(({ kind }) => kind !== "option");
  return first?.kind === "positional" ? args.toSpliced(first.index, 0, "--") : args;
}
