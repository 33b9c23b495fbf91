import { existsSync, readdirSync, statfsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { keeperStatus } from "../../client/keeper-control.js";
import type { Link } from "../../client/link.js";
import { locate } from "../../client/locate.js";
import { messageOf } from "../../protocol/errors.js";
import { formatBytes, MIB } from "../../protocol/limits.js";
import type { Params } from "../../protocol/operations.js";
import { packageVersion } from "../../protocol/package.js";
import type { NoKeeper } from "../../protocol/session.js";
import { traceFileIn } from "../../protocol/state-dir.js";
import { renderResult } from "../../protocol/text.js";
import { checkHosts } from "../../setup/check.js";
import { LOCATION_FLAGS, locationOf } from "../flags.js";
import { linkAt } from "../operation.js";
import { printHelp, printJson, printTable } from "../print.js";

const HELP = `Usage: hawser doctor [--json]

Checks the state directory, the settings and the keeper, runs a real job on a pipe and on a terminal,
reaches each other computer, runs a command through each agent host's shell, and says what the back end
in use cannot do. Exits with 1 if a check fails.
`;

const LOW_DISK_BYTES = 100 * MIB;

interface Finding {
  check: string;
  status: "ok" | "note" | "failed";
  detail: string;
}

type Found = Omit<Finding, "check">[];

export async function main(args: string[]): Promise<number> {
  const options = { ...LOCATION_FLAGS, json: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
  const { values } = parseArgs({ args, options });
  if (values.help) return printHelp(HELP);

  const { stateDir } = locate(locationOf(values));
  const link = linkAt({ ...locationOf(values), scope: "hawser doctor" });
  // A keeper that does not answer is waited for once, and not by each check.
  const opened = link.open();
  opened.catch(() => {});
  const withLink = (check: () => Promise<Found>) => (): Promise<Found> => opened.then(check, () => []);
  const checks: Record<string, () => Found | Promise<Found>> = {
    version: () => [ok(`Hawser ${packageVersion()} on Node ${process.versions.node}, ${process.platform}`)],
    keeper: () => opened.then(() => checkKeeper(link, stateDir)),
    state: () => checkState(stateDir),
    pipes: withLink(() => checkJob(link, { command: "echo ready" })),
    terminals: withLink(() => checkJob(link, { command: "test -t 0 && echo ready", pty: true })),
    computers: withLink(() => checkComputers(link)),
    hosts: async () => checkHosts({ home: homedir(), env: process.env }, (await link.open()).redact !== false),
  };

  const findings: Finding[] = [];
  for (const [check, look] of Object.entries(checks)) {
    const found = await Promise.resolve()
      .then(look)
      .catch((error): Found => [{ status: "failed", detail: messageOf(error) }]);
    findings.push(...found.map((finding) => ({ check, ...finding })));
  }

  const healthy = findings.every(({ status }) => status !== "failed");
  const colours = { ok: "green", note: "yellow", failed: "red" } as const;
  if (values.json) printJson({ ok: healthy, findings });
  else {
    const rows = findings.map(({ status, check, detail }) => [status, check, detail]);
    printTable(rows, (row, column) => (column === 0 ? colours[findings[row]?.status ?? "ok"] : undefined));
  }
  return healthy ? 0 : 1;
}

function ok(detail: string): Found[number] {
  return { status: "ok", detail };
}

function note(detail: string): Found[number] {
  return { status: "note", detail };
}

function directMode({ cause, remedy }: NoKeeper): Found[number] {
  return note(
    `Commands run in direct mode, with no background jobs, named shells or keys, because ${cause}. ${remedy}`,
  );
}

async function checkKeeper(link: Link, stateDir: string): Promise<Found> {
  if (link.noKeeper) return [directMode(link.noKeeper)];
  const status = await keeperStatus(stateDir);
  if (!status) throw new Error("It left as soon as it had started.");
  const { pid, version, backend, runningJobs, limitations } = status;
  return [ok(`pid ${pid}, version ${version}, ${backend} back end, ${runningJobs} running`), ...limitations.map(note)];
}

async function checkComputers(link: Link): Promise<Found> {
  const { computers = {} } = await link.open();
  const check = (computer: string): Promise<Found[number]> =>
    link.call("reach", { computer }).then(
      ({ found }) => ok(`${computer}: ${found}`),
      (error) => ({ status: "failed", detail: messageOf(error) }),
    );
  return Promise.all(Object.keys(computers).map(check));
}

function checkState(stateDir: string): Found {
  if (!existsSync(stateDir)) return [note(`${stateDir} does not exist, and cannot be made`)];
  const { bavail, bsize } = statfsSync(stateDir);
  const free = bavail * bsize;
  const damaged = readdirSync(stateDir).filter((name) => /\.damaged-\d+$/.test(name));
  const fault = join(stateDir, "last-fault.log");
  return [
    (free < LOW_DISK_BYTES ? note : ok)(`${stateDir}, ${formatBytes(free)} free`),
    ...damaged.map((name) => note(`A damaged store was set aside as ${join(stateDir, name)}`)),
    ...(existsSync(fault) ? [note(`A keeper met a fault of its own. Please report ${fault}`)] : []),
    ok(`For a bug report, ${traceFileIn(stateDir)} lists the latest steps of jobs, without their commands`),
  ];
}

async function checkJob(link: Link, params: Params<"exec">): Promise<Found> {
  const { policy } = await link.open();
  const reachable = !link.noKeeper;
  if (policy?.security && policy.security !== "full") return [note("Not tried, because a policy limits what may run")];
  const result = await link.call("exec", { ...params, workdir: "/", timeoutSec: 10 });
  const { noKeeper } = link;
  await link.call("remove", { jobId: result.jobId });
  if (result.output !== "ready\n") throw new Error(renderResult(result));
  const ran = ok(`a job ran in ${result.durationMs} ms${result.direct ? ", in direct mode" : ""}`);
  // A keeper that answers may still be unable to run this caller's jobs.
  return noKeeper && reachable && !params.pty ? [ran, directMode(noKeeper)] : [ran];
}
