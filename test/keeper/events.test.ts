import { expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected } from "../support/hawser.js";
import { ended, GATE, openGate, start } from "../support/jobs.js";
import { rawConnection } from "./support.js";

const idsOf = (events = []) => events.map(({ jobId }) => jobId);
const standing = async (hawser) => idsOf(await hawser.events.peek());

test("a job that was handed back makes one event, with its exit label and the end of its output", async () => {
  const place = await connected();
  const { hawser } = place;
  await hawser.exec({ command: "echo seen by its caller; exit 1" });
  const { jobId } = await hawser.exec({ command: `${GATE}; seq 100 200; exit 7`, waitMs: 0 });
  openGate(place.dir);
  await ended(hawser.job(jobId));

  const events = await hawser.events.peek();
  expect(events).toMatchObject([{ jobId, status: "completed", exitCode: 7 }]);
  expect(events[0].text).toMatch(/code 7\.\n191\n[\d\n]*200$/);
  expect((await place.cli(["events"])).stdout).toContain(events[0].text);
});

test("a job makes its event under a waiting poll too, and the poll consumes it", async () => {
  const place = await connected();
  const job = await start(place.hawser, `${GATE}; exit 7`);
  const feed = place.hawser.events[Symbol.asyncIterator]();
  const polled = job.poll();
  await job.record();
  openGate(place.dir);
  expect((await feed.next()).value).toMatchObject({ jobId: job.jobId, exitCode: 7 });
  expect((await polled).exitCode).toBe(7);
  expect(await standing(place.hawser)).toEqual([]);
  await feed.return();
});

test("a quiet success makes an event only on request, and a failure unless events are off", async () => {
  const { connect } = await connected();
  const commands = ["true", "echo hi", "false", "kill -9 $$"];
  for (const [notify, told] of [
    [undefined, commands.slice(1)],
    [{ emptySuccess: false }, commands.slice(1)],
    [{ emptySuccess: true }, commands],
    [false, []],
  ]) {
    const hawser = await connect({ notify, scope: `notify ${JSON.stringify(notify)}` });
    for (const command of commands) await ended(await start(hawser, command));
    expect((await hawser.events.peek()).map(({ command }) => command)).toEqual(told);
  }
});

test("an answer that holds the outcome consumes that job's event, and no other", async () => {
  const { hawser } = await connected();
  const bystander = await ended(await start(hawser, "exit 1"));
  const consumers = [
    async (job) => (await ended(job)).poll(),
    async (job) => (await ended(job)).kill(),
    async (job) => (await ended(job)).remove(),
    async (job) => expect(await hawser.events.ack((await ended(job)).jobId)).toBe(true),
  ];
  for (const consume of consumers) await consume(await start(hawser, "exit 2"));
  for (const consume of [
    (job) => job.kill(),
    (job) => job.remove(),
    (job) => job.write({ data: "x\n", untilOutput: "never" }),
    (job) => job.submit({ untilOutput: "never" }),
    (job) => job.sendKeys({ keys: ["Enter"], untilOutput: "never" }),
    (job) => job.paste({ data: "x\n", untilOutput: "never" }),
  ]) {
    const job = await start(hawser, "read x; exit 2", { pty: true });
    expect((await consume(job)).exitCode).toBeDefined();
  }
  expect(await standing(hawser)).toEqual([bystander.jobId]);
});

test("reading a job, or an answer without its outcome, leaves its event", async () => {
  const { hawser } = await connected();
  const job = await start(hawser, "sleep 600", { pty: true });
  await job.poll({ waitMs: 0 });
  await job.kill({ waitMs: 0 });
  await ended(job);
  await Promise.all([job.log(), job.search({ pattern: "x" }), job.screen(), hawser.list(), hawser.task(job.jobId)]);
  expect(await standing(hawser)).toEqual([job.jobId]);
  expect([await hawser.events.ack(job.jobId), await hawser.events.ack(job.jobId)]).toEqual([true, false]);
});

test("an event is announced once, to the reader that started the job, and stays until it is consumed", async () => {
  const place = await connected();
  const { hawser } = place;
  const starter = { conversationId: "starter" };
  const { jobId } = await ended(await start(hawser, "echo over; exit 5", {}, starter));
  await place.killKeeper();

  expect((await hawser.exec({ command: "true" }, { conversationId: "other" })).events).toBeUndefined();
  const next = await hawser.exec({ command: "true" }, starter);
  expect(idsOf(next.events)).toEqual([jobId]);
  expect(renderResult(next)).toContain("code 5.\nover");
  expect((await hawser.list({}, starter)).events).toBeUndefined();
  await place.killKeeper();
  expect((await hawser.list({}, starter)).events).toBeUndefined();
  expect(await standing(hawser)).toEqual([jobId]);
});

test("many events are announced over several results, each once and in order", async () => {
  const place = await connected();
  const { hawser } = place;
  const jobs = await Promise.all(Array.from({ length: 25 }, () => start(hawser, "read x; exit 1")));
  for (const job of jobs) {
    process.kill((await job.record()).pid);
    await ended(job);
  }
  const batches = [];
  for (let call = 0; call < 4; call++) batches.push(idsOf((await hawser.list()).events));
  expect(batches.map(({ length }) => length)).toEqual([10, 10, 5, 0]);
  expect(batches.flat()).toEqual(idsOf(jobs));
});

/** Polls from a connection that never takes the answer. Resolves with a way to drop it. */
async function pollWithoutReceipt(place, jobId) {
  const { socket, peer, open } = await rawConnection(place);
  await open();
  socket.pause();
  peer.call("poll", { jobId }).catch(() => {});
  await expect.poll(() => standing(place.hawser)).not.toContain(jobId);
  return () => socket.destroy();
}

test("an answer that never arrives consumes no event and no output, and announces nothing", async () => {
  const place = await connected();
  const jobs = [await start(place.hawser, `${GATE}; echo a`), await start(place.hawser, `${GATE}; echo b`)];
  openGate(place.dir);
  await Promise.all(jobs.map((job) => ended(job)));
  (await pollWithoutReceipt(place, jobs[0].jobId))();

  await expect.poll(() => standing(place.hawser)).toHaveLength(2);
  expect(await jobs[0].poll()).toMatchObject({ output: "a\n", events: [{ jobId: jobs[1].jobId }] });
});

test("an answer that never arrives does not bring back a job that was removed meanwhile", async () => {
  const place = await connected();
  const { hawser } = place;
  const job = await ended(await start(hawser, "echo a"));
  const witness = await ended(await start(hawser, "echo b"));
  const drops = [await pollWithoutReceipt(place, job.jobId), await pollWithoutReceipt(place, witness.jobId)];
  // So many others come between that the job is no longer in memory.
  await Promise.all(Array.from({ length: 20 }, () => hawser.exec({ command: "true" })));
  await job.remove();
  for (const drop of drops) drop();

  await expect.poll(() => standing(hawser)).toEqual([witness.jobId]);
  await expect(job.record()).rejects.toMatchObject({ code: "job_not_found" });
});

test("poll with no job gives each of the reader's endings once, quiet successes too", async () => {
  const place = await connected();
  const { hawser } = place;
  await ended(await start(hawser, "exit 1", {}, { conversationId: "other" }));
  const quiet = await ended(await start(hawser, "true"));
  const slow = await start(hawser, `${GATE}; echo late`);

  expect(await hawser.poll()).toMatchObject({ jobId: quiet.jobId, exitCode: 0 });
  expect(await hawser.poll({ waitMs: 0 })).toMatchObject({ jobs: [{ jobId: slow.jobId, status: "running" }] });
  const waiting = hawser.poll();
  openGate(place.dir);
  expect(await waiting).toMatchObject({ jobId: slow.jobId, output: "late\n" });
  expect(await hawser.poll()).toMatchObject({
    jobs: [],
    note: expect.stringContaining("None of your jobs is running"),
  });
});

test("a task is a view of its job's record", async () => {
  const { hawser } = await connected();
  const running = await start(hawser, "sleep 600");
  const statusOf = async (job) => (await hawser.task(job.jobId)).status;
  expect(await statusOf(running)).toBe("running");
  await running.kill();
  expect(await statusOf(running)).toBe("cancelled");
  for (const [command, status, params] of [
    ["true", "succeeded"],
    ["exit 1", "failed"],
    ["kill -SEGV $$", "failed"],
    [undefined, "failed", { argv: ["/no/such/program"] }],
    ["sleep 600", "timed-out", { timeoutSec: 0.05 }],
  ]) {
    expect(await statusOf(await ended(await start(hawser, command, params)))).toBe(status);
  }
  await running.remove();
  await expect(statusOf(running)).rejects.toMatchObject({ code: "job_not_found" });
});

test("a loop that falls behind is sent a few hundred events, and has the rest in order once it goes on", async () => {
  const place = await connected();
  const { open, peer } = await rawConnection(place);
  await open();
  const had = [];
  let goOn = () => {};
  const stalled = new Promise((resolve) => (goOn = resolve));
  peer.call("follow-events", {}, { onItem: ({ event }) => had.push(event.jobId) && stalled }).catch(() => {});
  await peer.call("list", {});

  await Promise.all(Array.from({ length: 600 }, () => place.hawser.exec({ argv: ["false"], background: true })));
  await expect.poll(() => standing(place.hawser)).toHaveLength(600);
  await peer.call("list", {});
  expect(had).toHaveLength(256);
  goOn();
  await expect.poll(() => had).toEqual(await standing(place.hawser));
});
