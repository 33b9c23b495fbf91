// The guards as a host meets them, through a real keeper.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { renderResult } from "../../src/index.js";
import { packageFile } from "../../src/protocol/package.js";
import { connected, world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";

const policy = { security: "allowlist", allow: ["pwd", "cd", "export"] };
const denied = { code: "denied" };

function withSettings(text) {
  const place = world();
  mkdirSync(place.stateDir);
  writeFileSync(join(place.stateDir, "config.json"), text);
  return place;
}

describe("a policy", () => {
  test("whose file is a link that leads nowhere stops an ephemeral host too", async () => {
    const place = world();
    mkdirSync(place.stateDir);
    symlinkSync("gone", join(place.stateDir, "config.json"));
    await expect(place.connect({ ephemeral: true })).rejects.toMatchObject({ code: "invalid_settings" });
  });

  test("holds for the library, the tools and the CLI, and no parameter loosens it", async () => {
    const place = withSettings(JSON.stringify({ policy }));
    const hawser = await place.connect();
    for (const params of [
      { command: "pwd && touch mark" },
      { command: "MODE=x touch mark", background: true },
      { command: "touch mark", pty: true, shell: "main" },
      { argv: ["touch", "mark"] },
      { command: "pwd", env: { BASH_ENV: "script" } },
    ]) {
      await expect(hawser.exec(params)).rejects.toMatchObject(denied);
    }
    await expect((await place.connect({ ephemeral: true })).exec({ command: "touch mark" })).rejects.toMatchObject(
      denied,
    );
    for (const more of [{}, { security: "full" }, { policy: { security: "full" } }, { ask: "off" }]) {
      expect((await hawser.callTool({}, "exec", { command: "touch mark", ...more })).isError).toBe(true);
    }
    for (const args of [
      ["exec", "touch mark"],
      ["run", "--", "touch", "mark"],
    ]) {
      expect(await place.cli(args)).toMatchObject({
        code: 125,
        stderr: expect.stringContaining("`touch mark` is not in the allowlist"),
      });
    }
    expect(readdirSync(place.dir)).toEqual([]);
    expect((await hawser.list()).jobs).toEqual([]);
    expect((await hawser.exec({ command: "pwd" })).output).toBe(`${place.dir}\n`);
  });

  test("with a mistake in its file names the place, and runs nothing", async () => {
    const place = withSettings('{\n  "policy": { "security": "allow-list" }\n}');
    expect((await place.cli(["exec", "touch mark"])).stderr).toMatch(/config\.json:2:\d+: policy\.security/);
    expect(readdirSync(place.dir)).toEqual([]);
  });

  test("lets a named shell move about, and sees what an approved command left in it", async () => {
    const approve = vi.fn(async () => "no");
    const { hawser, dir } = await connected({ policy: { ...policy, ask: "on-miss" }, approve }, { "sub/a": "" });
    await hawser.exec({ command: "cd sub; export MODE=x", shell: "plain" });
    expect((await hawser.exec({ command: "pwd", shell: "plain" })).output).toBe(`${dir}/sub\n`);
    for (const command of ["export PATH=$PWD:$PATH", "pwd() { touch mark; }"]) {
      approve.mockResolvedValueOnce("once");
      await hawser.exec({ command, shell: command });
      await expect(hawser.exec({ command: "pwd", shell: command }, { agentId: "helper" })).rejects.toMatchObject(
        denied,
      );
    }
    expect(approve.mock.lastCall[0]).toMatchObject({
      reason: "`pwd` is a function of the named shell",
      origin: { agentId: "helper" },
    });
  });

  test("runs nothing if the call is aborted while the question is open", async () => {
    const abort = new AbortController();
    const approve = async () => {
      abort.abort();
      return "once";
    };
    const { hawser } = await connected({ policy: { ask: "always" }, approve });
    await expect(hawser.exec({ command: "touch mark" }, { signal: abort.signal })).rejects.toMatchObject({
      code: "cancelled",
    });
    expect((await hawser.list()).jobs).toEqual([]);
  });
});

describe("a host's sandbox", () => {
  const prepare = ({ argv }) => ({ argv });

  test("turns the request into what runs, and is finalized once before anyone sees the outcome", async () => {
    const seen = [];
    const sandbox = {
      name: "wrap",
      prepare: async ({ argv, env, cwd }) => ({
        argv: ["env", "A=1", ...argv],
        env: { ...env, B: "2" },
        cwd: join(cwd, "sub"),
      }),
      finalize: async (request) => void seen.push(request, (await hawser.job(request.jobId).record()).status),
    };
    const { hawser, dir } = await connected({ sandbox }, { "sub/a": "" });
    const { jobId, output } = await hawser.exec({ command: "echo $A$B; pwd; exit 4" });
    expect(output).toBe(`12\n${dir}/sub\n`);
    await hawser.job(jobId).kill();
    expect(seen).toEqual([{ jobId, exitCode: 4, timedOut: false }, "running"]);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("no such image")), "no such image"],
    ["gives nothing", () => undefined, "`argv` is a list of strings"],
  ])("whose prepare %s runs nothing", async (_case, prepare, cause) => {
    const { hawser, dir } = await connected({ sandbox: { name: "broken", prepare } });
    await expect(hawser.exec({ command: "touch mark" })).rejects.toMatchObject({
      code: "sandbox_unavailable",
      message: expect.stringContaining(cause),
    });
    expect(readdirSync(dir)).toEqual([]);
  });

  test("is finalized when the call is aborted between prepare and the launch", async () => {
    const controller = new AbortController();
    const finalize = vi.fn();
    const abortAndPrepare = (request) => {
      controller.abort();
      return prepare(request);
    };
    const { hawser } = await connected({ sandbox: { name: "box", prepare: abortAndPrepare, finalize } });
    await expect(hawser.exec({ command: "true" }, { signal: controller.signal })).rejects.toThrow("aborted");
    await expect.poll(() => finalize).toHaveBeenCalledOnce();
    expect((await hawser.list()).jobs).toEqual([]);
  });

  test("is asked for after an approval that showed the command's stdin", async () => {
    const approve = vi.fn(async () => "once");
    const { hawser } = await connected({ sandbox: { name: "box", prepare }, policy: { ask: "always" }, approve });
    expect((await hawser.exec({ command: "sh", stdin: "echo fed" })).output).toBe("fed\n");
    expect(approve).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ command: "sh", stdin: "echo fed" }));
  });

  test("whose finalizer throws fails the job, with no exit code and a redacted message", async () => {
    const finalize = () => Promise.reject(new Error("upload with fake-7c1e90-0b2d failed"));
    const { hawser } = await connected({ sandbox: { name: "upload", prepare, finalize } });
    const { jobId } = await hawser.exec({ command: "true", background: true, env: { DEMO_TOKEN: "fake-7c1e90-0b2d" } });
    await expect.poll(() => hawser.events.peek()).toHaveLength(1);
    const [event] = await hawser.events.peek();
    const result = await hawser.job(jobId).poll();
    for (const [state, text] of [
      [result, renderResult(result)],
      [event, event.text],
    ]) {
      expect(state).toMatchObject({ status: "failed", exitReason: "finalizer-error" });
      expect(state).not.toHaveProperty("exitCode");
      expect(text).toMatch(/unknown exit code.*upload with \[REDACTED:.*\] failed/);
      expect(text).not.toContain("code 0");
    }
  });

  test("whose finalizer has not finished in 30 s fails the job", async () => {
    const place = world({
      "clock.cjs": `const real = setTimeout;
        setTimeout = (callback, ms, ...rest) => {
          if (ms === 30_000) process.once("SIGUSR2", callback);
          return real(callback, ms === 30_000 ? 2 ** 30 : ms, ...rest);
        };`,
    });
    mkdirSync(place.stateDir, { mode: 0o700 });
    const args = ["-r", join(place.dir, "clock.cjs"), packageFile("dist/cli/keeper-main.js"), place.stateDir];
    const keeper = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    await once(keeper.stdout, "data");
    const finalize = () => new Promise(() => keeper.kill("SIGUSR2"));
    const hawser = await place.connect({ sandbox: { name: "stuck", prepare, finalize } });
    const result = await hawser.exec({ command: "true" });
    expect(result).toMatchObject({ status: "failed", exitReason: "finalizer-error" });
    expect(renderResult(result)).toMatch(/unknown exit code.*did not finish in 30 s/);
  });

  /** A job that waits for a line, and whose host has exited. */
  async function orphan(place) {
    const host = place.host(`
      const hawser = await connect({ sandbox: { name: "box", prepare: ({ argv }) => ({ argv }), finalize() {} } });
      console.log((await hawser.exec({ command: "read; exit 5", background: true })).jobId);`);
    const exited = once(host, "exit");
    const jobId = String(await once(host.stdout, "data")).trim();
    await exited;
    return jobId;
  }

  test("whose host has come back by the job's end is finalized there, only to clean up", async () => {
    const place = world();
    const jobId = await orphan(place);
    const finalize = vi.fn(() => Promise.reject(new Error("too late to matter")));
    const job = (await place.connect({ sandbox: { name: "box", prepare, finalize } })).job(jobId);
    expect(await job.submit()).toMatchObject({ status: "completed", exitCode: 5 });
    await expect.poll(() => finalize).toHaveBeenCalledExactlyOnceWith({ jobId, exitCode: 5, timedOut: false });
  });

  test("whose host is gone leaves the child's outcome, and is finalized by the next of its name", async () => {
    const place = world();
    const jobId = await orphan(place);
    const other = vi.fn();
    const job = (await place.connect({ sandbox: { name: "other", prepare, finalize: other } })).job(jobId);
    const outcome = { status: "completed", exitCode: 5 };
    expect(await job.submit()).toMatchObject({ ...outcome, note: expect.stringContaining("host was gone") });

    const finalize = vi.fn(() => Promise.reject(new Error("too late to matter")));
    const again = () => place.connect({ sandbox: { name: "box", prepare, finalize } });
    await again();
    await expect.poll(() => finalize).toHaveBeenCalledWith({ jobId, exitCode: 5, timedOut: false });
    await (await again()).exec({ command: "true" });
    expect(finalize.mock.calls.filter(([request]) => request.jobId === jobId)).toHaveLength(1);
    expect(await job.poll()).toMatchObject(outcome);
    expect(other).not.toHaveBeenCalled();
  });
});

describe("in the workspace sandbox", () => {
  const sandboxTest = testWith("bwrap");
  const sandbox = { name: "workspace" };

  sandboxTest("a named shell keeps its state, and a script may be large", async () => {
    const { hawser, dir } = await connected({ sandbox }, { "sub/a": "" });
    await hawser.exec({ command: "cd sub; export SHADE=teal", shell: "main" });
    expect((await hawser.exec({ command: "pwd; echo $SHADE", shell: "main" })).output).toBe(`${dir}/sub\nteal\n`);
    expect((await hawser.exec({ command: `: ${"a".repeat(900_000)}; echo end` })).output).toBe("end\n");
  });

  sandboxTest("a denial is explained by exec, a poll, the tools and the CLI, and only then", async () => {
    const files = { "config.json": JSON.stringify({ sandbox }) };
    const { hawser, cli } = await connected({ sandbox }, { ...files, ".mcp.json": "{}" });
    const command = "echo x > .mcp.json";
    const remedy = expect.stringContaining('`sandbox.writable: [".mcp.json"]`');
    expect((await hawser.exec({ command })).note).toEqual(remedy);
    expect((await hawser.exec({ command: "echo fine" })).note).toBeUndefined();
    const { jobId } = await hawser.exec({ command, background: true });
    expect((await hawser.job(jobId).poll()).note).toEqual(remedy);
    expect((await hawser.callTool({}, "exec", { command })).text).toEqual(remedy);
    const config = ["--config", "config.json"];
    expect((await cli(["exec", ...config, command])).stderr).toEqual(remedy);
    expect((await cli(["run", ...config, "--", "sh", "-c", command])).stderr).toEqual(remedy);
    expect((await cli(["exec", ...config, "echo {} > config.json"])).stderr).toContain("keeps config.json read-only");
  });

  sandboxTest("the home directory that is refused is the caller's, whatever `env` says", async () => {
    const { cli, dir, env } = world({ "config.json": JSON.stringify({ sandbox }) });
    const args = ["exec", "--config", "config.json", "--env", "HOME=/tmp", "true"];
    expect((await cli(args)).code).toBe(0);
    expect((await cli(args, { env: { ...env, HOME: dir } })).stderr).toContain("the whole home directory");
  });

  sandboxTest("a prompt is noticed, and Ctrl-C reaches the program, not the sandbox", async () => {
    const { hawser } = await connected({ sandbox });
    const { jobId, waitingForInput } = await hawser.exec({
      command: "trap 'echo caught' INT; read -p '> '; read; exit 7",
      pty: true,
    });
    expect(waitingForInput).toBe(true);
    expect(await hawser.job(jobId).sendKeys({ keys: ["C-c"], untilOutput: "caught" })).toMatchObject({
      status: "running",
      met: true,
    });
  });

  sandboxTest("a kill ends the tree, and the code is the program's own", async () => {
    const { hawser } = await connected({ sandbox });
    const command = "trap 'exit 0' TERM; setsid sleep 600 & echo ready; wait";
    const { jobId } = await hawser.exec({ command, background: true, untilOutput: "ready" });
    const result = await hawser.job(jobId).kill();
    expect(result).toMatchObject({ exitReason: "manual-cancel", exitCode: 0 });
    expect(result.leftovers).toBeUndefined();
  });

  sandboxTest("a job leaves nothing over but what it started", async () => {
    const { hawser } = await connected({ sandbox });
    for (let round = 0; round < 20; round++) expect((await hawser.exec({ command: "true" })).leftovers).toBeUndefined();
    const started = `until [ "$(tr '\\0' . < /proc/$!/cmdline)" = sleep.600. ]; do :; done`;
    const { leftovers } = await hawser.exec({ command: `sleep 600 & ${started}` });
    expect(leftovers.map(({ command }) => command)).toContain("sleep 600");
  });

  sandboxTest("a private keeper's job cannot see the shared keeper's state", async () => {
    const shared = mkdtempSync(join(homedir(), "hawser-test-"));
    onTestFinished(() => rmSync(shared, { recursive: true }));
    writeFileSync(join(shared, "keeper.sock"), "");
    vi.stubEnv("HAWSER_HOME", shared);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { hawser } = await connected({ sandbox, ephemeral: true });
    expect((await hawser.exec({ command: 'test -e "$HAWSER_HOME/keeper.sock"' })).exitCode).toBe(1);
    expect(existsSync(join(shared, "keeper.sock"))).toBe(true);
  });
});
