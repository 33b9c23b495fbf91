// npm run bench [-- SUITE…]. Each file in suites/ default-exports an async generator of rows.
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join, parse } from "node:path";
import { stopKeeper } from "../dist/client/keeper-control.js";
import type { Row } from "./measure.js";
import type { Report } from "./support/suite-process.js";

const SUITE_WITHIN_MS = 5 * 60_000;

const all = readdirSync(join(import.meta.dirname, "suites")).map((file) => parse(file).name);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = chosen.filter((name) => !all.includes(name));
if (unknown.length > 0) {
  console.error(`There is no suite ${unknown.join(", ")}. There are: ${all.join(", ")}.`);
  process.exit(2);
}

for (const directory of [".", "../test/programs"]) installIfMissing(join(import.meta.dirname, directory));

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => {
    process.exitCode = 128 + constants.signals[signal];
    interruption.abort();
  });
}

const remarks: string[] = [];
console.log("| Work | Hawser | Beside | Result | Target | |\n|---|---|---|---|---|---|");
for (const name of chosen) if (!interruption.signal.aborted) await runSuite(name);
if (remarks.length > 0) console.log(`\n${remarks.join("\n")}`);

function installIfMissing(directory: string): void {
  if (existsSync(join(directory, "node_modules"))) return;
  // The peers' install scripts report home and fetch a browser. Bun's only puts its program in place.
  const flags = ["--no-audit", "--no-fund", ...(directory === import.meta.dirname ? ["--ignore-scripts"] : [])];
  try {
    execFileSync("npm", ["ci", ...flags], { cwd: directory, stdio: ["ignore", 2, 2] });
  } catch {
    console.error(`The packages of ${directory} could not be installed. The suites that need them cannot run.`);
  }
}

/** Each suite has a process group and a directory of its own, so that neither its heap nor its failure reaches the next. */
async function runSuite(name: string): Promise<void> {
  const scratch = mkdtempSync(join(tmpdir(), "bench-"));
  const stateDir = join(scratch, "state");
  const suite = fork(join(import.meta.dirname, "support/suite-process.ts"), [name], {
    env: { ...process.env, TMPDIR: scratch, HAWSER_HOME: stateDir, HAWSER_CONFIG: undefined },
    stdio: ["ignore", 2, 2, "ipc"],
    detached: true,
    signal: interruption.signal,
    timeout: SUITE_WITHIN_MS,
  });
  suite.on("message", (report: Report) => {
    if ("missing" in report) remarks.push(`Skipped ${name}, which needs ${report.missing.join(", ")}.`);
    else printRow(report);
  });
  const [code] = await once(suite, "close").catch(() => []);
  if (code !== 0) {
    remarks.push(`The suite ${name} did not finish.`);
    process.exitCode ??= 1;
  }
  killGroup(suite.pid as number);
  await stopKeeper(stateDir, true);
  // Any other keeper that the suite left behind goes when its state directory does.
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // Nothing was left.
  }
}

function printRow({ work, hawser, peer, result, target = "", met }: Row): void {
  const verdict = target && (met ? "met" : "**missed**");
  const cells = [work, hawser, peer, result, target, verdict].map((cell) => cell.replace(/(?<!\\)\|/g, "\\|"));
  console.log(`| ${cells.join(" | ")} |`);
}
