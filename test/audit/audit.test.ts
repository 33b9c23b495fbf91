import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit } from "../../src/audit/index.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { argvs, auditOne } from "./support.js";

const run = (steps, options) => audit({ steps, cwd: scratch(), stateDir: scratch(), ...options });
const statuses = ({ steps }) => steps.map(({ status }) => status);
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("runs the steps in order, and skips those after a failure", async () => {
  const result = await run([
    { name: "a", command: "mkdir sub; node 1; echo out; echo err >&2" },
    { name: "b", command: "npm $N ${PWD##*/}", workdir: "sub", env: { N: "2" } },
    { name: "c", command: "yarn" },
  ]);
  expect(result.steps).toMatchObject([
    { status: "passed", exitCode: 0, sentinelStart: 0, sentinelEnd: 1, stdout: "out\n" },
    { status: "failed", exitCode: 127, sentinelStart: 1, sentinelEnd: 2 },
    { status: "skipped" },
  ]);
  expect(result.attempts.map(({ step, argv }) => `${step}: ${argv}`)).toEqual(["a: node,1", "b: npm,2,sub"]);
});

test("a program that cannot start is a failed step", async () => {
  const { steps } = await auditOne(["absent-program"]);
  expect(steps).toMatchObject([{ status: "failed", stderr: expect.stringContaining("absent-program") }]);
});

test("a background step runs on through the later ones, and is then ended", async () => {
  const result = await run([
    {
      name: "serve",
      command: "mkfifo ask answer; echo $$; echo ready; read <ask; node late; echo >answer; exec sleep 600",
      background: true,
      untilOutput: "^ready$",
    },
    { name: "use", command: "echo >ask; read <answer" },
  ]);
  expect(statuses(result)).toEqual(["passed", "passed"]);
  expect(result.attempts).toMatchObject([{ step: "use", argv: ["node", "late"] }]);
  expect(isAlive(Number.parseInt(result.steps[0].stdout, 10))).toBe(false);
});

test("the next step waits for a background step's port", async () => {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const server = `require("net").createServer((socket) => socket.end("hi\\n")).listen(${port}, "127.0.0.1")`;
  const result = await run([
    { name: "serve", command: [process.execPath, "-e", server], background: true, untilPort: port },
    { name: "use", command: `cat </dev/tcp/127.0.0.1/${port}` },
  ]);
  expect(result).toMatchObject({ ok: true, steps: [{}, { stdout: "hi\n" }] });
});

test.each([
  [{ command: "sleep 600", timeoutSec: 0.05 }, "timeout"],
  [{ command: "sleep 600", timeoutSec: 0.05, background: true, untilOutput: "never" }, "timeout"],
  [{ command: "exit 3", background: true, untilOutput: "never" }, "failed"],
  [{ command: "kill -9 $$" }, "failed"],
])("the step %j ends as %s", async (fields, status) => {
  const result = await run([
    { name: "a", ...fields },
    { name: "b", command: ":" },
  ]);
  expect([result.ok, ...statuses(result)]).toEqual([false, status, "skipped"]);
});

test("sees what a detached process launches as the last step ends, and leaves nothing behind", async () => {
  const result = await auditOne("setsid sh -c 'node late; exec sleep 600' & echo $! ${PATH%%:*}");
  const [pid, sentinels] = result.steps[0].stdout.trim().split(" ");
  expect(argvs(result)).toEqual([["node", "late"]]);
  expect(result.notes.at(-1)).toContain("Step main left a process running");
  expect([isAlive(pid), existsSync(sentinels)]).toEqual([false, false]);
});

test("bounds a step's output, and still finds a failure's text anywhere in it", async () => {
  const blockers = [{ id: "a", step: "main", evidence: "failure", failure: "needs Node" }];
  const result = await auditOne("seq 500000; printf 'needs \\033[1mNode\\n'; seq 500000", { blockers });
  expect(result.ok).toBe(true);
  expect(result.steps[0].stdout.length).toBeLessThan(1_100_000);
  expect(result.steps[0].stdout).toMatch(/^\[The first .* are left out, but for this:\]\nneeds Node\n/);
});

test("redacts secrets in output, arguments and ancestors", async () => {
  const secret = "fake-7c1e90-0b2d";
  const echoed = [];
  const command = `echo $DEMO_TOKEN; sh -c "npm --token $DEMO_TOKEN; :"`;
  const result = await run([{ name: "a", command, env: { DEMO_TOKEN: secret } }], {
    onOutput: (chunk) => echoed.push(chunk),
  });
  expect(argvs(result)).toEqual([["npm", "--token", "[REDACTED:env]"]]);
  expect(JSON.stringify(result) + echoed.join("")).not.toContain(secret);
});

test("keeps the caller's own preloads", async () => {
  const cwd = scratch({ "own.cjs": 'console.log("own")' });
  const env = { NODE_OPTIONS: `--require ${join(cwd, "own.cjs")}` };
  expect((await auditOne([process.execPath, "-e", "0"], { cwd, env })).steps[0].stdout).toBe("own\n");
});

test("an abort ends the steps", async () => {
  const abort = new AbortController();
  let pid = 0;
  const onOutput = (chunk) => {
    pid = Number(chunk);
    abort.abort();
  };
  const audited = auditOne("echo $$; exec sleep 600", { signal: abort.signal, onOutput });
  await expect(audited).rejects.toMatchObject({ code: "cancelled" });
  expect(isAlive(pid)).toBe(false);
});

test("refuses a wrong option by name", async () => {
  await expect(auditOne(":", { wacth: ["curl"] })).rejects.toThrow("Invalid audit plan: wacth: unknown key");
});

testWith("bun")("names the Bun that a step runs", async () => {
  const { bunVersion, bunRevision, steps } = await auditOne("cd . && bun --revision");
  expect(`${bunVersion}+${bunRevision}\n`).toBe(steps[0].stdout);
});

for (const mask of [false, true]) {
  const test = testWith("npm", ...(mask ? ["bwrap"] : []));
  test(`the interpreter of the program under audit runs and does not count, with mask: ${mask}`, async () => {
    const result = await auditOne(["npm", "--version"], { mask });
    expect(result).toMatchObject({ ok: true, steps: [{ stdout: expect.stringMatching(/^\d+\./) }] });
  });

  test(`what such a script launches still counts, whatever its #! line, with mask: ${mask}`, async () => {
    for (const line of [
      "/usr/bin/env node",
      "/usr/bin/env -S node --no-warnings",
      `${process.execPath} --no-warnings`,
    ]) {
      const cwd = scratch({
        cli: `#!${line}\nrequire("child_process").spawnSync("node", [process.argv[2], ...process.execArgv])`,
      });
      chmodSync(join(cwd, "cli"), 0o755);
      expect(argvs(await auditOne(["./cli", "arg"], { cwd, mask }))).toEqual([
        ["node", "arg", ...(line.match(/--.*/) ?? [])],
      ]);
    }
  });
}

test("a background step's launcher may exit before its server is ready", async () => {
  const command = "(while kill -0 $$ 2>/dev/null; do sleep .01; done; sleep .3; echo ready; exec sleep 600) &";
  expect(statuses(await run([{ name: "serve", command, background: true, untilOutput: "ready" }]))).toEqual(["passed"]);
});

test("a password that follows its flag is redacted in a launch", async () => {
  const result = await auditOne(["sh", "-c", 'npm "$@"; :', "sh", "--password", "Vt7rKq2mXw9zLb4d"]);
  expect(result.attempts).toHaveLength(1);
  expect(JSON.stringify(result)).not.toContain("Vt7rKq2mXw9zLb4d");
});

testWith("bun")("the `node` that `bun --bun` puts on PATH is no launch of Node", async () => {
  const cwd = scratch({
    "package.json": '{ "scripts": { "it": "bun app.js" } }',
    "app.js": 'require("child_process").execFileSync("./tool", { stdio: "inherit" })',
    tool: "#!/usr/bin/env node\nconsole.log(typeof Bun)",
  });
  chmodSync(join(cwd, "tool"), 0o755);
  expect(await auditOne(["bun", "--bun", "run", "it"], { cwd })).toMatchObject({
    ok: true,
    steps: [{ stdout: "object\n" }],
  });
});
