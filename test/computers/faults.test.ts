import { describe, expect, test } from "vitest";
import { CLI, gone } from "../support/hawser.js";
import { ended, GATE, openGate } from "../support/jobs.js";
import { cabled, firstWith } from "./support.js";

const COUNTED = "echo run >> starts; echo done";
const unreachable = { code: "computer_unreachable" };

describe("a link that breaks in mid-launch", () => {
  test.for(["cutOutward", "cutInward"])("starts the job once (%s)", async (side) => {
    const { there, link, far } = await cabled();
    link[side] = firstWith("done");
    const result = await there(COUNTED);
    expect(result).toMatchObject({ exitCode: 0, output: "done\n" });
    expect(result.note).toBeUndefined();
    expect([far.read("starts"), link.connections]).toEqual(["run\n", 2]);
  });

  test.for(["cutOutward", "cutInward"])("and stays down leaves an intent that a retry finds (%s)", async (side) => {
    const { there, link, far, hawser, killKeeper } = await cabled();
    link[side] = firstWith("done", () => (link.down = true));
    await expect(there(COUNTED, { key: "k" })).rejects.toMatchObject(unreachable);
    await killKeeper();
    expect(await hawser.list()).toMatchObject({ jobs: [{ status: "starting" }], note: expect.stringContaining("far") });
    link.plug();
    expect(await there(COUNTED, { key: "k" })).toMatchObject({ exitCode: 0, output: "done\n" });
    expect(far.read("starts")).toBe("run\n");
  });

  test("does not take a job that was deleted there for one that never ran", async () => {
    const { there, link, far, cli } = await cabled();
    link.cutInward = firstWith("done", () => (link.down = true));
    const { details } = await there(COUNTED, { key: "k" }).catch((error) => error);
    expect((await cli(["remove", details.jobId, "--state-dir", far.stateDir])).code).toBe(0);
    link.plug();
    expect(await there(COUNTED, { key: "k" })).toMatchObject({ status: "unknown" });
    expect(far.read("starts")).toBe("run\n");
  });

  test("never starts a job later whose caller was told of the failure", async () => {
    const { there, link, far, hawser } = await cabled();
    link.cutOutward = firstWith("done", () => (link.down = true));
    await expect(there(COUNTED)).rejects.toMatchObject(unreachable);
    link.plug();
    expect(await hawser.poll()).toMatchObject({
      exitReason: "launch-error",
      note: expect.stringContaining("never reached"),
    });
    expect(far.read("starts")).toBeUndefined();
  });
});

test("a key names one computer", async () => {
  const { there, hawser } = await cabled();
  await there("true", { key: "k", workdir: "/" });
  await expect(hawser.exec({ command: "true", key: "k", workdir: "/" })).rejects.toMatchObject({
    code: "key_conflict",
  });
});

test("an answer that is lost on the link comes again, and none comes twice", async () => {
  const { start, link } = await cabled();
  const job = await start("for i in 1 2 3; do echo line-$i; read; done");
  let output = "";
  for (const line of ["line-1", "line-2", "line-3"]) {
    link.cutInward = firstWith(`"output":"${line}`);
    output += (await job[line === "line-1" ? "poll" : "submit"]({ untilOutput: line })).output;
  }
  expect([output, link.connections]).toEqual(["line-1\nline-2\nline-3\n", 4]);
});

test("a raw stream goes on across a break without a seam", async () => {
  const { start, link, cli, far } = await cabled();
  const job = await start(`seq 200000; ${GATE}`);
  await job.poll({ untilOutput: "^200000$" });
  let bytes = 0;
  link.cutInward = (chunk) => {
    bytes += chunk.length;
    if (bytes > 800_000) openGate(far.home);
    return bytes > 800_000 && link.connections === 1;
  };
  const { stdout } = await cli(["log", job.jobId, "--raw", "--follow"]);
  expect(stdout === Array.from({ length: 200000 }, (_, index) => `${index + 1}\n`).join("")).toBe(true);
  expect(link.connections).toBe(2);
});

/** True once in each `size` bytes, and never for a chunk as small as a greeting. */
function every(size) {
  let bytes = 0;
  return ({ length }) => {
    bytes += length;
    if (bytes < size || length < 4096) return false;
    bytes = 0;
    return true;
  };
}

/** Resolves once the near side has tried the link twice more in vain. */
function refused(link) {
  const { refusals } = link;
  return expect.poll(() => link.refusals).toBeGreaterThan(refusals + 1);
}

describe("across a break", () => {
  test.for(["cutOutward", "cutInward"])("input and a signal arrive once (%s)", async (side) => {
    const { start, link, far } = await cabled();
    const job = await start(
      "trap 'echo signal >> got' USR1; echo up; while :; do read x && echo $x >> got && echo $x; done",
      {
        untilOutput: "up",
      },
    );
    link[side] = firstWith("typed");
    expect((await job.submit({ data: "typed", untilOutput: "typed\n" })).output).toBe("typed\n");
    link[side] = firstWith("SIGUSR1");
    await job.kill({ signal: "SIGUSR1", waitMs: 0 });
    await job.submit({ data: "last", untilOutput: "last" });
    await expect.poll(() => far.read("got").split("\n").sort()).toEqual(["", "last", "signal", "typed"]);
    expect(link.connections).toBe(3);
  });

  test("run passes every byte once, in both directions", async () => {
    const { link, cli } = await cabled();
    const input = Array.from({ length: 300_000 }, (_, index) => `${index}\n`).join("");
    link.cutInward = every(700_000);
    link.cutOutward = every(1_100_000);
    const { code, stdout } = await cli(["run", "--computer", "far", "--", "sh", "-c", "cat; exit 5"], { input });
    expect([code, stdout === input]).toEqual([5, true]);
    expect(link.connections).toBeGreaterThan(3);
  });

  test("a live stream stays exact, also what the job printed before it ended meanwhile", async () => {
    const { start, link } = await cabled();
    const job = await start("read; echo first $DEMO_TOKEN; seq 1000000", { env: { DEMO_TOKEN: "fake-7c1e90-0b2d" } });
    const chunks = job.stream().toArray();
    await job.log();
    const [early, late] = [firstWith("first"), firstWith("\n999990\n")];
    link.cutInward = (chunk) => early(chunk) || late(chunk);
    await job.submit({ waitMs: 0 });
    const numbers = Array.from({ length: 1_000_000 }, (_, index) => `${index + 1}\n`).join("");
    expect(Buffer.concat(await chunks).toString() === `first fake-7c1e90-0b2d\n${numbers}`).toBe(true);
    expect(link.connections).toBeGreaterThan(1);
  });

  test("a stream waits for a link that is down for a moment", async () => {
    const { start, link, far } = await cabled();
    const job = await start(`${GATE}; echo meanwhile`);
    const chunks = job.stream().toArray();
    await job.log();
    link.unplug();
    openGate(far.home);
    await expect.poll(() => link.refusals).toBeGreaterThan(1);
    link.plug();
    expect(Buffer.concat(await chunks).toString()).toBe("meanwhile\n");
  });

  test.for([
    ["a pipe", ""],
    ["a terminal", "--pty"],
  ])("what run reads from %s while the link is down arrives, in order", async ([, flag]) => {
    const { link, hawser, stateDir } = await cabled();
    const command = `"$NODE" "$CLI" run --computer far ${flag} -- sh -c 'echo up; read x; echo got-$x'`;
    const env = { HAWSER_HOME: stateDir, HAWSER_SCOPE: "test", NODE: process.execPath, CLI };
    const started = await hawser.exec({ command, env, background: true, pty: flag !== "", untilOutput: "^up" });
    const person = hawser.job(started.jobId);
    link.unplug();
    await refused(link);
    for (const data of "abc") {
      await person.write({ data, waitMs: 0 });
      await refused(link);
    }
    link.plug();
    const { output } = await person.submit({ data: "d", untilOutput: "got-.*\n", waitMs: 10_000 });
    expect(output).toContain("got-abcd\n");
  });

  test("an attached terminal goes on", async () => {
    const { there, link, hawser, stateDir } = await cabled();
    const far = hawser.job((await there("read -p '> ' x; echo got-$x; read", { pty: true })).jobId);
    const argv = [process.execPath, CLI, "attach", far.jobId];
    const env = { HAWSER_HOME: stateDir, HAWSER_SCOPE: "test" };
    const person = hawser.job((await hawser.exec({ argv, env, pty: true, untilOutput: "^>" })).jobId);
    link.cutInward = firstWith("got-");
    await person.submit({ data: "one", untilOutput: "got-one" });
    await person.submit({ untilOutput: "never", waitMs: 60_000 });
    await ended(person);
    const { output, exitCode } = await person.log();
    expect([output.match(/got-one/g), exitCode, link.connections]).toEqual([["got-one"], 0, 2]);
  });

  test("a stream that cannot go on is an error, and never a gap", async () => {
    const { start, far } = await cabled();
    const job = await start(`${GATE}; echo missed`);
    const chunks = job.stream().toArray();
    chunks.catch(() => {});
    await job.log();
    await far.killKeeper();
    await expect(chunks).rejects.toMatchObject({ ...unreachable, message: expect.stringContaining("keeper ended") });
    openGate(far.home);
  });
});

test("while the link is down calls give the last known state, and the job goes on", async () => {
  const { start, link, far, hawser } = await cabled();
  const job = await start(`echo a; ${GATE}; echo b; touch over; exit 6`);
  await job.poll({ untilOutput: "a" });
  link.unplug();
  const told = { ...unreachable, message: expect.stringContaining(`Job ${job.jobId} was last known to be running`) };
  await expect(job.poll()).rejects.toMatchObject(told);
  await expect(job.kill()).rejects.toMatchObject({ ...told, details: { jobId: job.jobId, status: "running" } });
  openGate(far.home);
  await expect.poll(() => far.read("over")).toBe("");
  expect((await hawser.list()).jobs).toMatchObject([{ status: "running" }]);
  link.plug();
  await expect.poll(() => hawser.events.peek()).toMatchObject([{ exitCode: 6 }]);
  expect(await job.poll()).toMatchObject({ exitCode: 6, output: "b\n" });
});

test("a link that falls silent is given up, however long the call would wait", async () => {
  const { start, link } = await cabled();
  const job = await start("sleep 60");
  link.frozen = true;
  await expect(job.poll({ waitMs: 600_000 })).rejects.toMatchObject(unreachable);
});

test("an aborted launch kills its job, even if the link is down just then", async () => {
  const { there, link, far } = await cabled();
  const controller = new AbortController();
  const running = there("echo $$ > pid; exec sleep 60", {}, { signal: controller.signal });
  await expect.poll(() => far.read("pid")).toMatch(/\n/);
  link.cutOutward = firstWith("cancel");
  controller.abort();
  await expect(running).rejects.toMatchObject({ code: "cancelled" });
  await gone(Number(far.read("pid")));
});

test("a job outlives this side's keeper, and the next one tells its end", async () => {
  const { start, far, killKeeper, cli, hawser } = await cabled();
  const job = await start(`echo a; ${GATE}; echo b; exit 6`);
  await job.poll({ untilOutput: "a" });
  await killKeeper();
  expect(await job.record()).toMatchObject({ status: "running" });
  expect((await cli(["keeper", "stop"])).code).toBe(0);
  openGate(far.home);
  await expect.poll(() => hawser.events.peek()).toMatchObject([{ exitCode: 6 }]);
  expect(await job.poll()).toMatchObject({ exitCode: 6, output: "b\n" });
});

describe("once the generation has moved", () => {
  test("an unfinished job is unknown, with its log and its leftovers", async () => {
    const { start, far, hawser } = await cabled();
    const job = await start("echo a; exec sleep 60");
    const { pid } = await job.poll({ untilOutput: "a" });
    await far.killKeeper();
    expect(await job.poll()).toMatchObject({
      status: "unknown",
      note: expect.stringContaining("not running"),
      tail: "a\n",
    });
    await job.kill();
    await gone(pid);
    expect(await hawser.task(job.jobId)).toMatchObject({ status: "lost" });
  });

  test("an outcome that the far side had recorded stands", async () => {
    const { start, link, far, cli } = await cabled();
    const job = await start(`${GATE}; exit 6`);
    link.unplug();
    openGate(far.home);
    expect((await cli(["poll", job.jobId, "--state-dir", far.stateDir])).code).toBe(6);
    await far.killKeeper();
    link.plug();
    expect(await job.poll()).toMatchObject({ status: "completed", exitCode: 6 });
  });

  test("after a wipe the unknown is stored, nothing runs again, and ended jobs keep their logs", async () => {
    const { start, there, link, far, hawser, killKeeper } = await cabled();
    const long = hawser.job((await there("seq 200000")).jobId);
    const command = `echo run >> starts; echo up; ${GATE}`;
    const job = await start(command, { key: "k", untilOutput: "up" });
    link.unplug();
    await far.wipe();
    openGate(far.home);
    expect(await long.log({ limit: 1 })).toMatchObject({ output: "200000\n", note: expect.stringContaining("copy") });
    link.plug();
    await ended(job);
    expect(await long.log({ offset: 199999 })).toMatchObject({ output: "199999\n200000\n", totalLines: 200000 });
    expect((await long.log({ offset: 100000, limit: 1 })).note).toContain("gap");

    link.unplug();
    await killKeeper();
    expect(await there(command, { key: "k" })).toMatchObject({ jobId: job.jobId, status: "unknown" });
    expect(far.read("starts")).toBe("run\n");
  });
});

test("a job on a computer that is gone for good can be removed once the settings drop that", async () => {
  const { start, link, connect } = await cabled();
  const job = await start("sleep 60");
  link.unplug();
  await expect(job.remove()).rejects.toMatchObject(unreachable);
  const without = await connect({ computers: {} });
  expect((await without.job(job.jobId).remove()).note).toContain("stays there");
  expect((await without.list()).jobs).toEqual([]);
});
