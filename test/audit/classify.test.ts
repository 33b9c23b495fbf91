import { expect, test } from "vitest";
import { classifySpawns } from "../../src/audit/index.js";
import { attempt, blocker, step } from "./support.js";

const steps = [step("install"), step("build"), step("test")];

test("a blocker matches in its own step or a later one, where all its strings are found", () => {
  const matched = [attempt(), attempt({ step: "test" })];
  const others = [attempt({ step: "install" }), attempt({ argv: ["node"] }), attempt({ stack: [] })];
  const result = classifySpawns({ attempts: [...matched, ...others], steps, blockers: [blocker()] });
  expect(result.blockers).toMatchObject([{ status: "reproduced", reproducedBy: ["spawn"], matchedAttempts: matched }]);
  expect(result).toMatchObject({ ok: false, unexpectedAttempts: others });
});

test.each([
  [["spawn", "failure"], [], ["failure"], 0],
  [["spawn", "failure"], [attempt()], ["spawn", "failure"], 0],
  ["failure", [attempt()], ["failure"], 1],
  ["spawn", [], [], 0],
])("evidence %j with attempts %j is reproduced by %j", (evidence, attempts, reproducedBy, unexpected) => {
  const blockers = [blocker({ evidence, failure: "needs Node" })];
  const result = classifySpawns({ attempts, steps: [step("build", { stderr: "it needs Node." })], blockers });
  expect(result.blockers[0].reproducedBy).toEqual(reproducedBy);
  expect(result.unexpectedAttempts).toHaveLength(unexpected);
});

test("a blocker is stale if its step ran, and not exercised if it did not", () => {
  const result = classifySpawns({
    attempts: [],
    steps: [step("install", { stdout: "gone" }), step("build"), step("test", { status: "skipped" })],
    blockers: [blocker({ evidence: "failure", failure: "gone" }), blocker({ step: "test" }), blocker({ step: null })],
  });
  expect(result.blockers.map(({ status }) => status)).toEqual(["stale", "not-exercised", "not-exercised"]);
  expect(result).toMatchObject({ ok: false, staleBlockers: [result.blockers[0]] });
});

test.each(["failed", "timeout"])("a step that is %s fails the audit although its blocker was reproduced", (status) => {
  const failed = [step("build", { status })];
  const result = classifySpawns({ attempts: [attempt()], steps: failed, blockers: [blocker()] });
  expect(result).toMatchObject({ ok: false, failedSteps: failed, unexpectedAttempts: [], staleBlockers: [] });
});

test("a result is valid input again, also after a trip through JSON", () => {
  const result = classifySpawns({ attempts: [attempt()], steps, blockers: [blocker()], bunVersion: "1.2.3" });
  expect(result).toMatchObject({ ok: true, bunVersion: "1.2.3" });
  expect(classifySpawns(JSON.parse(JSON.stringify(result)))).toEqual(result);
  expect(classifySpawns({ ...result, attempts: [] }).blockers).toMatchObject([{ status: "stale", reproducedBy: [] }]);
});
