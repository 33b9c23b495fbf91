import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { renderResult } from "../../src/index.js";
import { connected, gone, isAlive } from "../support/hawser.js";
import { ended, start } from "../support/jobs.js";
import { failure } from "./support.js";

test("a job of a dead keeper is unknown though its process lives, and that is stored", async () => {
  const place = await connected();
  const job = await start(place.hawser, "seq 3; sleep 600", { untilOutput: "3" });
  const { generation, pid } = await job.record();
  await place.killKeeper();

  const result = await job.log();
  expect(isAlive(pid)).toBe(true);
  expect(result).toMatchObject({ status: "unknown", output: "1\n2\n3\n" });
  expect(result.exitCode).toBeUndefined();
  expect(renderResult(result)).toMatch(/Process exited with unknown exit code\..*not running/);
  expect((await place.keeper()).generation).not.toBe(generation);

  const lost = await job.record();
  await place.killKeeper();
  expect(await job.record()).toEqual({ ...lost, generation });
  expect(await place.hawser.events.peek()).toMatchObject([{ jobId: job.jobId, status: "unknown" }]);
  expect((await place.hawser.task(job.jobId)).status).toBe("lost");
  expect((await place.cli(["poll", job.jobId])).code).toBe(125);
});

test("a recorded outcome is never replaced by unknown, even where the job has leftovers", async () => {
  const place = await connected();
  const job = await ended(await start(place.hawser, "sleep 600 & exit 4"));
  const record = await job.record();
  await place.killKeeper();
  expect(await job.log()).toMatchObject({ exitCode: 4, leftovers: [{ pid: expect.any(Number) }] });
  expect((await job.kill()).leftovers).toBeUndefined();
  expect(await job.record()).toEqual(record);
});

test("the processes of a lost job are its leftovers, and kill ends them", async () => {
  const place = await connected();
  const command = "(env -i setsid sleep 600 & echo $! > pid); echo up; exec sleep 600";
  const job = await start(place.hawser, command, { untilOutput: "up" });
  const pids = [(await job.record()).pid, Number(place.read("pid"))];
  await place.killKeeper();

  const [listed] = (await place.hawser.list()).jobs;
  expect(listed.leftovers.map(({ pid }) => pid).sort()).toEqual(pids.sort());
  expect((await job.kill()).status).toBe("unknown");
  expect(pids.filter(isAlive)).toEqual([]);
});

test("after a reboot, a stranger with a lost job's pid is neither listed nor signalled", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { pid } = await job.record();
  await place.killKeeper();
  process.kill(pid, "SIGKILL");
  await gone(pid);
  const stranger = spawn("sleep", ["600"], { detached: true });
  onTestFinished(() => void stranger.kill());
  const store = new Sqlite(join(place.stateDir, "jobs.db"));
  store.exec(`UPDATE jobs SET data = json_set(data, '$.pid', ${stranger.pid})`);
  store.close();

  const result = await job.kill();
  expect(result).toMatchObject({ status: "unknown", pid: stranger.pid });
  expect(result.leftovers).toBeUndefined();
  expect(isAlive(stranger.pid)).toBe(true);
});

test("calls in flight at the keeper's death get an answer or an error, and none is run again", async () => {
  const place = await connected();
  const { hawser } = place;
  const job = await start(hawser, "sleep 600");
  const calls = Promise.allSettled([
    job.poll({ waitMs: 600_000 }),
    job.stream().toArray(),
    hawser.exec({ command: "echo ran >> keyed; sleep 600", key: "k" }),
    hawser.exec({ command: "echo ran >> plain; sleep 600" }),
  ]);
  await expect.poll(() => ["keyed", "plain"].every((name) => existsSync(join(place.dir, name)))).toBe(true);
  await place.killKeeper();

  const lost = { value: { status: "unknown" } };
  const cut = { reason: failure("keeper_unavailable", "may have taken effect") };
  expect(await calls).toMatchObject([lost, cut, lost, cut]);
  expect([place.read("keyed"), place.read("plain")]).toEqual(["ran\n", "ran\n"]);
  expect((await hawser.list()).jobs.map(({ status }) => status)).toEqual(["unknown", "unknown", "unknown"]);
});

test("keeper stop refuses while jobs run, and names them", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { code, stderr } = await place.cli(["keeper", "stop"]);
  expect(code).toBe(125);
  expect(stderr).toMatch(new RegExp(`${job.jobId} +sleep 600`));
  expect((await job.log()).status).toBe("running");

  await job.kill();
  expect(await stopKeeper(place.stateDir, false)).toBe(true);
  expect(await place.keeper()).toBeUndefined();
});

test.each([
  ["keeper stop --force", (place) => place.cli(["keeper", "stop", "--force"])],
  ["SIGTERM", (_, pid) => process.kill(pid, "SIGTERM")],
])("on %s the keeper ends its jobs, and records their outcomes first", async (_, stop) => {
  const place = await connected();
  const command = "trap 'echo bye; exit 9' TERM; echo up; sleep 600 & wait";
  const job = await start(place.hawser, command, { untilOutput: "up" });
  const foreground = place.hawser.exec({ command: "touch started; exec sleep 600" });
  await expect.poll(() => existsSync(join(place.dir, "started"))).toBe(true);
  const { pid } = await place.keeper();
  await stop(place, pid);
  await gone(pid);

  expect(await foreground).toMatchObject({ status: "failed", exitReason: "manual-cancel", exitCode: 143 });
  const result = await job.log();
  expect(result).toMatchObject({ exitReason: "manual-cancel", exitCode: 9, output: "up\nbye\n" });
  expect(result.note).toContain("its keeper was stopped");
  expect(result.leftovers).toBeUndefined();
});
