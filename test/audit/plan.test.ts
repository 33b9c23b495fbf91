import { join } from "node:path";
import { expect, test } from "vitest";
import { readBlockers, readPlan } from "../../src/audit/plan.js";
import { scratch } from "../support/scratch.js";

const file = (content) => join(scratch({ file: content }), "file");
const ENTRY = "- id: a\n  step: build\n  evidence: spawn\n  match: { argv: [node] }\n";
const blockers = (content) => readBlockers(file(content), [{ name: "build", command: ":" }]);

test.each([
  [ENTRY + ENTRY, 'file:5:3: [1].id: duplicate id "a"'],
  [ENTRY.replace("build", "biuld"), 'file:2:3: [0].step: unknown step "biuld" (the steps are build)'],
  [ENTRY.replace("[node]", "[]"), "file:4:3: [0].match: would accept every launch"],
  [ENTRY.replace("[node]", '[""]'), "file:4:19: [0].match.argv[0]: must not be blank"],
  [ENTRY.replace("spawn", "failure"), "[0].failure: required with failure evidence"],
  [ENTRY.replace("spawn", "spawns"), '[0].evidence: expected "spawn" or "failure" or array'],
  [ENTRY.replace("build", "null"), "[0].notExercisedReason: required where step is null"],
  [ENTRY.replace("match", "matches"), "file:4:3: [0].matches: unknown key"],
])("refuses the blocker file %j", (content, message) => {
  expect(() => blockers(content)).toThrow(message);
});

test("a blocker file is a list, has one under a key, or is empty", () => {
  expect(blockers(`blockers:\n${ENTRY}`)).toEqual(blockers(ENTRY));
  expect(blockers(ENTRY)).toEqual([{ id: "a", step: "build", evidence: "spawn", match: { argv: ["node"] } }]);
  expect(blockers("# none yet\n")).toEqual([]);
});

test.each([
  ["steps:\n- {name: a, command: x}\n- {name: a, command: y}", 'file:3:4: steps[1].name: duplicate name "a"'],
  ["steps:\n- {name: a}", "file:2:3: steps[0].command: required, but missing"],
  ["steps:\n- {name: a, command: x, untilPort: 80}", "steps[0].untilPort: needs background: true"],
  ["steps:\n- {name: a, command: x, background: true, untilOutput: (}", "file:2:43: steps[0].untilOutput: "],
  ["steps:\n- {name: a, command: [nvm, use, 20.10]}", "file:2:33: 20.10 would be read as 20.1. Put it in quotes."],
  ["watch: [node npm]\nsteps: [{name: a, command: x}]", "file:1:9: watch[0]: expected the name or path of one program"],
  [`steps: [{name: a, command: x}]\nblockers:\n${ENTRY}`, 'file:4:3: blockers[0].step: unknown step "build"'],
])("refuses the plan %j", (content, message) => {
  expect(() => readPlan(file(content))).toThrow(message);
});

test("numbers need no quotes where text is meant", () => {
  const plan = `steps: [{ name: 1, command: [sleep, 5], env: { PORT: 3000, CI: true } }]
blockers: [{ id: 7, step: 1, evidence: spawn, match: { argv: [20] } }]`;
  expect(readPlan(file(plan))).toMatchObject({
    steps: [{ name: "1", command: ["sleep", "5"], env: { PORT: "3000", CI: "true" } }],
    blockers: [{ id: "7", step: "1", match: { argv: ["20"] } }],
  });
});

test("the example plan and its blockers are valid, and it watches Node and its package managers", () => {
  const plan = readPlan(join(import.meta.dirname, "../../examples/audit/spawn-audit.yml"));
  expect(plan.watch).toEqual(["node", "nodejs", "npm", "npx", "pnpm", "pnpx", "yarn", "corepack"]);
  expect(readBlockers(plan.blockers, plan.steps)).toEqual([]);
});

test("a step's name is the same however its accents are encoded", () => {
  const { steps } = readPlan(file("steps: [{ name: caf\u00e9, command: x }]"));
  expect(readBlockers(file(ENTRY.replace("build", "cafe\u0301")), steps)).toMatchObject([{ step: "caf\u00e9" }]);
});
