import { errnoOf, HawserError, messageOf, toHawserError } from "../protocol/errors.js";
import { actionNames, type OperationName, operations } from "../protocol/operations.js";
import { packageVersion } from "../protocol/package.js";
import { main as keeper } from "./commands/keeper.js";
import { main as run } from "./commands/run.js";
import { main as warm } from "./commands/warm.js";
import { HAWSER_FAILED } from "./exit-code.js";
import { endFlagsAtProgram } from "./flags.js";
import { helpFor, overview } from "./help.js";
import { ack, act, events, show } from "./operation.js";
import { paint, printHelp, printJson } from "./print.js";

type Command = (args: string[]) => Promise<number>;

/** Loaded only when it is used, so that the everyday commands start fast. */
function lazy(load: () => Promise<{ main: Command }>): Command {
  return async (args) => (await load()).main(args);
}

const commands: Record<string, Command> = {
  ...Object.fromEntries((["exec", ...actionNames] as const).map((name) => [name, (args: string[]) => act(name, args)])),
  run,
  show,
  events,
  ack,
  keeper,
  warm,
  attach: lazy(() => import("./commands/attach.js")),
  bridge: lazy(() => import("./commands/bridge.js")),
  doctor: lazy(() => import("./commands/doctor.js")),
  capture: lazy(() => import("./commands/capture.js")),
  compare: lazy(() => import("./commands/compare.js")),
  report: lazy(() => import("./commands/report.js")),
  audit: lazy(() => import("./commands/audit.js")),
  mcp: lazy(() => import("./commands/mcp.js")),
};

const [name = "--help", ...given] = process.argv.slice(2);
const args = name === "run" ? endFlagsAtProgram(given) : given;
const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;

async function main(): Promise<number> {
  const text = textAskedFor();
  if (text !== undefined) return printHelp(text);
  const command = Object.hasOwn(commands, name) && commands[name];
  if (command) return command(args);
  throw new HawserError("invalid_params", `Unknown command "${name}". See hawser --help.`);
}

function textAskedFor(): string | undefined {
  if (["--help", "-h", "help"].includes(name)) return overview();
  if (["--version", "-v"].includes(name)) return `${packageVersion()}\n`;
  const wantsHelp = flags.includes("--help") || flags.includes("-h");
  return wantsHelp && Object.hasOwn(operations, name) ? helpFor(name as OperationName) : undefined;
}

function report(error: unknown): number {
  // Node would advise `--` for the -l of `hawser exec ls -l`.
  const advice = name === "exec" ? ". If it is the command's, put the whole command in quotes." : "$&";
  const { code, message } = errnoOf(error)?.startsWith("ERR_PARSE_ARGS")
    ? {
        code: "invalid_params",
        message: `${messageOf(error).replace(/\. To specify.*/s, advice)}\nSee hawser ${name} --help.`,
      }
    : toHawserError(error);
  if (flags.includes("--json")) printJson({ error: { code, message } });
  else process.stderr.write(`${paint("red", "hawser:", process.stderr)} ${message}\n`);
  return HAWSER_FAILED;
}

/** Exits once all that was printed is out. Stdin, or a call that is still open, would keep the process alive. */
function exit(code: number): void {
  process.stdout.write("", (error) => (error ? outputLost(process.stdout.errored ?? error) : finish(code)));
}

/** A reader that has had enough, such as `head`, ends this process as SIGPIPE would. Any other loss is a failure. */
function outputLost(error: Error): void {
  if (errnoOf(error) === "EPIPE") process.exit(141);
  process.stderr.write(`hawser: The output could not be written: ${error.message}\n`, () =>
    process.exit(HAWSER_FAILED),
  );
}

function finish(code: number): void {
  process.stderr.write("", () => process.exit(code));
}

// Node takes a while to set these streams up, so that is done while the keeper is at work.
setImmediate(() => {
  process.stdout.on("error", outputLost);
  process.stderr.write("");
});
void main().catch(report).then(exit);
