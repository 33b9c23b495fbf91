import { parseArgs } from "node:util";
import { compare } from "../../capture/compare/compare.js";
import { HawserError } from "../../protocol/errors.js";
import { PRESETS_FLAG, PRESETS_HELP, presetsOf } from "../presets-flag.js";
import { paint, printHelp, printJson } from "../print.js";

const HELP = `Usage: hawser compare A B

Tell whether two captures show the same behaviour, and where they first differ. Either may be a baseline.
The exit code is 0 for unchanged, 1 for changed and 2 for unknown.

${PRESETS_HELP}
  --json             Print the result as JSON
`;

const EXIT_CODES = { unchanged: 0, changed: 1, unknown: 2 };
const COLOURS = new Map<string | undefined, "red" | "green" | "cyan">([
  ["-", "red"],
  ["+", "green"],
  ["@", "cyan"],
]);

export async function main(args: string[]): Promise<number> {
  const options = { ...PRESETS_FLAG, json: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (values.help) return printHelp(HELP);
  const [a, b, ...extra] = positionals;
  if (!a || !b || extra.length > 0) throw new HawserError("invalid_params", "Give two captures: hawser compare A B.");

  const comparison = compare(a, b, { presets: presetsOf(values) });
  if (values.json) printJson(comparison);
  else process.stdout.write(`${comparison.diff.split("\n").map(painted).join("\n")}\n`);
  return EXIT_CODES[comparison.verdict];
}

function painted(line: string): string {
  const colour = COLOURS.get(line[0]);
  return colour ? paint(colour, line) : line;
}
