// npm run soak [-- KILLS [SEED]]: the long run of the fault test.
import { randomInt } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { Trial } from "./trial.js";
import { verdictOn } from "./verdict.js";
import { KINDS } from "./workload.mjs";

const [kills = 1000, seed = randomInt(1e6)] = process.argv.slice(2).map(Number);
const root = realpathSync(mkdtempSync(join(tmpdir(), "hawser-soak-")));

const phases = {
  "callers killed at random": (trial) => trial.killAtRandom(Math.floor(kills * 0.4), { keepers: false }),
  "callers and keepers killed at random": (trial) => trial.killAtRandom(Math.ceil(kills * 0.6), { keepers: true }),
  "keepers killed at each step": async (trial) => {
    for (const kind of KINDS) await trial.killAtEachStep(kind);
  },
};

console.log(`Seed ${seed}, in ${root}, which stays if there is a fault.`);
for (const [name, inflict] of Object.entries(phases)) {
  const trial = new Trial(join(root, name.replaceAll(" ", "-")), seed);
  try {
    await inflict(trial);
    const verdict = await verdictOn(trial);
    console.log(name, verdict);
    if (verdict.faults.length > 0) process.exitCode = 1;
  } finally {
    await stopKeeper(trial.stateDir, true);
  }
}
if (!process.exitCode) rmSync(root, { recursive: true });
