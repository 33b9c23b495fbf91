import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { attributeSpawns } from "../../dist/audit/index.js";
import { Stage } from "../../dist/audit/stage.js";
import { type Row, race } from "../measure.js";
import { ENV } from "../support/programs.js";

const BUN = join(import.meta.dirname, "../../test/programs/node_modules/.bin/bun");

/** For each line of input, launches that command and prints its exit code and the time that it took. */
const LAUNCHER = `
const { spawnSync } = require("node:child_process");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const [program, ...args] = JSON.parse(line);
  const start = performance.now();
  const { status } = spawnSync(program, args, { stdio: "ignore" });
  console.log(JSON.stringify([status, performance.now() - start]));
});`;

function launcher([program = "", ...args]: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout });
  return {
    time: (argv: string[], exitCode: number) => async () => {
      child.stdin.write(`${JSON.stringify(argv)}\n`);
      const [status, ms] = JSON.parse((await once(lines, "line"))[0]);
      assert.equal(status, exitCode);
      return ms;
    },
    end: () => child.stdin.end(),
  };
}

async function* launches(name: string, runtime: string): AsyncIterable<Row> {
  const env = ENV as Record<string, string>;
  const stage = new Stage({ watch: ["npm"], mask: false, passThrough: false, path: env.PATH ?? "", cwd: "/" });
  const command = [runtime, "-e", LAUNCHER];
  const [audited, plain] = [launcher(command, stage.environment(env)), launcher(command, env)];
  const shell = ["sh", "-c", ":"];
  const beside = { peer: plain.time(shell, 0), peerName: "`sh -c :` with no audit", rounds: 500 };
  try {
    yield race({
      work: `Audit: a watched launch from ${name}`,
      hawser: audited.time(["npm"], 127),
      atMost: 3,
      ...beside,
    });
    assert.equal(stage.ledger.sentinelRecords().length, 600);
    assert.equal(stage.ledger.traceRecords().length, 600);
    yield race({ work: `Audit: another launch from ${name}`, hawser: audited.time(shell, 0), ...beside });
    const start = [runtime, "-e", "0"];
    yield race({
      work: `Audit: starting ${name} with the preload`,
      hawser: audited.time(start, 0),
      peer: plain.time(start, 0),
      peerName: "with no audit",
      rounds: 120,
    });
  } finally {
    audited.end();
    plain.end();
    stage.remove();
  }
}

/** Half of the records are sentinels and half are traces, of direct launches and of shells in turn. */
function attribution(records: number) {
  const pids = Array.from({ length: records / 2 }, (_, at) => 100 + 2 * at);
  const input = {
    steps: [{ name: "build", status: "passed" as const, startMs: 0, endMs: 1, sentinelStart: 0, sentinelEnd: 0 }],
    sentinelRecords: pids.map((pid) => ({
      ...{ name: "node", exe: "/sentinels/node", pid, ppid: pid - 1, cwd: "/", argv: [`${pid}.js`] },
      ancestors: [pid - 1, 2].map((ancestor) => ({ pid: ancestor, cmdline: "sh\0" })),
    })),
    traceRecords: pids.map((pid, at) => ({
      ...{ ts: 0, pid: 2, ppid: 1, cwd: "/", stack: ["at /app.js:1:1"] },
      ...(at % 2 ? { cmd: ["node", `${pid}.js`], childPid: pid } : { cmd: ["sh", "-c", "node $X"], childPid: pid - 1 }),
    })),
  };
  return () => assert.equal(attributeSpawns(input).filter(({ stack }) => stack.length > 0).length, pids.length);
}

export default async function* (): AsyncIterable<Row> {
  yield* launches("Node", process.execPath);
  if (existsSync(BUN)) yield* launches("Bun", BUN);
  yield race({
    work: "Audit: attribution of 100,000 records",
    hawser: attribution(100_000),
    peer: attribution(10_000),
    peerName: "10,000 records",
    atMost: 12,
    rounds: 15,
  });
}
