import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { Hawser } from "../../dist/index.js";
import { compare, medians, type Row, race, within } from "../measure.js";
import { outputOf } from "../support/programs.js";
import { echo, World } from "../support/world.js";

export const needs = ["Linux"];

const IDLE_MS = 5000;
const ROUNDS = 300;

/** Clones the one record in a store. It runs in a process of its own, because a store stays locked until its opener ends. */
const FILL_STORE = `
import { jobIdFor } from "${new URL("../../dist/jobs/job-id.js", import.meta.url)}";
import { Store } from "${new URL("../../dist/store/store.js", import.meta.url)}";
const { db, jobs } = new Store(process.argv[1]);
const [record] = jobs.latestEnded(undefined, 1);
db.transaction(() => {
  for (let count = 1; count < 100_000; count++) jobs.save({ ...record, jobId: jobIdFor(record) });
});
db.checkpoint();`;

async function* beside(crowd: string, world: World, alone: Hawser): AsyncIterable<Row> {
  const sides = { same: echo(await world.connect()), other: echo(await world.connect("other")), none: echo(alone) };
  const { same, other, none } = await medians(sides, ROUNDS);
  yield compare(`\`echo hi\` beside ${crowd} in the caller's scope`, same, ["with none", none], 1.5);
  yield compare(`\`echo hi\` beside ${crowd} in another scope`, other, ["with none", none], 1.5);
}

async function* listing(
  crowd: string,
  crowded: Hawser,
  alone: Hawser,
  few = "a few hundred records",
  atMost?: number,
): AsyncIterable<Row> {
  const list = (hawser: Hawser) => async (): Promise<void> => assert((await hawser.list()).jobs.length > 0);
  const peer = { peer: list(alone), peerName: `with ${few}`, atMost };
  yield race({ work: `\`list\` with ${crowd}`, hawser: list(crowded), ...peer, rounds: ROUNDS / 3 });
}

function cpuMs(pid: number): number {
  const onCpuNs = (thread: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + onCpuNs(thread), 0) / 1e6;
}

async function* idleJobs(): AsyncIterable<Row> {
  await using world = new World();
  await using emptyWorld = new World();
  const hawser = await world.connect();
  for (let count = 0; count < 1000; count++) await hawser.exec({ argv: ["sleep", "600"], background: true });
  const alone = await emptyWorld.connect();
  yield* beside("1,000 idle jobs", world, alone);
  const few = await emptyWorld.connect("few");
  for (let count = 0; count < 5; count++) await few.exec({ argv: ["sleep", "600"], background: true });
  yield* listing("1,000 idle jobs in the caller's scope", hawser, few, "five", 10);
  yield* listing("1,000 idle jobs in another scope", await world.connect("other"), alone);

  const pid = await world.keeperPid();
  const before = cpuMs(pid);
  assert(before > 0, "This kernel does not count CPU time for each thread.");
  await delay(IDLE_MS);
  const percent = (100 * (cpuMs(pid) - before)) / IDLE_MS;
  assert.equal((await hawser.list()).jobs.filter(({ status }) => status === "running").length, 1000);
  yield within("Keeper's CPU with 1,000 idle jobs", percent, 1, "%");
}

async function* records(): AsyncIterable<Row> {
  await using world = new World();
  await using emptyWorld = new World();
  await world.cli(["exec", "true"]);
  await world.stopKeeper();
  await outputOf([process.execPath, "--input-type=module", "-e", FILL_STORE, `${world.stateDir}/jobs.db`]);
  const alone = await emptyWorld.connect();
  yield* beside("100,000 records", world, alone);
  yield* listing("100,000 records in the caller's scope", await world.connect(), alone);
}

export default async function* (): AsyncIterable<Row> {
  yield* idleJobs();
  yield* records();
}
