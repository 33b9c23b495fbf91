import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected, gone, isAlive, world } from "../support/hawser.js";
import { callerHas, GATE, openGate, start } from "../support/jobs.js";
import { everythingStored } from "../support/stored.js";
import { get, server } from "./support.js";

const SLEEP = { name: "web", command: "sleep 600" };

describe("a name", () => {
  test("starts a background job, and works wherever an id does", async () => {
    const { hawser } = await connected();
    const started = await hawser.exec({ name: "web", command: "cat" });
    expect(started).toMatchObject({ name: "web", status: "running" });
    const web = hawser.job("web");
    expect(await web.submit({ data: "hi" })).toMatchObject({ jobId: started.jobId, name: "web", output: "hi\n" });
    expect(await web.record()).toMatchObject({ jobId: started.jobId, name: "web" });
    expect(renderResult(await hawser.list())).toContain(`${started.jobId} web running`);
    expect(renderResult(await web.kill())).toContain(`Service web (job ${started.jobId}): Process exited`);
  });

  test("belongs to its scope, and outlasts the keeper", async () => {
    const { hawser, connect, cli } = await connected();
    const { jobId } = await hawser.exec({ name: "web", command: "echo once", untilOutput: "never" });
    await expect((await connect({ scope: "other" })).job("web").log()).rejects.toMatchObject({ code: "job_not_found" });
    await cli(["keeper", "stop"]);
    expect(await hawser.job("web").log()).toMatchObject({ jobId, output: "once\n" });
  });

  test("gives twenty callers at once one job", async () => {
    const { hawser, connect } = await connected();
    const callers = [hawser, await connect()];
    const results = await Promise.all(Array.from({ length: 20 }, (_, index) => callers[index % 2].exec(SLEEP)));
    expect(new Set(results.map(({ jobId }) => jobId)).size).toBe(1);
    expect(results.filter(({ repeated }) => repeated)).toHaveLength(19);
  });

  test("is ready at once when it is repeated, and gives no output twice", async () => {
    const { hawser } = await connected();
    const params = { name: "web", command: "echo ready; sleep 600", untilOutput: "ready", env: { A: "1", B: "2" } };
    expect(await hawser.exec(params)).toMatchObject({ met: true, output: "ready\n" });
    expect(await hawser.exec({ ...params, env: { B: "2", A: "1" } })).toMatchObject({
      met: true,
      repeated: true,
      output: "",
    });
  });

  test("is the same service from a root or a directory that is reached through a link", async () => {
    callerHas({ HAWSER_SCOPE: undefined });
    const place = world({ "app/file": "" });
    const [app, link] = ["app", "link"].map((name) => join(place.dir, name));
    symlinkSync(app, link);
    const [direct, linked] = await Promise.all([app, link].map((root) => place.connect({ scope: undefined, root })));
    const { jobId } = await direct.exec(SLEEP);
    expect(await direct.exec({ ...SLEEP, workdir: link })).toMatchObject({ jobId, repeated: true });
    expect(await linked.exec(SLEEP)).toMatchObject({ jobId, repeated: true });
  });

  test("is restarted with the condition of its latest repeat", async () => {
    const { hawser } = await connected();
    const params = { name: "web", command: server('console.log("up")') };
    await hawser.exec({ ...params, untilOutput: "mistyped", waitMs: 0 });
    await hawser.exec({ ...params, untilPort: 0 });
    await hawser.exec(params);
    expect(await hawser.job("web").restart()).toMatchObject({ met: true });
  });

  test("is waited for after its launcher has left it in the background", async () => {
    const { hawser, dir } = await connected();
    const starting = hawser.exec({ name: "web", command: `(${GATE}; ${server()}) &`, untilHttp: "/" });
    await expect.poll(async () => (await hawser.list({}, { observer: true })).jobs[0]?.status).toBe("completed");
    openGate(dir);
    expect(await starting).toMatchObject({ met: true, exitCode: 0 });
    expect(await hawser.exec({ name: "web", command: "true", untilPort: 0 })).toMatchObject({ met: false });
  });

  test.each([{ command: "sleep 601" }, { workdir: "sub" }, { env: { A: "1" } }])(
    "stops the old job first where the call has %j",
    async (change) => {
      const { hawser } = await connected({}, { "sub/file": "" });
      const old = await hawser.exec(SLEEP);
      const next = await hawser.exec({ ...SLEEP, ...change });
      expect(isAlive(old.pid)).toBe(false);
      expect(next).toMatchObject({ status: "running", note: expect.stringContaining(`replaces job ${old.jobId}`) });
      expect(next.events).toBeUndefined();
      expect((await hawser.job("web").record()).jobId).toBe(next.jobId);
    },
  );

  test("starts anew once it has ended, after ending what it left", async () => {
    const { hawser } = await connected();
    const params = { name: "web", command: "sleep 600 & exit 3", untilOutput: "never" };
    const { jobId, leftovers } = await hawser.exec(params);
    expect((await hawser.exec(params)).jobId).not.toBe(jobId);
    expect(isAlive(leftovers[0].pid)).toBe(false);
  });

  test("keeps running where the command that was to replace it is refused", async () => {
    const { hawser } = await connected({ policy: { security: "allowlist", allow: ["sleep"] } });
    const { pid } = await hawser.exec(SLEEP);
    await expect(hawser.exec({ name: "web", command: "cat" })).rejects.toMatchObject({ code: "denied" });
    await expect(hawser.exec({ ...SLEEP, workdir: "missing" })).rejects.toMatchObject({ code: "invalid_workdir" });
    expect(isAlive(pid)).toBe(true);
  });

  test.each([
    [{ name: "" }, "name must be"],
    [{ name: "my server" }, "name must be"],
    [{ restartOn: "failure" }, "give a name"],
    [{ name: "web", alert: "(" }, "alert"],
    [{ name: "web", key: "k", restartOn: "failure" }, "never restarted"],
    [{ untilHttp: "http://example.test/" }, "must be a path"],
  ])("refuses %j", async (params, message) => {
    const { hawser } = await connected();
    await expect(hawser.exec({ command: "true", ...params })).rejects.toThrow(message);
    expect((await hawser.list()).jobs).toEqual([]);
  });

  test("is refused where nothing is durable", async () => {
    const { hawser } = await connected({ ephemeral: true });
    await expect(hawser.exec(SLEEP)).rejects.toMatchObject({ code: "not_durable" });
  });
});

describe("PORT", () => {
  const WEB = { name: "web", command: server(), untilPort: 0 };

  test("is the same for a name in its scope, under any keeper, and differs in another", async () => {
    callerHas({ PORT: "1" });
    const { hawser, connect, cli } = await connected();
    const { port, ports } = await hawser.exec(WEB);
    expect([ports, await get(port)]).toEqual([[port], "ok"]);
    expect((await hawser.job("web").restart()).ports).toEqual([port]);
    expect((await (await connect({ scope: "other" })).exec(WEB)).port).not.toBe(port);
    await cli(["keeper", "stop", "--force"]);
    expect((await hawser.exec(WEB)).ports).toEqual([port]);
  });

  test("is the call's own if it sets one, and no other job gets one", async () => {
    callerHas({ PORT: undefined });
    const { hawser } = await connected();
    const echo = { command: 'echo "[$PORT]"', untilOutput: "]" };
    expect((await hawser.exec({ ...echo, name: "web", env: { PORT: "0" } })).output).toBe("[0]\n");
    expect((await hawser.exec(echo)).output).toBe("[]\n");
  });

  test("moves, and says so, if a stranger has taken it", async () => {
    const { hawser } = await connected();
    const { port } = await hawser.exec(WEB);
    await hawser.job("web").kill();
    const stranger = createServer().listen(port, "127.0.0.1");
    onTestFinished(() => void stranger.close());
    await once(stranger, "listening");
    const moved = await hawser.job("web").restart();
    expect(moved).toMatchObject({ met: true, note: expect.stringContaining(`Another process has its port ${port}`) });
    expect(moved.ports).not.toContain(port);
  });
});

describe("restart", () => {
  test("starts a new job with the first one's plan, and waits for the same condition", async () => {
    const { hawser, cli, dir, stateDir } = await connected({}, { "sub/file": "" });
    callerHas({ INHERITED: "from-the-first-caller" });
    const command = 'echo "$INHERITED $GIVEN $PWD" | rev; sleep 0.1; echo ready; sleep 600';
    const first = await hawser.exec({
      name: "web",
      command,
      workdir: "sub",
      env: { GIVEN: "by-call" },
      untilOutput: "ready",
    });
    const { code, stdout } = await cli(["restart", "web", "--json"]);
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { met: true, output: first.output, cwd: join(dir, "sub") }]);
    expect(JSON.parse(stdout).jobId).not.toBe(first.jobId);
    expect(isAlive(first.pid)).toBe(false);
    expect((await hawser.list()).events[0].text).toContain("stopped to be restarted by someone at the command line");
    expect(everythingStored(stateDir)).not.toMatch(/from-the-first-caller|by-call/);
  });

  test("works on any job that was handed back, and an old id means the latest run", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "sleep 600");
    const second = await job.restart();
    const third = await job.restart();
    await gone(second.pid);
    const running = (await hawser.list()).jobs.filter(({ status }) => status === "running");
    expect(running).toMatchObject([{ jobId: third.jobId }]);
  });

  test("gives a named shell's command the state that it first had", async () => {
    const { hawser } = await connected();
    await hawser.exec({ shell: "s", command: "export A=first; f() { echo $A; }" });
    const { jobId } = await hawser.exec({ shell: "s", command: "f; sleep 600", untilOutput: "first" });
    await hawser.job(jobId).kill();
    await hawser.exec({ shell: "s", command: "export A=second" });
    expect(await hawser.job(jobId).restart()).toMatchObject({ met: true, output: "first\n" });
  });

  test("by many callers at once starts one job", async () => {
    const { hawser, dir } = await connected();
    const command = `trap '${GATE}; exit' TERM; echo up; sleep 600 & wait`;
    await hawser.exec({ name: "web", command, untilOutput: "up", graceSec: 100 });
    const restarts = Promise.all(Array.from({ length: 5 }, () => hawser.job("web").restart()));
    // The first cannot finish before the keeper has them all.
    await hawser.list();
    openGate(dir);
    const results = await restarts;
    expect(new Set(results.map(({ jobId }) => jobId)).size).toBe(1);
  });

  test("is refused for a job with a key, and for one whose environment is gone", async () => {
    const { hawser, cli } = await connected();
    const keyed = await start(hawser, "sleep 600", { key: "k" });
    await expect(keyed.restart()).rejects.toThrow("a job with a key runs only once");
    await hawser.exec(SLEEP);
    await cli(["keeper", "stop", "--force"]);
    await expect(hawser.job("web").restart()).rejects.toMatchObject({
      code: "not_restartable",
      message: expect.stringMatching(/is gone. Call exec again/),
    });
  });

  test("leaves it running if its directory is gone", async () => {
    const { hawser, dir } = await connected();
    mkdirSync(join(dir, "sub"));
    const { pid } = await hawser.exec({ ...SLEEP, workdir: "sub" });
    rmSync(join(dir, "sub"), { recursive: true });
    await expect(hawser.job("web").restart()).rejects.toMatchObject({ code: "invalid_workdir" });
    expect(isAlive(pid)).toBe(true);
  });

  test("works through the tools, whose own key stands for one call", async () => {
    const { hawser } = await connected();
    const context = { conversationId: "c", runId: "r", effectId: "e" };
    const call = (name, input, given) => hawser.callTool({}, name, input, given);
    const first = await call("exec", { name: "web", command: server(), untilHttp: "/" }, context);
    expect(first.text).toContain(`Service web listens on port ${first.details.port}.`);
    const second = await call("process", { action: "restart", jobId: "web" }, { conversationId: "c" });
    expect(second.details).toMatchObject({ met: true, ports: first.details.ports });
    const replayed = await call("exec", { name: "web", command: server(), untilHttp: "/" }, context);
    expect(replayed.details.jobId).toBe(first.details.jobId);
    expect(isAlive(second.details.pid)).toBe(true);
  });
});

describe("the guards of a restart", () => {
  const asking = (...answers) => ({ policy: { ask: "always" }, approve: () => answers.shift() ?? "deny" });
  const denied = { code: "denied" };

  test("include the asker's policy", async () => {
    const { hawser, connect } = await connected();
    const { pid } = await hawser.exec(SLEEP);
    await expect((await connect({ policy: { security: "deny" } })).job("web").restart()).rejects.toMatchObject(denied);
    expect(isAlive(pid)).toBe(true);
  });

  test("include the first start's policy, whose approval given once does not cover it", async () => {
    const { hawser, connect } = await connected(asking("once", "deny", "once"));
    await hawser.exec(SLEEP);
    await expect(hawser.job("web").restart()).rejects.toMatchObject(denied);
    expect(await hawser.job("web").restart()).toMatchObject({ status: "running" });
    await hawser.close();
    await expect((await connect()).job("web").restart()).rejects.toThrow("nobody to ask");
  });

  test("take an approval given always, also once its host has gone", async () => {
    const { hawser, connect } = await connected(asking("always"));
    await hawser.exec(SLEEP);
    await hawser.close();
    expect(await (await connect()).job("web").restart()).toMatchObject({ status: "running" });
  });

  const sandbox = (name) => ({ name, prepare: ({ argv }) => ({ argv: ["env", `BOX=${name}`, ...argv] }) });
  const TELLS_BOX = { name: "web", command: 'echo "[$BOX]"; sleep 600', untilOutput: "]" };

  test("include the first start's sandbox, which needs its host", async () => {
    const { connect } = world();
    const [host, plain] = [await connect({ sandbox: sandbox("a") }), await connect()];
    await host.exec(TELLS_BOX);
    expect((await plain.job("web").restart()).output).toBe("[a]\n");
    await expect((await connect({ sandbox: sandbox("b") })).job("web").restart()).rejects.toThrow("another sandbox");
    await host.close();
    await expect(plain.job("web").restart()).rejects.toThrow('sandbox "a" is not connected');
    expect((await (await connect({ sandbox: sandbox("a") })).job("web").restart()).output).toBe("[a]\n");
  });

  test("include the asker's sandbox", async () => {
    const { hawser, connect } = await connected();
    await hawser.exec(TELLS_BOX);
    expect((await (await connect({ sandbox: sandbox("b") })).job("web").restart()).output).toBe("[b]\n");
  });
});
