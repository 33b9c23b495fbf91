import { describe, expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected, gone, isAlive } from "../support/hawser.js";
import { ended, GATE, openGate, start, tunedTest } from "../support/jobs.js";

const pidsIn = (text) => text.match(/\d+/g).map(Number);

describe("the outcome", () => {
  test.for([
    ["exit 7", { status: "completed", exitReason: "exit", exitCode: 7 }, "code 7"],
    ["exit 137", { status: "completed", exitReason: "exit", exitCode: 137 }, "code 137"],
    [
      "echo half; kill -9 $$",
      { status: "failed", exitReason: "signal", exitCode: 137, signal: "SIGKILL" },
      "signal SIGKILL",
    ],
    [
      "sh -c 'kill -SEGV $$'",
      { status: "failed", exitReason: "signal", exitCode: 139, signal: "SIGSEGV" },
      "signal SIGSEGV",
    ],
  ])("of `%s` is the same wherever it is read", async ([command, outcome, label]) => {
    const { hawser } = await connected();
    const direct = await hawser.exec({ command });
    expect(direct).toMatchObject(outcome);
    expect(renderResult(direct)).toBe(`${direct.output}Process exited with ${label}.`);

    const job = await start(hawser, command);
    await ended(job);
    const [event] = await hawser.events.peek();
    expect(event.text).toContain(`Process exited with ${label}.`);
    const listed = (await hawser.list()).jobs.find(({ jobId }) => jobId === job.jobId);
    for (const told of [event, listed, await job.log(), await job.record(), await job.poll(), await job.kill()]) {
      expect(told).toMatchObject(outcome);
    }
  });

  test("of a timeout is a failure, even where the program exits 0", async () => {
    const { hawser } = await connected();
    const result = await hawser.exec({ command: "trap 'exit 0' TERM; sleep 60 & wait", timeoutSec: 1 });
    expect(result).toMatchObject({ status: "failed", exitReason: "timeout", exitCode: 0 });
    expect(renderResult(result)).toContain("Process exited with code 0. It timed out after 1 s and was killed.");
  });

  test("of a job that falls silent is a timeout, with idleTimeoutSec", async () => {
    const { hawser } = await connected();
    const result = await hawser.exec({ command: "echo last; sleep 60", idleTimeoutSec: 1 });
    expect(result).toMatchObject({ exitReason: "timeout", output: "last\n" });
  });

  test("comes with all that was written before the end, every time", async () => {
    const { hawser } = await connected();
    const results = await Promise.all(
      Array.from({ length: 100 }, () => hawser.exec({ command: "seq 30000; printf LAST" })),
    );
    for (const result of results)
      expect(result).toMatchObject({ totalLines: 30001, output: expect.stringMatching(/30000\nLAST$/) });
  });
});

describe("kill", () => {
  test("is recorded once, and leaves the output readable", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "echo before; sleep 60; echo after", { untilOutput: "before" });
    const killed = await job.kill();
    expect(killed).toMatchObject({ status: "failed", exitReason: "manual-cancel", exitCode: 143 });
    expect(renderResult(killed)).toBe("Process exited with code 143. It was killed.");
    expect(await job.kill()).toEqual(killed);
    expect((await job.log()).output).toBe("before\n");
  });

  test("with no wait only asks, and a poll has the outcome", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "sleep 60");
    expect(renderResult(await job.kill({ waitMs: 0 }))).toContain(`Termination requested for job ${job.jobId}.`);
    expect(await job.poll()).toMatchObject({ exitReason: "manual-cancel" });
  });

  test("ends other groups, stopped processes and those that ignore SIGTERM, and no other job", async () => {
    const { hawser } = await connected();
    const bystander = await hawser.exec({ command: "sleep 60", background: true });
    const command =
      "set -m; sleep 60 & echo $!; kill -STOP $!; (trap '' TERM; echo ready; sleep 60) & echo $! all; wait; sleep 60";
    const job = await start(hawser, command, { untilOutput: "(?s)ready.*all|all.*ready" });
    const pids = (await job.log()).output.match(/^\d+/gm).map(Number);
    expect(await job.kill()).not.toHaveProperty("leftovers");
    expect(pids.map(isAlive)).toEqual([false, false]);
    expect(isAlive(bystander.pid)).toBe(true);
  });

  tunedTest("ends a daemon that cleared its environment and forked twice", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "(env -i setsid sh -c 'sleep 60 & echo $!' &); sleep 60", {
      untilOutput: "\\d\\n",
    });
    const [daemon] = pidsIn((await job.log()).output);
    await job.kill();
    expect(isAlive(daemon)).toBe(false);
  });

  test("by a timeout leaves nothing, where a child ignores SIGTERM", async () => {
    const { hawser } = await connected();
    const result = await hawser.exec({ command: "(trap '' TERM; sleep 60) & echo $!; wait", timeoutSec: 1 });
    expect(result).toMatchObject({ exitReason: "timeout" });
    expect(result).not.toHaveProperty("leftovers");
    expect(isAlive(pidsIn(result.output)[0])).toBe(false);
  });

  test("with a signal sends only that, and a job that lives on ends as itself", async () => {
    const { hawser, dir } = await connected();
    const command = `trap 'echo reloaded' HUP; echo ready; { ${GATE}; } 2>/dev/null`;
    const job = await start(hawser, command, { untilOutput: "ready" });
    expect(await job.kill({ signal: "hup", waitMs: 0 })).toMatchObject({
      status: "running",
      note: `Sent SIGHUP to job ${job.jobId}.`,
    });
    expect(await job.poll({ untilOutput: "reloaded" })).toMatchObject({ met: true, status: "running" });
    openGate(dir);
    expect(await job.poll()).toMatchObject({ status: "completed" });
  });

  test("with a signal that pauses or resumes the job does not wait for its end", async () => {
    const { hawser, dir } = await connected();
    const job = await start(hawser, GATE);
    await job.kill({ signal: "STOP" });
    openGate(dir);
    expect(await job.kill({ signal: "CONT" })).toMatchObject({ status: "running" });
    expect(await job.poll()).toMatchObject({ status: "completed" });
  });

  test("with a signal that ends the job is a cancellation, and an unknown one is refused", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "echo ready; exec sleep 60", { untilOutput: "ready" });
    await expect(job.kill({ signal: "SIGNOPE" })).rejects.toThrow('Unknown signal "SIGNOPE". Use SIGHUP, SIGINT');
    expect(await job.kill({ signal: "-9" })).toMatchObject({ exitReason: "manual-cancel", exitCode: 137 });
  });
});

test("leftovers are named, keep logging, and are killed without changing the outcome", async () => {
  const { hawser, dir } = await connected();
  const result = await hawser.exec({ command: `set -m; (${GATE}; echo late; exec sleep 60) & echo launched $!` });
  const [pid] = pidsIn(result.output);
  expect(result).toMatchObject({ status: "completed", exitCode: 0 });
  expect(renderResult(result)).toContain(`Left running: pid ${pid}, `);

  openGate(dir);
  const job = hawser.job(result.jobId);
  await expect.poll(async () => (await job.log()).output).toContain("late");
  await expect.poll(async () => (await hawser.list()).jobs[0].leftovers).toEqual([{ pid, command: "sleep 60" }]);
  const killed = await job.kill();
  expect(killed).toMatchObject({ status: "completed", exitCode: 0 });
  expect(killed).not.toHaveProperty("leftovers");
  expect(isAlive(pid)).toBe(false);
});

tunedTest("a detached child that holds the pipe does not hold the call", async () => {
  const { hawser } = await connected();
  const result = await hawser.exec({ command: "setsid sleep 600 & echo launched" });
  expect(result).toMatchObject({ output: "launched\n", exitCode: 0, leftovers: [{ pid: expect.any(Number) }] });
});

test("remove kills a job, and deletes its record and log", async () => {
  const { hawser } = await connected();
  const { jobId, pid } = await hawser.exec({ command: "echo a; sleep 60", background: true });
  expect((await hawser.job(jobId).remove()).note).toContain(`Removed job ${jobId}.`);
  expect(isAlive(pid)).toBe(false);
  await expect(hawser.job(jobId).log()).rejects.toMatchObject({ code: "job_not_found" });
  expect(await hawser.list()).toEqual({ jobs: [] });
});

describe("a job whose id nobody has", () => {
  const firstJob = async (hawser) => {
    await expect.poll(async () => (await hawser.list()).jobs).toHaveLength(1);
    return (await hawser.list()).jobs[0];
  };

  test("is killed when its call is aborted, and makes no event", async () => {
    const { hawser } = await connected();
    const controller = new AbortController();
    const call = hawser.exec({ command: "sleep 60", key: "even with a key" }, { signal: controller.signal });
    const { jobId, pid } = await firstJob(hawser);
    controller.abort();
    await expect(call).rejects.toMatchObject({ code: "cancelled" });
    await gone(pid);
    await ended(hawser.job(jobId));
    expect(await hawser.events.peek()).toEqual([]);
  });

  test("is killed when its caller disappears, unless it has a key", async () => {
    const { hawser, host } = await connected();
    const caller = host(`const hawser = await connect();
      await Promise.all([hawser.exec({ command: "sleep 60" }), hawser.exec({ command: "sleep 61", key: "k" })]);`);
    await expect.poll(async () => (await hawser.list()).jobs).toHaveLength(2);
    caller.kill("SIGKILL");
    const states = async () => Object.fromEntries((await hawser.list()).jobs.map((job) => [job.command, job.status]));
    await expect.poll(states).toEqual({ "sleep 60": "failed", "sleep 61": "running" });
  });

  test("is never started by a call that was aborted already", async () => {
    const { hawser } = await connected();
    await expect(hawser.exec({ command: "true" }, { signal: AbortSignal.abort() })).rejects.toMatchObject({
      code: "cancelled",
    });
    expect((await hawser.list()).jobs).toEqual([]);
  });
});
