import { errnoOf } from "../protocol/errors.js";
import { actionNames, type OperationName, operations } from "../protocol/operations.js";
import { packageVersion } from "../protocol/package.js";
import { main as keeper } from "./commands/keeper.js";
import { main as run } from "./commands/run.js";
import { main as warm } from "./commands/warm.js";
import { HAWSER_FAILED } from "./exit-code.js";
import { endFlagsAtProgram } from "./flags.js";
import { helpFor, overview } from "./help.js";
import { explain, unknownCommand } from "./mistakes.js";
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
  up: async (args) => (await import("./commands/stack.js")).main("up", args),
  down: async (args) => (await import("./commands/stack.js")).main("down", args),
  attach: lazy(() => import("./commands/attach.js")),
  bridge: lazy(() => import("./commands/bridge.js")),
  doctor: lazy(() => import("./commands/doctor.js")),
  capture: lazy(() => import("./commands/capture.js")),
  compare: lazy(() => import("./commands/compare.js")),
  report: lazy(() => import("./commands/report.js")),
  audit: lazy(() => import("./commands/audit.js")),
  setup: lazy(() => import("./commands/setup.js")),
  "check-write": lazy(() => import("./commands/check-write.js")),
  ui: lazy(() => import("./commands/ui.js")),
  mcp: lazy(() => import("./commands/mcp.js")),
};

const words = process.argv.slice(2);
const [name = "--help", ...given] = words[0] === "help" ? [...words.slice(1, 2), "--help"] : words;
const args = name === "run" ? endFlagsAtProgram(given) : given;
const flags = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;

async function main(): Promise<number> {
  const text = textAskedFor();
  if (text !== undefined) return printHelp(text);
  // A job's `pkill -f` would find this process by the command in its arguments.
  if (name === "exec" || name === "run") process.title = `hawser ${name}`;
  const command = Object.hasOwn(commands, name) && commands[name];
  if (command) return command(args);
  throw unknownCommand(name, Object.keys(commands));
}

function textAskedFor(): string | undefined {
  if (["--help", "-h"].includes(name)) return overview();
  if (["--version", "-v"].includes(name)) return `${packageVersion()}\n`;
  const wantsHelp = flags.includes("--help") || flags.includes("-h");
  return wantsHelp && Object.hasOwn(operations, name) ? helpFor(name as OperationName) : undefined;
}

function report(error: unknown): number {
  const { code, message } = explain(error, name);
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

process.stdout.on("error", outputLost);
void main().catch(report).then(exit);
