import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { packageFile } from "../../src/protocol/package.js";
import { createWarmSession } from "../../src/warm/index.js";
import { isAlive } from "../support/hawser.js";
import { scratch } from "../support/scratch.js";
import { EVALUATOR, evaluator, open } from "./support.js";

const HANG = "console.log('hanging'); setInterval(() => {}, 1000)";

/** Resolves once the command has printed something. */
function started(run, code, command = {}) {
  return new Promise((resolve) => {
    const outcome = run(code, { ...command, onOutput: () => resolve({ outcome }) }).catch((error) => error);
  });
}

describe("reuse", () => {
  test("starts on first use, and serves commands in order from any directory", async () => {
    const { session, run, dir } = evaluator();
    expect(session.processId()).toBeUndefined();
    const code = "console.log(process.pid + ' ' + (globalThis.n = (globalThis.n ?? 0) + 1) + ' ' + process.cwd())";
    const other = scratch();
    const results = await Promise.all([run(code), run(code, { cwd: other }), run(code)]);
    const pid = session.processId();
    expect(results.map(({ stdout }) => stdout)).toEqual([
      `${pid} 1 ${dir}\n`,
      `${pid} 2 ${other}\n`,
      `${pid} 3 ${dir}\n`,
    ]);
  });

  test("gives another environment a new worker, and does not bring the old one back", async () => {
    const { pid } = evaluator();
    const pids = [await pid(), await pid({ env: { SHADE: "teal" } }), await pid()];
    expect(new Set(pids).size).toBe(3);
    expect(pids.map(isAlive)).toEqual([false, false, true]);
  });

  test("sets the shell's own variables for each command, on the same worker", async () => {
    const { pid, run, dir } = evaluator();
    const first = await pid();
    const code = "const { PWD, OLDPWD, SHLVL, _ } = process.env; console.log([PWD, OLDPWD, SHLVL, _].join())";
    expect((await run(code, { env: { OLDPWD: "/a", SHLVL: "7", _: "x" } })).stdout).toBe(`${dir},/a,7,x\n`);
    expect((await run(code, { env: { OLDPWD: undefined, SHLVL: "8", _: "y" } })).stdout).toBe(`${dir},,8,y\n`);
    expect(await pid()).toBe(first);
  });

  test("replaces a worker that has served its commands", async () => {
    const { pid } = evaluator({ commandLimit: 2 });
    const [a, b, c] = await Promise.all([pid(), pid(), pid()]);
    expect([b === a, c === a, isAlive(a)]).toEqual([true, false, false]);
  });

  test("replaces a worker over its memory limit, once it has answered", async () => {
    const { pid, run } = evaluator({ residentLimitBytes: 200 * 2 ** 20 });
    const first = await pid();
    expect((await run("globalThis.kept = Buffer.alloc(2 ** 28, 1); console.log(`${process.pid}`)")).stdout).toBe(
      `${first}\n`,
    );
    expect(await pid()).not.toBe(first);
  });

  test("runs as many commands at once as it has workers", async () => {
    const { run, pid } = evaluator({ workers: 2 });
    await started(run, HANG);
    expect(new Set(await Promise.all([pid(), pid(), pid()])).size).toBe(1);
  });
});

describe("failures", () => {
  test.each([
    ["process.kill(process.pid, 'SIGKILL')", /SIGKILL/],
    ["process.reallyExit(9)", /exit code 9/],
  ])("rejects the command of a worker that dies by %s, and does not run it again", async (death, cause) => {
    const { run, dir } = evaluator();
    await expect(run(`fs.appendFileSync('runs', 'x'); ${death}`)).rejects.toThrow(cause);
    expect((await run("return 4")).exitCode).toBe(4);
    expect(readFileSync(join(dir, "runs"), "utf8")).toBe("x");
  });

  test.each([
    "throw new Error('boom')",
    "setTimeout(() => { throw new Error('boom') })",
    "Promise.reject(new Error('boom'))",
  ])("answers code 1 for `%s`, and stops the worker", async (code) => {
    const { run, pid } = evaluator();
    const first = await pid();
    expect(await run(code)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Error: boom") });
    expect(isAlive(first)).toBe(false);
  });

  test("answers code 1 for a missing directory, and stops the worker", async () => {
    const { run, pid, dir } = evaluator();
    const first = await pid();
    const result = await run("", { cwd: join(dir, "absent") });
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("ENOENT") });
    expect(isAlive(first)).toBe(false);
  });

  test("names what a malformed reply lacks, and ends a worker that ignores SIGTERM before going on", async () => {
    const { run, pid } = evaluator({ prelude: "process.on('SIGTERM', () => {})" });
    const first = await pid();
    const malformed = run(`fs.writeSync(3, Buffer.from([0, 0, 0, 2, 123, 125])); ${HANG}`);
    const next = run(`try { process.kill(${first}, 0) } catch { return 7 }`);
    await expect(malformed).rejects.toThrow(/missing .*exitCode/);
    expect((await next).exitCode).toBe(7);
  });

  test.each([
    ["exits", "if (process.env.BAD) { console.error('bad BAD'); process.exit(78) }", 78],
    ["throws", "if (process.env.BAD) throw new Error('bad BAD')", 1],
  ])("gives the result of a CLI that %s as it loads", async (_, prelude, exitCode) => {
    const { run } = evaluator({ prelude });
    for (const _ of [1, 2]) {
      expect(await run("", { env: { BAD: "1" } })).toMatchObject({
        exitCode,
        stderr: expect.stringContaining("bad BAD"),
      });
    }
    expect((await run("")).exitCode).toBe(0);
  });

  test.each([
    ["absent.mjs", /absent.mjs does not exist/],
    [".", /is a directory/],
    ["named.mjs", /no default export.*\nloading named/],
  ])("says why %s is no handler, with the worker's stderr", async (name, message) => {
    const dir = scratch({ "named.mjs": "console.error('loading named'); export function main() {}" });
    await expect(open({ handler: join(dir, name) }).run()).rejects.toThrow(message);
  });

  test("gives a handler 30 s to load, and then shows what it printed", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const { run } = evaluator({ prelude: "console.error('connecting'); await new Promise(() => {})" });
    const { outcome } = await started(run, "");
    vi.advanceTimersByTime(30_000);
    expect((await outcome).message).toMatch(/not ready within 30000 ms.*\nconnecting/);
  });

  test("takes 1 MiB of arguments and 16 MiB of input, and refuses more", async () => {
    const { session } = evaluator();
    const code = "console.log(`${process.argv[3].length} ${fs.readFileSync(0).length}`)";
    const length = 2 ** 20 - code.length - 1;
    const run = (argument, input) => session.run({ args: [code, "a".repeat(argument)], stdin: Buffer.alloc(input) });
    expect((await run(length, 2 ** 24)).stdout).toBe(`${length} ${2 ** 24}\n`);
    await expect(run(length + 1, 0)).rejects.toThrow("`args` is over the limit of 1 MiB");
    await expect(run(1, 2 ** 24 + 1)).rejects.toThrow("`stdin` is over the limit of 16 MiB");
    await expect(session.runFresh({ args: ["a".repeat(2 ** 20)] })).rejects.toMatchObject({
      code: "worker_failed",
      message: expect.stringContaining("E2BIG"),
    });
  });

  test("names a bad option", async () => {
    expect(() => createWarmSession({ handler: "tsc", workers: 0 })).toThrow("`workers` must be a positive integer");
    await expect(open({ handler: "tsc" }).run({ argv: [] })).rejects.toThrow("Unknown option `argv`");
    await expect(open({ handler: "tsc" }).run(["--check"])).rejects.toThrow("A command is an object");
  });
});

describe("ending", () => {
  test("a timeout and an abort end the worker", async () => {
    const { run, pid } = evaluator();
    const first = await pid();
    await expect(run("for (;;);", { timeoutMs: 50 })).rejects.toThrow("timed out after 50 ms");
    const second = await pid();
    const controller = new AbortController();
    const { outcome } = await started(run, HANG, { signal: controller.signal });
    controller.abort();
    expect(await outcome).toMatchObject({ code: "cancelled" });
    await pid();
    expect([first, second].map(isAlive)).toEqual([false, false]);
  });

  test("close sends SIGTERM, and rejects the running, the queued and all later commands", async () => {
    const { session, run, dir } = evaluator();
    const { outcome } = await started(
      run,
      `process.on('SIGTERM', () => { fs.writeFileSync('term', ''); process.exit() }); ${HANG}`,
    );
    const queued = run("").catch((error) => error);
    const pid = session.processId();
    await Promise.all([session.close(), session.close()]);
    for (const error of [await outcome, await queued, await run("").catch((error) => error)]) {
      expect(error.message).toBe("Warm session is closed");
    }
    expect(isAlive(pid)).toBe(false);
    expect(readdirSync(dir)).toContain("term");
  });

  test("close ends a worker that is not ready", async () => {
    const { session, run } = evaluator({ prelude: "console.log('loading'); for (;;);" });
    const { outcome } = await started(run, "");
    const pid = session.processId();
    await session.close();
    expect([(await outcome).message, isAlive(pid)]).toEqual(["Warm session is closed", false]);
  });

  test.each([
    ["is killed while the worker spins", "for (;;);"],
    ["ends without closing the session", ""],
  ])("leaves no worker and no file when its owner %s", async (_, rest) => {
    const tmp = scratch();
    const dir = scratch({
      "cli.mjs": EVALUATOR,
      "owner.mjs": `import { createWarmSession } from ${JSON.stringify(packageFile("dist/warm/index.js"))};
        await createWarmSession({ handler: "./cli.mjs" }).run({
          args: ["console.log(String(process.pid)); ${rest}"], onOutput: (chunk) => process.stdout.write(chunk) });`,
    });
    const owner = spawn(process.execPath, ["owner.mjs"], { cwd: dir, env: { ...process.env, TMPDIR: tmp } });
    const exited = once(owner, "exit");
    const pid = Number(String(await once(owner.stdout, "data")));
    if (rest) owner.kill("SIGKILL");
    await exited;
    await expect.poll(() => [isAlive(pid), readdirSync(tmp)]).toEqual([false, []]);
  });
});
