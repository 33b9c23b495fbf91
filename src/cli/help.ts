import { actionNames, type Operation, type OperationName, operations, parameterNames } from "../protocol/operations.js";
import { type Parameter, type ParameterName, parameters } from "../protocol/parameters.js";
import { flagOf } from "./flags.js";

const JOB_COMMANDS: OperationName[] = ["run", "exec", ...actionNames, "attach", "show", "events", "ack"];

const OTHER_COMMANDS = [
  ["setup", "Make Hawser the shell of Claude Code, Codex, Gemini CLI, opencode and pi"],
  ["up, down", "Start or stop the services in hawser.yaml or a Procfile"],
  ["ui", "Watch every project's jobs in a browser, stop them, or type a password for one"],
  ["mcp", "Serve the tools over MCP"],
  ["keeper status | restart | stop", "See, replace or stop the process that owns the jobs"],
  ["doctor", "Check that Hawser works here"],
  ["capture, compare, report", "Record what a program does, and tell whether it changed"],
  ["warm", "Run a slow Node CLI in a worker that stays loaded"],
  ["audit", "Prove that a program never launches certain others"],
  ["bridge", "Join stdin and stdout to this computer's keeper"],
];

const SWITCHES: Partial<Record<OperationName, string[][]>> = {
  log: [
    ["-f, --follow", "Keep printing until the job ends. Merges several jobs, or all services"],
    ["-r, --raw", "The whole log, as the bytes that are stored"],
  ],
  kill: [["-a, --all", "End all that runs in the scope, in place of one job"]],
  events: [["-f, --follow", "Keep printing events as they come"]],
};

const COMMON_FLAGS = [
  ["--json", "Print the result as JSON"],
  ["--scope NAME", "Whose jobs (HAWSER_SCOPE; default: the git root, or this directory)"],
  ["--config FILE", "The settings file (HAWSER_CONFIG)"],
  ["--state-dir DIR", "Where jobs are kept (HAWSER_HOME; default: ~/.hawser)"],
];

export function overview(): string {
  return `Hawser runs commands, terminals and background jobs, and tells the truth about each.

Usage: hawser COMMAND [flags]; hawser COMMAND --help

${columns(JOB_COMMANDS.map((name) => [usageOf(name), operations[name].summary]))}

${columns(OTHER_COMMANDS)}

Examples:
  hawser exec 'npm test' && git push
  hawser exec --name web --until-port 0 'npm run dev'; hawser restart web
  hawser exec --pty python3; hawser submit JOB '6 * 7'

run, exec and poll exit with the job's code; 75 if it still runs, 124 after a timeout, and 125 if the
outcome is unknown or Hawser failed. JOB is an id, a unique prefix of one, or a service's name.
`;
}

export function helpFor(name: OperationName): string {
  const { summary, positional = [] }: Operation = operations[name];
  const flags = parameterNames(name)
    .filter((key) => !positional.includes(key) && key !== "warm" && key !== "argv")
    .map((key) => [`--${flagOf(key)}${placeholderOf(parameters[key])}`, parameters[key].description]);
  const all = [...flags, ...(SWITCHES[name] ?? []), ...COMMON_FLAGS];
  return `Usage: hawser ${usageOf(name)} [flags]\n\n${summary}.\n\n${columns(all)}\n`;
}

function usageOf(name: OperationName): string {
  const { positional = [], required }: Operation = operations[name];
  const word = (key: ParameterName): string => {
    const label = { jobId: "JOB", argv: "-- PROGRAM ARG…", keys: "KEY…" }[key as string] ?? key.toUpperCase();
    return required.includes(key) || key === "command" ? label : `[${label}]`;
  };
  return [name, ...positional.map(word)].join(" ");
}

function placeholderOf({ type, enum: choices }: Parameter): string {
  if (choices) return ` ${choices.join("|")}`;
  return { boolean: "", integer: " N", number: " N", object: " NAME=VALUE", string: " TEXT", array: " TEXT" }[type];
}

function columns(rows: string[][]): string {
  const width = Math.max(...rows.map(([left = ""]) => left.length));
  return rows.map(([left = "", right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}
