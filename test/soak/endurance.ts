// tsx test/soak/endurance.ts [JOBS]: mixed jobs from 20 callers. The keeper's memory, descriptors and disk use must level off.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { keeperStatus, stopKeeper } from "../../src/client/keeper-control.js";
import { connect } from "../../src/index.js";
import { MIB } from "../../src/protocol/limits.js";
import { draw } from "./workload.mjs";

const JOBS = Number(process.argv[2] ?? 100_000);
const CALLERS = 20;
const JOBS_PER_CONNECTION = 250;
const SAMPLES = 20;
/** Far below the default, so that the run spends most of its time at the limit. */
const RETAINED_BYTES = 32 * MIB;
const TOLERATED_GROWTH = 1.15;

/** Each with its share of the load, in percent. */
const MIX = [
  [50, async (hawser, n) => assert.equal((await hawser.exec({ command: `echo ${n}` })).output, `${n}\n`)],
  [15, async (hawser, n) => assert.equal((await hawser.exec({ command: "exit 3", key: `key-${n}` })).exitCode, 3)],
  [10, async (hawser, n) => assert.equal((await (await background(hawser, `echo ${n}`)).poll()).output, `${n}\n`)],
  [5, (hawser, n) => hawser.exec({ command: "echo uncollected", background: true }, { conversationId: `c${n}` })],
  [5, async (hawser) => assert.equal((await hawser.exec({ argv: ["cat"], stdin: "in\n" })).output, "in\n")],
  [4, async (hawser) => assert.equal((await hawser.exec({ command: "echo tty", pty: true })).output, "tty\n")],
  [4, async (hawser) => assert.equal((await (await background(hawser, "sleep 600")).kill()).status, "failed")],
  [2, async (hawser) => assert.equal((await hawser.exec({ command: "seq 5000" })).totalLines, 5000)],
  [2, async (hawser, n) => assert.equal((await hawser.exec({ command: `export N=${n}`, shell: "main" })).exitCode, 0)],
  [2, async (hawser) => (await background(hawser, "cat")).remove()],
  [1, async (hawser) => hawser.job((await hawser.exec({ command: "sleep 600 &" })).jobId).kill()],
].flatMap(([share, job]) => Array(share).fill(job));

const root = mkdtempSync(join(tmpdir(), "hawser-endurance-"));
const stateDir = join(root, "state");
const samples = [];
const startedAt = Date.now();
let started = 0;

async function background(hawser, command) {
  return hawser.job((await hawser.exec({ command, background: true })).jobId);
}

async function caller(_, index) {
  while (started < JOBS) {
    const hawser = await connect({ stateDir, root, scope: `caller-${index}` });
    for (let count = 0; count < JOBS_PER_CONNECTION && started < JOBS; count++) {
      const n = ++started;
      await MIX[draw(MIX.length, n)](hawser, n);
      if (n % Math.ceil(JOBS / SAMPLES) === 0) await sample(n);
    }
    await hawser.close();
  }
}

async function sample(jobs) {
  const { pid, residentBytes } = await keeperStatus(stateDir);
  const files = readdirSync(stateDir, { recursive: true });
  const blocks = files.reduce(
    (sum, file) => sum + (statSync(join(stateDir, file), { throwIfNoEntry: false })?.blocks ?? 0),
    0,
  );
  samples.push({
    jobs,
    pid,
    seconds: Math.round((Date.now() - startedAt) / 1000),
    memoryMib: Math.round(residentBytes / MIB),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    diskMib: Math.round((blocks * 512) / MIB),
  });
  console.log(JSON.stringify(samples.at(-1)));
}

mkdirSync(stateDir);
writeFileSync(join(stateDir, "config.json"), JSON.stringify({ retention: { totalBytes: RETAINED_BYTES } }));
try {
  await Promise.all(Array.from({ length: CALLERS }, caller));
  assert.equal(new Set(samples.map(({ pid }) => pid)).size, 1, "the keeper was replaced");
  for (const measure of ["memoryMib", "descriptors", "diskMib"]) {
    const peak = (from, to) => Math.max(...samples.slice(SAMPLES * from, SAMPLES * to).map((it) => it[measure]));
    const [early, late] = [peak(0.25, 0.5), peak(0.75, 1)];
    console.log(`${measure}: at most ${early} in the second quarter, and ${late} in the last`);
    // Each caller's job in flight holds a few descriptors, and a sample catches any number of those.
    if (late > early * TOLERATED_GROWTH + (measure === "descriptors" ? CALLERS : 0)) process.exitCode = 1;
  }
} finally {
  await stopKeeper(stateDir, true);
  rmSync(root, { recursive: true });
}
