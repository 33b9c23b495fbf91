import { parseArgs } from "node:util";
import { refuseOverwriting, replaceFile } from "../../capture/file.js";
import { renderAsciicast, renderReport } from "../../capture/report/report.js";
import { HawserError } from "../../protocol/errors.js";
import { PRESETS_FLAG, PRESETS_HELP, presetsOf } from "../presets-flag.js";
import { printHelp, printJson } from "../print.js";

const HELP = `Usage: hawser report A [B] -o FILE.html
       hawser report A -o FILE.cast

Make a capture into one HTML page that works offline, or into an asciicast v3 recording.
With two captures, the page shows their differences side by side.

  -o, --output FILE  Where to save it. The ending chooses the format
${PRESETS_HELP}
  --json             Print the result as JSON
`;

export async function main(args: string[]): Promise<number> {
  const options = {
    output: { type: "string", short: "o" },
    ...PRESETS_FLAG,
    json: { type: "boolean" },
    help: { type: "boolean", short: "h" },
  } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (values.help) return printHelp(HELP);
  const { output: path = "" } = values;
  const [a, b, ...extra] = positionals;
  const isCast = /\.cast$/i.test(path);
  if (!a || extra.length > 0)
    throw new HawserError("invalid_params", "Give one or two captures. See hawser report --help.");
  if (!isCast && !/\.html?$/i.test(path)) throw new HawserError("invalid_params", "Give -o FILE.html or -o FILE.cast.");
  if (isCast && b)
    throw new HawserError("invalid_params", "A .cast file holds one capture. To show two, give -o FILE.html.");
  refuseOverwriting(path, positionals);

  replaceFile(path, isCast ? renderAsciicast(a) : renderReport(a, b, { presets: presetsOf(values) }));
  if (values.json) printJson({ path });
  else process.stderr.write(`Saved ${path}\n`);
  return 0;
}
