import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadBackend } from "../../src/process/load.js";
import { newMark } from "../../src/process/mark.js";
import { plainCall } from "../../src/warm/jobs/plain-call.js";
import { createWarmExtension } from "../../src/warm/keeper-extension.js";
import { freshArgv } from "../../src/warm/plan.js";
import { gone, isAlive, world } from "../support/hawser.js";
import { PROGRAMS, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { EVALUATOR, toolTest } from "./support.js";

const env = { PATH: `${join(PROGRAMS, "node_modules/.bin")}:${process.env.PATH}` };

toolTest("the warm setting serves plain calls as ordinary jobs, and says so", async () => {
  const hawser = await world({ "a.js": "a( 1 )" }).connect({ warm: ["prettier"] });
  const first = await hawser.exec({ command: "prettier 'a.js'", env });
  expect(first).toMatchObject({
    exitCode: 0,
    output: expect.stringContaining("a(1);"),
    note: expect.stringContaining("warm"),
  });
  const second = await hawser.exec({ command: "prettier --parser=babel", stdin: "b( 2 )", env });
  expect(second).toMatchObject({ pid: first.pid, output: expect.stringContaining("b(2);") });
  expect((await hawser.job(first.jobId).log()).output).toContain("a(1);");
  expect((await hawser.exec({ command: "prettier a.js | cat", env })).note).toBeUndefined();

  await hawser.exec({ command: "mkdir sub; cd sub", shell: "s", env });
  expect((await hawser.exec({ command: "prettier ../a.js", shell: "s", env })).note).toMatch(
    /^Served by a warm worker.$/,
  );
  expect((await hawser.exec({ command: "pwd", shell: "s" })).output).toContain("/sub");
});

toolTest("a warm job can time out and be killed", async () => {
  const { connect, dir } = world({ "a.js": "" });
  writeFileSync(join(dir, "prettier.config.mjs"), "for (;;);");
  const hawser = await connect({ warm: ["prettier"] });
  const late = await hawser.exec({ command: "prettier a.js", timeoutSec: 1, env });
  expect(late.exitReason).toBe("timeout");
  const { jobId, pid } = await hawser.exec({ command: "prettier a.js", background: true, env });
  expect((await hawser.job(jobId).kill()).exitReason).toBe("manual-cancel");
  await Promise.all([gone(pid), gone(late.pid)]);
});

testWith("prettier", "bwrap")("a sandboxed job is never served warm", async () => {
  const hawser = await world().connect({ warm: ["prettier"], sandbox: { name: "workspace" } });
  expect((await hawser.exec({ command: "prettier --version", env })).note ?? "").not.toContain("warm");
});

for (const [kind, code] of [
  ["a child in a session of its own", `cp.spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref()`],
  ["an orphan", `cp.execSync("sleep 600 > /dev/null 2>&1 &")`],
]) {
  toolTest(`a warm job lists ${kind} as its leftover, and kill ends it`, async () => {
    const files = {
      "a.js": "",
      "prettier.config.mjs": `import cp from "node:child_process"; ${code}; export default {}`,
    };
    const hawser = await world(files).connect({ warm: ["prettier"] });
    const { jobId, leftovers, note, pid } = await hawser.exec({ command: "prettier a.js", env });
    expect(note).toContain("warm");
    expect(leftovers).toEqual([{ pid: expect.any(Number), command: expect.any(String) }]);
    expect([isAlive(pid), isAlive(leftovers[0].pid)]).toEqual([false, true]);
    expect((await hawser.job(jobId).kill()).leftovers).toBeUndefined();
    expect(isAlive(leftovers[0].pid)).toBe(false);
  });
}

toolTest("killing a warm job that has ended leaves its worker to the next", async () => {
  const hawser = await world({ "a.js": "" }).connect({ warm: ["prettier"] });
  const { jobId, pid } = await hawser.exec({ command: "prettier a.js", env });
  await hawser.job(jobId).kill();
  expect((await hawser.exec({ command: "prettier a.js", env })).pid).toBe(pid);
});

toolTest("six jobs are served warm at once, and the next runs cold", async () => {
  const hawser = await world().connect({ warm: ["prettier"] });
  const start = () => hawser.exec({ command: "prettier --parser babel", background: true, env });
  const jobs = [];
  for (let count = 0; count < 7; count++) jobs.push(await start());
  expect(jobs.map(({ note }) => note.includes("warm"))).toEqual([...Array(6).fill(true), false]);
});

test("a worker is retired five minutes after its last command, and no sooner", async () => {
  const cwd = scratch({ "cli.mjs": EVALUATOR });
  const forced = join(cwd, "cli.mjs");
  const extension = createWarmExtension(await loadBackend());
  onTestFinished(() => vi.useRealTimers() && extension.close());
  async function serve(code) {
    const io = { kind: "pipes", stdin: "null", streams: "merged" };
    const request = { argv: freshArgv(forced, [code], cwd), cwd, env: {}, io, mark: newMark() };
    const { launch } = await extension.launcherFor({ request, forced, handlers: [] });
    return new Promise((resolve) => {
      const { pid } = launch(request, { output() {}, exit: () => resolve(pid) });
    });
  }

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const pid = await serve("");
  for (const code of ["cp.execSync('true')", ""]) {
    vi.advanceTimersByTime(5 * 60_000 - 1);
    expect(await serve(code)).toBe(pid);
  }
  vi.advanceTimersByTime(5 * 60_000);
  vi.useRealTimers();
  await gone(pid);
});

toolTest("npx of an installed tool is served warm where it would only start that tool", async () => {
  const { connect, dir } = world({
    "package.json": '{ "workspaces": ["app"] }',
    "app/package.json": '{ "name": "app" }',
    "app/a.js": "a( 1 )",
    "app/deep/a.js": "deep( 1 )",
    "app/prettier.config.mjs": `export default { semi: !process.env.PATH.includes(process.cwd() + "/node_modules/.bin:") }`,
  });
  symlinkSync(join(PROGRAMS, "node_modules"), join(dir, "node_modules"));
  const hawser = await connect({ warm: ["prettier"] });
  const quiet = { npm_config_update_notifier: "false", npm_config_offline: "true" };
  const exec = (command, workdir) => hawser.exec({ command, workdir, env: quiet });
  const served = { output: "a(1)\n", note: "Served by a warm worker." };
  expect(await exec("npx prettier a.js", "app")).toMatchObject(served);
  expect(await exec("npx --no-install prettier -- a.js", "app")).toMatchObject(served);
  expect((await exec("npx prettier -- a.js; :", "app")).output).toBe(served.output);

  // From within a workspace npx goes up to its root, and it takes Node's options from .npmrc.
  expect((await exec("npx prettier a.js", "app/deep")).output).toBe(served.output);
  writeFileSync(join(dir, ".npmrc"), "node-options = --no-warnings\n");
  expect((await exec("npx prettier a.js", "app")).note).toBeUndefined();
});

test("the warm setting names the handlers that there are", async () => {
  await expect(world().connect({ warm: ["eslnt"] })).rejects.toThrow(/warm.*"eslint"/);
});

test("a plain call has literal words and nothing else", async () => {
  expect(await plainCall(` eslint --max-warnings 0 "a b" --rule='c: 2' ''\n`)).toEqual([
    "eslint",
    "--max-warnings",
    "0",
    "a b",
    "--rule=c: 2",
    "",
  ]);
  const others = [
    "tsc *.ts",
    "tsc $A",
    'tsc "$A"',
    "tsc ~",
    "A=1 tsc",
    "tsc > a",
    "tsc &",
    "tsc; ls",
    "tsc\nls",
    "tsc {a,b}",
    "tsc '",
  ];
  for (const command of others) expect(await plainCall(command), command).toBeUndefined();
});
