import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { renderResult } from "../../src/index.js";
import { connected, isAlive, world } from "../support/hawser.js";
import { ended, GATE, openGate, start } from "../support/jobs.js";
import { testWith } from "../support/programs.js";
import { failure, said, startKeeperWith } from "./support.js";

test("a record says what ran, where, for whom and how it ended, and a later keeper reads the same", async () => {
  const place = await connected();
  const origin = { agentId: "a", conversationId: "c", turnId: "t", runId: "r", effectId: "e" };
  const before = Date.now();
  const { jobId, pid } = await place.hawser.exec({ command: "exit 7", key: "k" }, origin);
  const record = await place.hawser.job(jobId).record();
  expect(record).toEqual({
    ...{ schemaVersion: 1, jobId, scope: "test", command: "exit 7", cwd: place.dir, key: "k", pid, origin },
    ...{ status: "completed", exitReason: "exit", exitCode: 7, generation: (await place.keeper()).generation },
    ...{ createdAt: expect.any(Number), endedAt: expect.any(Number) },
  });
  expect([before, record.createdAt, record.endedAt, Date.now()]).toSatisfy((times) =>
    times.every((time, index) => time >= (times[index - 1] ?? 0)),
  );

  await place.killKeeper();
  expect(JSON.parse((await place.cli(["show", jobId, "--json"])).stdout)).toEqual(record);
});

testWith("strace")("the intent is written before the launch, and synced for a background or keyed job", async () => {
  const place = world();
  const trace = join(place.dir, "trace");
  const wrapper = ["strace", "-fy", "-s", "4096", "-o", trace, "-e", "trace=pwrite64,fsync,fdatasync,execve"];
  const { exited } = await startKeeperWith(place, { wrapper });
  const hawser = await place.connect();
  const requests = { plain: {}, keyed: { key: "k" }, detached: { background: true } };
  for (const [name, params] of Object.entries(requests)) {
    await hawser.job((await hawser.exec({ argv: ["true", `${name}-job`], ...params })).jobId).poll();
  }
  await stopKeeper(place.stateDir, true);
  await exited;

  const calls = readFileSync(trace, "latin1").split("\n");
  const stepsUpToLaunch = (name) => {
    const first = calls.findIndex((call) => call.includes(`${name}-job`));
    const launch = calls.findIndex((call) => call.includes(`${name}-job`) && call.includes("execve("));
    const steps = calls.slice(first, launch).map((call) => /(write|sync)(64)?\(\d+<.*?jobs\.db-wal>/.exec(call)?.[1]);
    return [steps[0], steps.findLast(Boolean)];
  };
  expect(Object.keys(requests).map(stepsUpToLaunch)).toEqual([
    ["write", "write"],
    ["write", "sync"],
    ["write", "sync"],
  ]);
});

testWith("prlimit")("if the intent cannot be recorded, nothing launches", async () => {
  const place = world();
  // No file of this keeper's can take a record of that size.
  await startKeeperWith(place, { wrapper: ["prlimit", "--fsize=600000:"] });
  const hawser = await place.connect();
  const command = `touch ran # ${"x".repeat(700_000)}`;
  for (const params of [{}, { key: "k" }]) {
    await expect(hawser.exec({ command, ...params })).rejects.toMatchObject(failure("store_failed", "Nothing was run"));
  }
  expect((await hawser.list()).jobs).toEqual([]);
  expect(existsSync(join(place.dir, "ran"))).toBe(false);
  expect(await hawser.exec({ command: "echo on", key: "k" })).toMatchObject({ output: "on\n" });
});

test.each([
  ["exits", (host) => host.stdin.end()],
  ["is killed", (host) => host.kill("SIGKILL")],
  ["is killed with its process group", (host) => process.kill(-host.pid, "SIGKILL")],
])("a job that was handed back lives on when its host %s", async (_, end) => {
  const place = world();
  const host = place.host(`
    const hawser = await connect();
    console.log(JSON.stringify(await hawser.exec({ command: "echo a; read x; echo got $x; exit 6", pty: true })));
    process.stdin.resume();`);
  const { jobId, pid } = await said(host);
  await new Promise((resolve) => end(host.once("exit", resolve)));

  const hawser = await place.connect();
  expect((await hawser.list()).jobs).toMatchObject([{ jobId, status: "running" }]);
  expect(isAlive(pid)).toBe(true);
  const job = hawser.job(jobId);
  await job.submit({ data: "b" });
  await job.poll();
  expect(await job.log()).toMatchObject({ output: "a\nb\ngot b\n", exitCode: 6 });
});

test("a background start says that nothing keeps the computer awake", async () => {
  const place = await connected();
  for (const params of [{}, { untilOutput: "up" }]) {
    const result = await place.hawser.exec({ command: `echo up; ${GATE}`, background: true, ...params });
    expect(renderResult(result)).toMatch(/Nothing keeps the computer awake.*stops if it hibernates or is rebuilt/);
  }
});

test("a scope sees only its own jobs, and another's id touches no process", async () => {
  const place = await connected();
  const job = await start(place.hawser, `trap 'echo signalled' TERM INT WINCH; read -t 600 x & ${GATE}`, {
    pty: true,
  });
  const over = await ended(await start(place.hawser, "exit 1"));
  const stranger = await place.connect({ scope: "other" });
  const actions = {
    ...{ poll: {}, log: {}, search: { pattern: "x" }, screen: {}, write: { data: "x" }, submit: {} },
    ...{ sendKeys: { keys: ["C-c"] }, paste: { data: "x" }, resize: { cols: 9, rows: 9 }, kill: {}, remove: {} },
    record: {},
  };
  for (const jobId of [job.jobId, over.jobId, "nonesuch", String(process.pid)]) {
    const notFound = failure("job_not_found", `No background process ${jobId}`);
    for (const [action, params] of Object.entries(actions)) {
      await expect(stranger.job(jobId)[action](params)).rejects.toMatchObject(notFound);
    }
    await expect(stranger.job(jobId).stream().toArray()).rejects.toMatchObject(notFound);
    expect(await stranger.events.ack(jobId)).toBe(false);
  }
  expect(await stranger.list()).toEqual({ jobs: [] });
  expect(await stranger.events.peek()).toEqual([]);
  const byPrefix = await place.cli(["kill", job.jobId.slice(0, 4), "--scope", "other", "--json"]);
  expect(JSON.parse(byPrefix.stdout).error.code).toBe("job_not_found");

  openGate(place.dir);
  expect(await job.poll({ untilOutput: "never" })).toMatchObject({ status: "completed", output: "" });
  expect(await place.hawser.events.ack(over.jobId)).toBe(true);
});
