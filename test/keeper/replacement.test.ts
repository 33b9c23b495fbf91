import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { CLI, connected, gone, isAlive, world } from "../support/hawser.js";
import { atPrompt, ended, start, tunedTest } from "../support/jobs.js";
import { scratch } from "../support/scratch.js";
import { callVia, execVia, failure, installation, startKeeperWith } from "./support.js";

const OURS = [process.execPath, CLI];
/** Prints every number from 1, as fast as it is read, until the gate opens. */
const COUNT = "for ((i = 1; ; i++)); do echo $i; ((i % 200)) || { [ -e gate ] && exit; sleep 0.001; }; done";

function expectEveryNumber(text) {
  const lines = text.trimEnd().split("\n");
  expect(lines.findIndex((line, index) => line !== String(index + 1))).toBe(-1);
}

tunedTest("a restart loses no byte of a log or of a run, and no named shell", async () => {
  const place = await connected();
  await place.hawser.exec({ command: "export SHADE=teal", shell: "s" });
  const job = await start(place.hawser, COUNT);
  const run = spawn(process.execPath, [CLI, "run", "bash", "-c", COUNT], { cwd: place.dir, env: place.env });
  const got = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) run[stream].on("data", (chunk) => (got[stream] += chunk));
  await once(run.stdout, "data");
  const pids = new Set([(await place.keeper()).pid]);
  for (let round = 0; round < 3; round++) pids.add((await callVia(place, OURS, ["keeper", "restart"])).pid);
  expect(pids.size).toBe(4);

  writeFileSync(join(place.dir, "gate"), "");
  expect((await once(run, "close"))[0]).toBe(0);
  expect(got.stderr).toBe("");
  expectEveryNumber(got.stdout);
  expect((await (await ended(job)).log()).note).toBeUndefined();
  expectEveryNumber((await place.cli(["log", "--raw", job.jobId])).stdout);
  expect((await place.hawser.exec({ command: "echo $SHADE", shell: "s" })).output).toBe("teal\n");
});

tunedTest(
  "a newer client replaces the keeper by itself, with jobs running and an older client's call in flight",
  async () => {
    const place = await connected();
    const shell = await atPrompt(place.hawser, "PS1='$ ' bash --norc");
    await shell.submit({ data: "x=41" });
    const job = await start(place.hawser, "until [ -e gate ]; do sleep 0.01; done; echo hello");
    const polled = job.poll({ untilOutput: "hello", waitMs: 100_000 });
    expect((await execVia(place, installation("99.0.0").cli, "echo new")).output).toBe("new\n");
    expect((await place.keeper()).version).toBe("99.0.0");
    expect((await shell.submit({ data: "echo $((x + 1))" })).output).toContain("42");
    writeFileSync(join(place.dir, "gate"), "");
    expect((await polled).met).toBe(true);
  },
);

tunedTest("any client replaces a keeper whose installation is gone", async () => {
  const place = world();
  const { root, cli } = installation("99.0.0");
  const { jobId } = await execVia(place, cli, "read -p 'ready? ' word; echo $word", ["--pty"]);
  rmSync(root, { recursive: true });
  const job = (await place.connect()).job(jobId);
  expect((await place.keeper()).version).not.toBe("99.0.0");
  // A picture needs files that are loaded only now.
  expect((await job.screen({ image: true })).image).toMatch(/^iVBOR/);
  await place.crashKeeper();
  expect((await job.submit({ data: "yes" })).output).toContain("yes");
});

tunedTest("a newer installation that cannot start does not cost the jobs", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { pid } = await place.keeper();
  const { root, cli } = installation("99.0.0");
  rmSync(join(root, "dist/keeper/keeper.cjs.bundle"));
  expect((await execVia(place, cli, "echo served")).output).toBe("served\n");
  expect((await callVia(place, cli, ["keeper", "restart"])).error).toEqual(
    failure("keeper_busy", "could not take over"),
  );
  expect((await place.keeper()).pid).toBe(pid);
  expect((await job.log()).status).toBe("running");
});

test("a keeper with no holder restarts only when it is idle", async () => {
  const place = world();
  await startKeeperWith(place, {});
  const job = await start(await place.connect(), "sleep 600");
  const { pid } = await place.keeper();
  expect((await callVia(place, OURS, ["keeper", "restart"])).error).toEqual(failure("keeper_busy", job.jobId));
  await job.kill();
  const restarted = await callVia(place, OURS, ["keeper", "restart"]);
  expect(restarted.restarted).toBe(true);
  expect(restarted.pid).not.toBe(pid);
});

test("a keeper that does not answer is named by each caller and by doctor, and can be stopped", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { pid: leader } = await job.record();
  const { pid } = await place.keeper();
  process.kill(pid, "SIGSTOP");
  const silent = failure("keeper_unavailable", `pid ${pid}\\) does not answer`);
  const [called, fresh, doctor] = await Promise.all([
    job.poll().catch((error) => error),
    execVia(place, OURS, "true"),
    callVia(place, OURS, ["doctor"]),
  ]);
  expect(called).toMatchObject(silent);
  expect(fresh.error).toEqual(silent);
  expect(doctor.findings).toContainEqual({ check: "keeper", status: "failed", detail: silent.message });
  expect(await callVia(place, OURS, ["keeper", "stop", "--force"])).toEqual({ stopped: true });
  await Promise.all([pid, leader].map(gone));
});

test("a lock that is deleted is made anew, and the jobs run on", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { pid } = await place.keeper();
  const lock = join(place.stateDir, "keeper.lock");
  for (let round = 0; round < 2; round++) {
    rmSync(lock);
    await expect.poll(() => existsSync(lock), { timeout: 20_000 }).toBe(true);
  }
  rmSync(join(place.stateDir, "keeper.sock"));
  expect((await (await place.connect()).job(job.jobId).log()).status).toBe("running");
  expect((await place.keeper()).pid).toBe(pid);
});

test("stopping the keeper of a copied state directory leaves the original's jobs alone", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const stateDir = join(scratch(), "copy");
  cpSync(place.stateDir, stateDir, { recursive: true, filter: (path) => !path.endsWith(".sock") });
  const copied = (await place.connect({ stateDir })).job(job.jobId);
  expect(await copied.kill()).toMatchObject({ status: "unknown", note: expect.stringContaining("copy") });
  await stopKeeper(stateDir, true);
  expect(isAlive((await job.record()).pid)).toBe(true);
  expect((await job.log()).status).toBe("running");
});

test("a module that fails to load costs one job its screen, and its exit is recorded", async () => {
  const place = world();
  const preload = `import Module from "node:module";
    const { _load } = Module;
    Module._load = (name, ...rest) => { if (name.includes("xterm")) throw new Error("it is missing"); return _load(name, ...rest); };`;
  await startKeeperWith(place, { preload });
  const hawser = await place.connect();
  const drawn = await hawser.exec({ command: "printf '\\e[2J\\e[Hdrawn\\n'; exit 6", pty: true });
  expect(drawn).toMatchObject({ exitCode: 6, output: expect.stringContaining("drawn") });
  await expect(hawser.job(drawn.jobId).screen()).rejects.toMatchObject(failure("internal", "it is missing"));
  expect((await hawser.exec({ command: "echo on" })).output).toBe("on\n");
});
