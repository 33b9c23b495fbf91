import { appendFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { audit } from "../../audit/audit.js";
import { classifySpawns } from "../../audit/classify.js";
import { type Plan, readPlan } from "../../audit/plan.js";
import type { AuditResult } from "../../audit/records.js";
import { renderReport } from "../../audit/report.js";
import { updateBlockers } from "../../audit/update.js";
import { HawserError } from "../../protocol/errors.js";
import { untilInterrupted } from "../interruption.js";
import { printHelp } from "../print.js";

const HELP = `Usage: hawser audit [flags] -- PROGRAM ARG…
       hawser audit [flags] PLAN

Proves that a program launches none of the watched programs, or shows the line that does.
Exits with 0 if the audit passes, and with 1 if it fails.

  --watch NAMES     Programs to watch, with commas between them. Default: Node and its package managers
  --expect FILE     Known launches to accept
  --update          Draft an entry there for each unexpected launch, and drop the stale ones
  --pass-through    Run the real program after recording it, instead of exiting with 127
  --mask            Also catch launches by path (Linux, with bubblewrap)
  -o, --output DIR  Write report.md and report.json
  --json            Print the result instead of the report
  --config FILE     The settings file (HAWSER_CONFIG)
  --state-dir DIR   Where the default settings file is (HAWSER_HOME)
`;

const OPTIONS = {
  watch: { type: "string", multiple: true },
  expect: { type: "string" },
  update: { type: "boolean" },
  "pass-through": { type: "boolean" },
  mask: { type: "boolean" },
  output: { type: "string", short: "o" },
  json: { type: "boolean" },
  config: { type: "string" },
  "state-dir": { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

export async function main(args: string[]): Promise<number> {
  const split = args.includes("--") ? args.indexOf("--") : args.length;
  const command = args.slice(split + 1);
  const { values, positionals } = parseArgs({ args: args.slice(0, split), options: OPTIONS, allowPositionals: true });
  if (values.help) return printHelp(HELP);
  if (positionals.length + Math.min(command.length, 1) !== 1) {
    throw new HawserError("invalid_params", "Give one plan file, or a program after --. See hawser audit --help.");
  }

  const [planFile] = positionals;
  const plan: Plan = planFile === undefined ? { steps: [{ name: "main", command }] } : readPlan(planFile);
  const blockers = values.expect ?? plan.blockers;
  const blockersFile = typeof blockers === "string" ? blockers : planFile;
  if (values.update && !blockersFile) throw new HawserError("invalid_params", "--update needs --expect FILE.");
  if (values.output) mkdirSync(values.output, { recursive: true });

  return untilInterrupted(async (signal) => {
    let result = await audit({
      steps: plan.steps,
      watch: values.watch?.flatMap((names) => names.split(",")).map((name) => name.trim()) ?? plan.watch,
      blockers: values.update && blockersFile && !existsSync(blockersFile) ? [] : blockers,
      mask: values.mask ?? plan.mask,
      passThrough: values["pass-through"] ?? plan.passThrough,
      onOutput: values.json ? undefined : (chunk) => process.stderr.write(chunk),
      config: values.config,
      stateDir: values["state-dir"],
      signal,
    });
    if (blockersFile) result.blockersFile = blockersFile;
    if (blockersFile && values.update) result = update(blockersFile, result);
    publish(result, values);
    return result.ok ? 0 : 1;
  }, values.json);
}

function update(file: string, result: AuditResult): AuditResult {
  const blockers = updateBlockers(file, result, process.cwd());
  const dropped = result.staleBlockers.length;
  const note = `Updated ${file}: ${blockers.length - result.blockers.length + dropped} drafted, ${dropped} dropped.`;
  return classifySpawns({ ...result, blockers, notes: [note, ...(result.notes ?? [])] });
}

function publish(result: AuditResult, { output, json }: { output?: string; json?: boolean }): void {
  // The audit has already redacted what it recorded, as the settings ask.
  const markdown = renderReport(result, (text) => text);
  const asJson = () => `${JSON.stringify(result, null, 2)}\n`;
  if (output) {
    writeFileSync(join(output, "report.md"), markdown);
    writeFileSync(join(output, "report.json"), asJson());
  }
  if (process.env.GITHUB_STEP_SUMMARY) appendFileSync(process.env.GITHUB_STEP_SUMMARY, `\n${markdown}`);
  process.stdout.write(json ? asJson() : markdown);
}
