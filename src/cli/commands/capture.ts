import { accessSync, constants, existsSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import { writeBaseline } from "../../capture/baseline/write.js";
import { isCaptureError } from "../../capture/failure.js";
import { refuseOverwriting, writeCapture } from "../../capture/file.js";
import { capture } from "../../capture/run.js";
import { loadScenario, watchedPaths } from "../../capture/scenario.js";
import { summarize } from "../../capture/summary.js";
import { HawserError, messageOf } from "../../protocol/errors.js";
import { untilInterrupted } from "../interruption.js";
import { PRESETS_FLAG, PRESETS_HELP, presetsOf } from "../presets-flag.js";
import { printHelp, printJson } from "../print.js";

const HELP = `Usage: hawser capture SCENARIO -o FILE
       hawser capture -o FILE -- PROGRAM ARG…

Record what a program does in a terminal: its output, screens, processes and changes to files.
SCENARIO is a YAML or JSON file. The exit code is 0 once it is recorded, however the program ended.
After a failure or Ctrl-C, FILE holds what was seen until then, unless it is a baseline.

  -o, --output FILE  Where to save the capture
  --baseline         Save only the behaviour, to commit: the same file for each run. YAML, unless FILE ends in .json
  --watch PATH       Also record the changes to the files there
${PRESETS_HELP}
  --json             Print the result as JSON
  --config FILE      The settings file (HAWSER_CONFIG)
  --state-dir DIR    Where the default settings file is (HAWSER_HOME)
`;

export async function main(args: string[]): Promise<number> {
  const split = args.includes("--") ? args.indexOf("--") : args.length;
  const argv = args.slice(split + 1);
  const { values, positionals } = parseArgs({
    args: args.slice(0, split),
    allowPositionals: true,
    options: {
      output: { type: "string", short: "o" },
      baseline: { type: "boolean" },
      watch: { type: "string", multiple: true },
      ...PRESETS_FLAG,
      json: { type: "boolean" },
      config: { type: "string" },
      "state-dir": { type: "string" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return printHelp(HELP);
  const { output: path, config, "state-dir": stateDir } = values;
  if (!path || positionals.length !== (argv.length > 0 ? 0 : 1)) {
    throw new HawserError(
      "invalid_params",
      "Give -o FILE, and either one scenario file or a program after --. See hawser capture --help.",
    );
  }
  refuseOverwriting(path, positionals);
  checkWritable(path);

  const scenario = loadScenario(positionals[0] ?? { argv });
  scenario.normalize.presets = [...new Set([...scenario.normalize.presets, ...presetsOf(values)])];
  if (values.watch) scenario.watch = [...watchedPaths(scenario), ...values.watch];

  return untilInterrupted(async (signal) => {
    // A failed run never takes a baseline's place.
    const result = await capture(scenario, { signal, config, stateDir }).catch((error) =>
      values.baseline ? Promise.reject(error) : savePartial(path, error),
    );
    (values.baseline ? writeBaseline : writeCapture)(path, result);
    const { exit, durationMs, retention, cleanup } = result;
    if (values.json) printJson({ path, exit, durationMs, retention, cleanup });
    else process.stderr.write(`Saved ${path}: ${summarize(result)}\n`);
    return 0;
  }, values.json);
}

function savePartial(path: string, error: unknown): never {
  if (isCaptureError(error)) {
    writeCapture(path, error.details);
    error.message += `\nWhat was seen until then is saved in ${path}.`;
  }
  throw error;
}

/** Before the run, which may be long and may not be repeatable. */
function checkWritable(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    const exists = existsSync(path);
    if (exists && statSync(path).isDirectory()) throw new Error("it is a directory");
    accessSync(exists ? path : dirname(path), constants.W_OK);
  } catch (cause) {
    throw new HawserError("invalid_params", `Cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
