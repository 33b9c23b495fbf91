import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { callerHas, ended, GATE, openGate } from "../support/jobs.js";
import { findProgram, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { ADDRESS, nomadApi, startCluster, startGuardedAgent } from "./cluster.js";
import { behaviours } from "./conformance.js";
import { installHawser } from "./install.js";
import { linked } from "./support.js";

const ROOT = join(import.meta.dirname, "../..");

// The cluster, and so its callers too, need a network of their own. This file runs itself again inside one.
if (process.env.HAWSER_TEST_OWN_NETWORK) clusterTests();
else testWith("nomad", "bwrap", "ip")("jobs run on a Nomad cluster", inOwnNetwork, 900_000);

async function inOwnNetwork() {
  const isolation = ["--unshare-user", "--uid", "1000", "--unshare-net", "--unshare-pid", "--die-with-parent"];
  const mounts = ["--dev-bind", "/", "/", "--proc", "/proc", "--ro-bind", "/sys", "/sys"];
  const vitest = [
    process.execPath,
    "node_modules/vitest/vitest.mjs",
    "run",
    "--reporter=verbose",
    import.meta.filename,
  ];
  const PATH = [dirname(findProgram("nomad")), dirname(findProgram("ip")), process.env.PATH].join(":");
  const env = { PATH, HOME: scratch(), TMPDIR: scratch(), NO_COLOR: "1", HAWSER_TEST_OWN_NETWORK: "1" };
  const run = promisify(execFile)("bwrap", [...isolation, ...mounts, ...vitest], { cwd: ROOT, env });
  const { code = 0, stdout, stderr } = await run.catch((failure) => failure);
  expect(code, stdout + stderr).toBe(0);
}

function clusterTests() {
  const clients = {};
  const home = mkdtempSync(join(tmpdir(), "nomad-"));
  const agentEnv = { HOME: home, PATH: `${installHawser(home)}:${process.env.PATH}` };
  beforeAll(async () => void Object.assign(clients, await startCluster(home, agentEnv)));
  const onCluster = (nomad = {}) => linked({ nomad: { address: ADDRESS, cpu: 500, memoryMb: 256, ...nomad } });
  const allocationsOf = (jobId) => nomadApi(`job/hawser-${jobId}/allocations`);
  const released = (jobId) => expect.poll(async () => (await nomadApi(`job/hawser-${jobId}`)).Stop).toBe(true);

  test("jobs behave the same", { timeout: 400_000 }, async () => {
    const setting = await onCluster();
    for (const check of Object.values(behaviours)) await check(setting);
  });

  test("20 jobs spread over both clients, each runs once, and all are released", { timeout: 400_000 }, async () => {
    const { there, hawser, dir, read, stateDir } = await onCluster();
    const numbers = Array.from({ length: 20 }, (_, number) => number);
    const start = (n) => there(`echo ${n} >> starts; echo job ${n}; exit ${n}`, { workdir: dir, background: true });
    const ids = (await Promise.all(numbers.map(start))).map(({ jobId }) => jobId);
    const outcomes = {};
    const { jobs } = await hawser.poll({ jobIds: ids, waitMs: 300_000 });
    for (const { jobId, exitCode, output } of jobs) outcomes[ids.indexOf(jobId)] = [exitCode, output];
    expect(outcomes).toEqual({ ...numbers.map((n) => [n, `job ${n}\n`]) });
    expect(
      read("starts")
        .trim()
        .split("\n")
        .map(Number)
        .sort((a, b) => a - b),
    ).toEqual(numbers);

    const allocations = (await Promise.all(ids.map(allocationsOf))).flat();
    expect([allocations.length, new Set(allocations.map(({ NodeName }) => NodeName)).size]).toEqual([20, 2]);
    for (const jobId of ids) await released(jobId);
    expect(await hawser.job(ids[7]).log()).toMatchObject({ output: "job 7\n" });
    expect(readFileSync(join(stateDir, `mirror/test/${ids[7]}.log`), "utf8")).toBe("job 7\n");
  });

  test("a job that asks for more than the cluster has is starting, with Nomad's reason", async () => {
    const { there, hawser } = await onCluster({ memoryMb: 1_000_000 });
    const queued = { status: "starting", note: expect.stringContaining("memory exhausted on 2 nodes") };
    const { jobId, ...result } = await there("true", { background: true });
    expect(result).toMatchObject(queued);
    expect(await hawser.job(jobId).poll({ waitMs: 10 })).toMatchObject(queued);
    expect(await hawser.job(jobId).kill()).toMatchObject({ status: "failed", exitReason: "manual-cancel" });
    await released(jobId);
  });

  test("after this side's keeper died, a running job goes on and a queued one is released", async () => {
    const { start, dir, killKeeper, connect } = await onCluster();
    const running = await start(`echo up; ${GATE}; exit 3`, { workdir: dir, untilOutput: "up" });
    const big = await connect({ computers: { big: { nomad: { address: ADDRESS, cpu: 9999 } } } });
    const { jobId } = await big.exec({ command: "true", computer: "big", background: true });
    await killKeeper();
    openGate(dir);
    expect(await big.job(jobId).poll()).toMatchObject({ exitReason: "launch-error" });
    await expect.poll(() => running.poll()).toMatchObject({ exitCode: 3 });
    await released(jobId);
    await released(running.jobId);
  });

  test("a client without Hawser fails the launch, and says what to install", async () => {
    const { there } = await onCluster({ hawser: "/absent/hawser" });
    const result = await there("true");
    expect(result).toMatchObject({
      exitReason: "launch-error",
      note: expect.stringContaining("npm install -g ./hawser.tgz"),
    });
  });

  test("doctor counts the nodes, and a launch that Nomad or Hawser refuses leaves nothing running", async () => {
    const { there, cli, hawser } = await linked({ nomad: {} });
    expect((await cli(["doctor"])).stdout).toContain("2 of 2 nodes ready");
    callerHas({ NOMAD_NAMESPACE: "absent" });
    await expect(there("true")).rejects.toThrow(/nonexistent namespace "absent"/);
    await expect(there("true", { shell: "s" })).rejects.toMatchObject({ code: "unsupported" });
    // Nomad refuses with a 500, which could also come after a request had gone through.
    expect((await hawser.list()).jobs).toMatchObject([{ status: "failed", exitReason: "launch-error" }]);
  });

  test("Nomad's variables for address, token and TLS apply", async () => {
    callerHas(await startGuardedAgent(home, agentEnv));
    const { there } = await linked({ nomad: {} });
    expect(await there("echo hi")).toMatchObject({ exitCode: 0, output: "hi\n" });
    callerHas({ NOMAD_TOKEN: undefined });
    await expect(there("true")).rejects.toThrow(/403 Permission denied/);
  });

  test("a job whose client is killed is unknown, and is not run again", async () => {
    const { start, dir, read } = await onCluster();
    const job = await start("echo run >> starts; echo up; sleep 600", { workdir: dir, untilOutput: "up" });
    const [{ NodeName }] = await allocationsOf(job.jobId);
    clients[NodeName].kill("SIGKILL");
    await ended(job, { timeout: 90_000 });
    expect(await job.poll()).toMatchObject({
      status: "unknown",
      note: expect.stringMatching(/allocation.*not running/),
    });
    await released(job.jobId);
    expect([read("starts"), (await allocationsOf(job.jobId)).length]).toEqual(["run\n", 1]);
  });
}
