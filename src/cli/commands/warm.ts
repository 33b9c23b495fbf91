import { parseArgs } from "node:util";
import { bytesOf } from "../../client/items.js";
import type { Link } from "../../client/link.js";
import type { Location } from "../../client/locate.js";
import { HawserError } from "../../protocol/errors.js";
import type { Params } from "../../protocol/operations.js";
import { freshArgv, resolveHandler } from "../../warm/plan.js";
import { exitCodeOf, HAWSER_FAILED } from "../exit-code.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";
import { linkAt } from "../operation.js";
import { relayInput } from "../relay.js";
import { wrap } from "./run.js";

const HELP = `Usage: hawser warm [--verify] HANDLER -- ARG…

Runs a Node CLI in a worker that stays loaded, with the result that a fresh process would give.
HANDLER is prettier, eslint, tsc, or a module whose default export does what the CLI's main does.

  --verify   Run the command cold as well. Show any difference, and then exit with 125
`;

/** Forcing a handler that fits no command keeps the `warm` setting from serving it. */
const NO_HANDLER = "/";
const DIFF_TIMEOUT_MS = 2000;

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
  const argv = freshArgv(handler, rest, process.cwd(), process.env.PATH);
  const location = locationOf(values);
  return values.verify ? verify(argv, handler, location) : wrap({ argv, warm: handler }, location);
}

/** Runs a command warm and then cold, on the same input. It gives the warm result, and then any difference. */
async function verify(argv: string[], handler: string, location: Location): Promise<number> {
  const link = linkAt(location);
  const input: Buffer[] = [];
  const warm = await collect(link, { argv, warm: handler }, (jobId) => {
    process.stdin.pause().on("data", (chunk: Buffer) => input.push(chunk));
    return relayInput(link, jobId);
  });
  const cold = await collect(link, { argv, warm: NO_HANDLER }, async (jobId) => {
    for (const chunk of input) await link.call("feed", { jobId, base64: chunk.toString("base64") });
    await link.call("feed", { jobId, eof: true });
  });

  const differences = await Promise.all(
    (["stdout", "stderr"] as const)
      .filter((stream) => !warm[stream].equals(cold[stream]))
      .map((stream) => patch(stream, cold[stream], warm[stream])),
  );
  if (warm.exitCode !== cold.exitCode) differences.push(`exit code: ${cold.exitCode} cold, ${warm.exitCode} warm\n`);
  const verdict = differences.length > 0 ? `hawser: warm and cold differ.\n${differences.join("")}` : "";
  await new Promise((written) => process.stdout.write(warm.stdout, written));
  await new Promise((written) => process.stderr.write(Buffer.concat([warm.stderr, Buffer.from(verdict)]), written));
  return verdict ? HAWSER_FAILED : warm.exitCode;
}

async function collect(link: Link, params: Params<"run">, feed: (jobId: string) => Promise<void>) {
  const chunks: Record<"stdout" | "stderr", Buffer[]> = { stdout: [], stderr: [] };
  const result = await link.call("run", { ...params, streams: "separate" }, {}, (item) => {
    // A job that has ended takes no input, and its result tells the rest.
    if (item.kind === "started") feed(item.jobId).catch(() => {});
    const bytes = bytesOf(item);
    if (bytes && item.kind === "bytes") chunks[item.stream].push(bytes);
  });
  return { exitCode: exitCodeOf(result), stdout: Buffer.concat(chunks.stdout), stderr: Buffer.concat(chunks.stderr) };
}

async function patch(stream: string, cold: Buffer, warm: Buffer): Promise<string> {
  const { createTwoFilesPatch } = await import("diff");
  const names = [`${stream}, cold`, `${stream}, warm`] as const;
  const text = createTwoFilesPatch(...names, `${cold}`, `${warm}`, undefined, undefined, { timeout: DIFF_TIMEOUT_MS });
  return text ?? `${stream}: ${cold.length} bytes cold, ${warm.length} warm, with too little in common to compare\n`;
}
