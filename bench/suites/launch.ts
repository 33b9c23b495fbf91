import assert from "node:assert/strict";
import { shellArgv } from "../../dist/process/shell.js";
import { compare, medians, type Row, race } from "../measure.js";
import { MB } from "../support/inputs.js";
import { outputOf } from "../support/programs.js";
import { echo, World } from "../support/world.js";

export const needs = ["execa"];

const SPAWN = "`child_process.spawn`";

export default async function* (): AsyncIterable<Row> {
  const { execa } = await import("execa");
  await using world = new World();
  await using portableWorld = new World("portable");
  const library = echo(await world.connect());
  const [shell = "", ...args] = shellArgv("echo hi");
  const spawn = async (): Promise<void> => assert.equal(await outputOf([shell, ...args]), "hi\n");

  const times = await medians({ library, spawn }, 500);
  yield compare("`echo hi`, library", times.library, [SPAWN, times.spawn], 1);
  yield race({
    work: "`echo hi`, library",
    hawser: library,
    peer: async () => assert.equal((await execa(shell, args, { stdin: "ignore" })).stdout, "hi"),
    peerName: "execa",
    rounds: 150,
  });
  const portable = echo(await portableWorld.connect());
  yield race({ work: "`echo hi`, portable back end", hawser: portable, peer: spawn, peerName: SPAWN, rounds: 150 });

  const ballast = Buffer.alloc(750 * MB - process.memoryUsage.rss(), 1);
  const work = "`echo hi` from a 750 MB host";
  yield race({ work, hawser: library, peer: spawn, peerName: SPAWN, atMost: 0.33, rounds: 100 });
  assert(process.memoryUsage.rss() > ballast.length);
}
