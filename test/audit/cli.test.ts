import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { AUDIT, cli, start } from "./support.js";

const read = (...path) => readFileSync(join(...path), "utf8");

test("exits with 0 if nothing watched was launched", async () => {
  const { code, stdout, stderr } = await cli(["--", "echo", "--json"], scratch());
  expect([code, stderr]).toEqual([0, "--json\n"]);
  expect(stdout).toMatch(/^# Spawn audit: PASS\n/);
});

test("exits with 1 otherwise, and writes both reports and the step summary", async () => {
  const cwd = scratch({ summary: "earlier\n" });
  const args = ["--watch", "curl, git", "--json", "-o", "out/audit", "--", "sh", "-c", "git status; :"];
  const { code, stdout } = await cli(args, cwd, { GITHUB_STEP_SUMMARY: join(cwd, "summary") });
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, unexpectedAttempts: [{ argv: ["git", "status"] }] });
  expect(read(cwd, "out/audit/report.json")).toBe(stdout);
  expect(read(cwd, "summary")).toBe(`earlier\n\n${read(cwd, "out/audit/report.md")}`);
});

for (const file of ["known.json", "known.yml"]) {
  testWith("bun")(`--update drafts ${file}, which passes until the launch is gone`, async () => {
    const cwd = scratch({
      "src/app.ts": 'for (const n of [1, 2]) Bun.spawnSync(["npm", "view", `${process.pid + n}`]);',
    });
    const run = (...flags) => cli(["--expect", file, ...flags, "--", "bun", "src/app.ts"], cwd);
    expect((await run("--update")).code).toBe(0);
    expect((file.endsWith("json") ? JSON.parse : parse)(read(cwd, file))).toMatchObject([
      { id: "npm-1", step: "main", callSite: "src/app.ts:1", match: { stack: ["src/app.ts"], argv: ["npm", "view"] } },
    ]);
    expect(await run()).toMatchObject({ code: 0, stdout: expect.stringContaining("| reproduced | 2 | spawn |") });

    writeFileSync(join(cwd, "src/app.ts"), "");
    expect(await run()).toMatchObject({ code: 1, stdout: expect.stringContaining(`Delete this entry from ${file}.`) });
    expect((await run("--update")).code).toBe(0);
    expect(parse(read(cwd, file))).toEqual([]);
  });
}

test("--update edits the blockers of a plan in place, and keeps its comments", async () => {
  const cwd = scratch({
    "plan.yml": `# The plan
steps:
  - name: build
    command: npm ci; yarn; true
blockers:
  - { id: old, step: build, evidence: spawn, match: { argv: [pnpm] } }
  # Until the installer is replaced
  - { id: yarn-1, step: build, evidence: spawn, match: { argv: [npm] } }
`,
  });
  expect((await cli(["plan.yml", "--update"], cwd)).code).toBe(0);
  expect(parse(read(cwd, "plan.yml")).blockers.map(({ id }) => id)).toEqual(["yarn-1", "yarn-2"]);
  expect(read(cwd, "plan.yml")).toMatch(/^# The plan\n.*# Until the installer is replaced\n/s);
  expect((await cli(["plan.yml"], cwd)).code).toBe(0);
});

test("--update keeps the comments of a plan in JSON", async () => {
  const blocker = (id, word) => JSON.stringify({ id, step: "build", evidence: "spawn", match: { argv: [word] } });
  const steps = '"steps": [{ "name": "build", "command": "npm ci; yarn; true" }]';
  const blockers = `${blocker("old", "pnpm")},\n// Until the installer is replaced\n${blocker("kept", "npm")}`;
  const cwd = scratch({ "plan.json": `// The plan\n{ ${steps},\n"blockers": [\n${blockers}\n] }` });
  expect((await cli(["plan.json", "--update"], cwd)).code).toBe(0);
  expect(read(cwd, "plan.json")).toMatch(
    /^\/\/ The plan\n.*\[\s*\/\/ Until the installer is replaced\n.*"kept".*"yarn-1"/s,
  );
  expect((await cli(["plan.json"], cwd)).code).toBe(0);
});

test.each([
  [[], "Give one plan file, or a program after --"],
  [["plan.yml", "--", "true"], "Give one plan file, or a program after --"],
  [["--update", "--", "true"], "--update needs --expect FILE"],
  [["--watch", "", "--", "true"], "watch[0]: expected the name or path of one program"],
  [["--expect", "absent.yml", "--", "true"], "absent.yml: cannot be read"],
])("refuses %j", async (args, message) => {
  expect((await cli(args, scratch())).stderr).toContain(message);
});

test("an interrupted audit cleans up", async () => {
  const cwd = scratch();
  const { child, ended } = start([...AUDIT, "--", "sh", "-c", 'echo "${PATH%%:*}" >a; mv a began; sleep 600'], cwd);
  await expect.poll(() => existsSync(join(cwd, "began"))).toBe(true);
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ code: 143, stderr: "The audit was cancelled.\n" });
  expect(existsSync(read(cwd, "began").trim())).toBe(false);
});

test("redacts what the settings file asks for", async () => {
  const cwd = scratch({ "config.json": '{ "redact": { "patterns": ["acct-[0-9]+"] } }' });
  const { stdout } = await cli(["--", "sh", "-c", "npm acct-4417"], cwd);
  expect(stdout).toContain('argv: ["npm","[REDACTED:');
  expect(stdout).not.toContain("acct-4417");
});
