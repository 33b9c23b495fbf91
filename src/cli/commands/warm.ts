import { parseArgs } from "node:util";
import { HawserError } from "../../protocol/errors.js";
import { freshArgv, resolveHandler } from "../../warm/plan.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";
import { wrap } from "./run.js";

const HELP = `Usage: hawser warm [--verify] HANDLER -- ARG…

Runs a Node CLI in a worker that stays loaded, with the result that a fresh process would give.
HANDLER is prettier, eslint, tsc, or a module whose default export does what the CLI's main does.

  --verify   Run the command cold as well. Show any difference, and then exit with 125
`;

export async function main(args: string[]): Promise<number> {
  const options = { ...LOCATION_FLAGS, verify: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [name, ...rest] = positionals;
  if (values.help) {
    process.stdout.write(HELP);
    return 0;
  }
  if (!name) throw new HawserError("invalid_params", "Name a handler, as in: hawser warm eslint -- src");

  const handler = resolveHandler(name, process.cwd());
  const argv = freshArgv(handler, rest);
  if (!values.verify) return wrap({ argv, warm: handler }, locationOf(values));
  const { verify } = await import("../warm-verify.js");
  return verify(argv, handler, locationOf(values));
}
