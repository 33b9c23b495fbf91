import { existsSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { CLI, connected, isAlive, world } from "../support/hawser.js";
import { atPrompt, start } from "../support/jobs.js";
import { testWith } from "../support/programs.js";
import { callVia, execVia, failure } from "./support.js";

const cliUnder = (...wrapper) => [...wrapper, process.execPath, CLI];
const LIMITED = cliUnder("prlimit", "--nofile=128", "--fsize=2000000", "nice", "-n", "7", "taskset", "-c", "0");
const LIMITS = "ulimit -Sn; ulimit -Hn; ulimit -f; nice; nproc";
const testLimits = testWith("prlimit", "nice", "taskset");

testLimits("a job has its own caller's limits, niceness and CPUs, from a keeper that has more", async () => {
  const place = await connected();
  const { output: ours } = await place.hawser.exec({ command: LIMITS });
  const { pid } = await place.keeper();
  const theirs = await execVia(place, LIMITED, LIMITS);
  expect(theirs.output).toBe(`128\n128\n1953\n${Math.min(19, Number(ours.split("\n")[3]) + 7)}\n1\n`);
  expect(theirs.direct).toBeUndefined();
  expect((await place.hawser.exec({ command: LIMITS })).output).toBe(ours);
  expect(ours.endsWith(`\n${availableParallelism()}\n`)).toBe(true);
  expect((await place.keeper()).pid).toBe(pid);
  expect(await callVia(place, LIMITED, ["run", "no-such-program"])).toMatchObject({ exitReason: "launch-error" });
});

testLimits("an idle keeper with lower limits retires", async () => {
  const place = world();
  await execVia(place, LIMITED, "true");
  const { pid } = await place.keeper();
  const result = await (await place.connect()).exec({ command: "head -c 3000000 /dev/zero > big" });
  expect(result.exitCode).toBe(0);
  expect(result.direct).toBeUndefined();
  expect(statSync(join(place.dir, "big")).size).toBe(3_000_000);
  expect((await place.keeper()).pid).not.toBe(pid);
});

testLimits(
  "beside a busy keeper with lower limits a command goes direct, and a background job says what differs",
  async () => {
    const place = world();
    const { pid } = await execVia(place, LIMITED, "sleep 600", ["--background"]);
    const hawser = await place.connect();
    expect(await hawser.exec({ command: "head -c 3000000 /dev/zero > big" })).toMatchObject({
      exitCode: 0,
      direct: true,
    });
    const background = await hawser.exec({ command: "sleep 600", background: true });
    expect(background.status).toBe("running");
    expect(background.note).toMatch(/niceness of \d+ instead of.*max file size of 2000000 instead of unlimited/);
    expect(isAlive(pid)).toBe(true);
  },
);

const CONFINEMENTS = [
  ["no_new_privs", ["setpriv", "--no-new-privs"], "grep NoNewPrivs /proc/self/status"],
  ["other namespaces", ["unshare", "--map-current-user", "--net"], "readlink /proc/self/ns/net"],
  ["a read-only bubblewrap", ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev"], "test -w . ; echo $?"],
];

for (const [confinement, wrapper, probe] of CONFINEMENTS) {
  const confined = cliUnder(...wrapper);
  const test = testWith(wrapper[0]);

  test(`a caller with ${confinement} runs in direct mode, and leaves even an idle keeper alone`, async () => {
    const place = await connected();
    const { output: ours } = await place.hawser.exec({ command: probe });
    const { pid } = await place.keeper();
    const theirs = await execVia(place, confined, probe);
    expect(theirs).toMatchObject({ exitCode: 0, direct: true });
    expect(theirs.output).not.toBe(ours);

    await place.hawser.exec({ command: "export SHADE=teal", shell: "s" });
    const refused = await execVia(place, confined, "true", ["--background"]);
    expect(refused.error).toEqual(failure("not_durable", "namespaces or security limits.*HAWSER_HOME"));
    expect((await place.hawser.exec({ command: "echo $SHADE", shell: "s" })).output).toBe("teal\n");
    expect((await place.keeper()).pid).toBe(pid);
  });

  test(`a caller with ${confinement} may read a less confined job, and not change it`, async () => {
    const place = await connected();
    const job = await atPrompt(place.hawser, "bash --norc");
    const { jobId } = job;
    for (const call of [
      ["submit", jobId, "touch escaped"],
      ["write", jobId, "touch escaped\r"],
      ["paste", jobId, "touch escaped\r"],
      ["send-keys", jobId, "C-d"],
      ["resize", jobId, "20", "20"],
      ["kill", jobId],
      ["remove", jobId],
      ["keeper", "stop", "--force"],
    ]) {
      expect((await callVia(place, confined, call)).error).toEqual(failure("confinement_mismatch", "not change"));
    }
    expect(await callVia(place, confined, ["log", jobId])).toMatchObject({ status: "running" });
    expect((await job.submit({ data: "echo still $((6 * 7))" })).output).toContain("still 42");
    expect(existsSync(join(place.dir, "escaped"))).toBe(false);
  });
}

testWith("setpriv")(
  "a confined keeper keeps its jobs and named shells from an ordinary caller, who may stop them",
  async () => {
    const place = world();
    const confined = cliUnder("setpriv", "--no-new-privs");
    const probe = "grep NoNewPrivs /proc/self/status";
    await execVia(place, confined, "export SHADE=teal", ["--shell", "s"]);
    const hawser = await place.connect();
    expect(await hawser.exec({ command: probe })).toMatchObject({ output: "NoNewPrivs:\t0\n", direct: true });
    expect((await execVia(place, confined, "echo $SHADE", ["--shell", "s"])).output).toBe("teal\n");
    const { jobId } = await execVia(place, confined, "sleep 600", ["--background"]);
    expect((await hawser.job(jobId).kill()).exitReason).toBe("manual-cancel");
  },
);

testWith("setpriv")("an idle confined keeper retires for an ordinary caller", async () => {
  const place = world();
  await execVia(place, cliUnder("setpriv", "--no-new-privs"), "true");
  const job = await start(await place.connect(), "grep NoNewPrivs /proc/self/status");
  expect((await job.poll()).output).toBe("NoNewPrivs:\t0\n");
});

// Only root can change its groups and its bounding set.
const testAsRoot = process.geteuid() === 0 ? testWith("setpriv") : () => {};

testAsRoot("a job has its own caller's groups and capabilities", async () => {
  const place = await connected();
  await start(place.hawser, "sleep 600");
  const inGroup = await execVia(place, cliUnder("setpriv", "--groups", "4242"), "id -G");
  expect(inGroup.output).toContain("4242");
  const probe = "grep CapBnd /proc/self/status";
  const dropped = await execVia(place, cliUnder("setpriv", "--bounding-set", "-chown"), probe);
  expect(dropped.output).not.toBe((await place.hawser.exec({ command: probe })).output);
});

testWith("bwrap")("a background job in a sandbox that ends with the call is warned of", async () => {
  const place = world();
  const sandbox = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-pid", "--die-with-parent"];
  const { note } = await execVia(place, cliUnder(...sandbox), "sleep 600", ["--background"]);
  expect(note).toMatch(/inside a sandbox, and dies when that ends/);
});
