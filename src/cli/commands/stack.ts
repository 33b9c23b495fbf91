import { parseArgs } from "node:util";
import { driveStack } from "../../client/stack.js";
import type { ServiceResult } from "../../protocol/results.js";
import { eventLines, hasEnded, portsLabel, renderResult, withFinalNewline } from "../../protocol/text.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";
import { linkAt } from "../operation.js";
import { paint, printHelp, printJson } from "../print.js";

const HELP = `Usage: hawser up [NAME…] [flags]
       hawser down [NAME…] [flags]

up starts the services of the project's hawser.yaml, or else its Procfile, each once those that it needs are
ready. It returns when all are ready, and leaves alone those that run already. down stops them, the last first.

  -f, --file FILE  Read this file
  --json           Print the result as JSON

The exit code is 1 if a service failed. hawser log --follow shows their output.
`;

const COLOURS = { ready: "green", stopped: "dim", skipped: "yellow", failed: "red" } as const;

export async function main(way: "up" | "down", args: string[]): Promise<number> {
  const flags = {
    file: { type: "string", short: "f" },
    json: { type: "boolean" },
    help: { type: "boolean", short: "h" },
  } as const;
  const { values, positionals } = parseArgs({ args, options: { ...LOCATION_FLAGS, ...flags }, allowPositionals: true });
  if (values.help) return printHelp(HELP);
  const onService = values.json ? undefined : (service: ServiceResult) => process.stdout.write(report(service));
  const result = await driveStack(way, linkAt(locationOf(values)), {
    names: positionals,
    file: values.file,
    onService,
  });
  if (values.json) printJson(result);
  else process.stderr.write(withFinalNewline(eventLines(result.events).join("\n")));
  return result.ok ? 0 : 1;
}

function report(service: ServiceResult): string {
  const { name, state, job, error } = service;
  const head = `${paint("bold", name)}: ${paint(COLOURS[state], state === "stopped" && !job ? "not running" : state)}`;
  if (state === "failed" && job) return `${head}\n${renderResult(job).replace(/^/gm, "  ")}\n`;
  return `${head}${error ? `. ${error}` : state === "ready" ? readiness(service) : ""}\n`;
}

function readiness({ job, port }: ServiceResult): string {
  if (!job || hasEnded(job)) return ", and has finished";
  const place = job.ports?.length ? ` on ${portsLabel(job.ports)}` : port ? `, with PORT=${port}` : "";
  return `${place}${job.repeated ? " (was running)" : ""}`;
}
