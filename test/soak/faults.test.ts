import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { Trial } from "./trial.js";
import { verdictOn } from "./verdict.js";

const test = testWith("setsid");

function newTrial() {
  const trial = new Trial(scratch(), 1);
  onTestFinished(() => stopKeeper(trial.stateDir, true));
  return trial;
}

test("killing callers at random loses no job, output or event, and runs no key twice", async () => {
  const trial = newTrial();
  await trial.killAtRandom(12, { keepers: false });
  expect(await verdictOn(trial)).toMatchObject({ faults: [], kills: { callers: 12 } });

  // The verdict does notice a second run.
  const { key } = trial.answers.find(({ status }) => status === "completed");
  appendFileSync(join(trial.dir, key), "ran\n");
  expect((await verdictOn(trial)).faults).toEqual([expect.stringContaining("ran 2 times")]);
});

test("killing callers and keepers at random changes no outcome, and runs no key twice", async () => {
  const trial = newTrial();
  await trial.killAtRandom(12, { keepers: true });
  expect((await verdictOn(trial)).faults).toEqual([]);
  expect(trial.kills.keepers).toBeGreaterThan(0);
});

test("a keeper may die at any step between the intent and the outcome", async () => {
  const trial = newTrial();
  await trial.killAtEachStep("background");
  const { faults, statuses } = await verdictOn(trial);
  expect(faults).toEqual([]);
  expect(Object.keys(statuses).sort()).toEqual(["completed", "unknown"]);
});
