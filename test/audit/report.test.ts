import { expect, test } from "vitest";
import { classifySpawns, renderMarkdownReport } from "../../src/audit/index.js";
import { attempt, blocker, sentinel, step } from "./support.js";

const render = (input) =>
  renderMarkdownReport(classifySpawns({ attempts: [], steps: [step("build")], blockers: [], ...input }));

test("has the verdict, the runtime, the steps, each blocker and each unexpected attempt", () => {
  const report = render({
    bunVersion: "1.2.3",
    bunRevision: "abc123",
    blockersFile: "ci/known_spawns.json",
    attempts: [attempt(), attempt({ argv: ["npm", "a b"], sentinel: sentinel() })],
    blockers: [
      blocker(),
      blocker({ id: "old", match: { argv: ["yarn"] } }),
      blocker({ id: "gui", step: null, notExercisedReason: "Needs a display." }),
    ],
  });
  for (const part of [
    "# Spawn audit: FAIL",
    "Bun 1.2.3 (abc123)",
    "| build | passed |",
    "| probe | ours | reproduced | 1 | spawn |",
    "| old | ours | stale | 0 | Delete this entry from ci/known_spawns.json. |",
    "| gui | ours | not-exercised | 0 | Needs a display. |",
    '["npm","a b"]',
    'ancestor 10: "bun app.mjs serve"\n',
    "at probe (/app/src/probe.ts:3:9)",
  ]) {
    expect(report).toContain(part);
  }
  expect(render({})).toContain("# Spawn audit: PASS");
});

test("recorded text stays text", () => {
  const report = render({
    attempts: [attempt({ argv: ["node", "````"], stack: ["x\n```\n# Heading\x1b[2J"] })],
    blockers: [blocker({ id: "a|b\n<img src=x> [l](u) *c*", step: null, notExercisedReason: "_why_" })],
  });
  expect(report).toContain("| a\\|b \\<img src=x\\> \\[l\\](u) \\*c\\* | ours | not-exercised | 0 | \\_why\\_ |");
  expect(report).toContain('`````text\nargv: ["node","````"]\nstack:\n  x\\u000a```\\u000a# Heading\\u001b[2J\n`````');
});

test("redacts secrets", () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const report = render({
    attempts: [attempt({ argv: ["npm", token], sentinel: sentinel({ ancestors: [{ pid: 2, cmdline: token }] }) })],
    steps: [step("build", { status: "failed", stderr: `bad ${token}` })],
  });
  expect(report).not.toContain(token);
  expect(report.match(/REDACTED/g)).toHaveLength(3);
});

test("counts attempts that are alike, and bounds the rest", () => {
  const distinct = Array.from({ length: 120 }, (_, n) => attempt({ argv: ["npm", `${n}`] }));
  const report = render({ attempts: [attempt(), attempt(), ...distinct] });
  expect(report).toContain("### node in step build, 2 times");
  expect(report).toContain("21 more are in the JSON report.");
});
