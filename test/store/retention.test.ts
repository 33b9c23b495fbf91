import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { DEFAULT_RETENTION, expired } from "../../src/jobs/retention.js";
import { KIB, MIB } from "../../src/protocol/limits.js";
import { IN_MEMORY } from "../../src/store/format.js";
import { Store } from "../../src/store/store.js";
import { failure, startKeeperWith, writeSettings } from "../keeper/support.js";
import { connected, world } from "../support/hawser.js";
import { ended, start } from "../support/jobs.js";

const MINUTE_MS = 60_000;
const WEEK_MS = 7 * 24 * 60 * MINUTE_MS;

const exists = (job) => job.record().then(Boolean, ({ code }) => code !== "job_not_found");
const finished = async (hawser, command) => hawser.job((await hawser.exec({ command })).jobId);

/** The ids that default retention deletes of these jobs, which all started two weeks ago, in this order. */
function expiredOf(jobs) {
  const store = new Store(IN_MEMORY);
  const records = jobs.map(({ ageMs = 0, storedBytes = 1 }, index) => ({
    ...{ jobId: String(index), scope: "s", createdAt: Date.now() - 2 * WEEK_MS, storedBytes },
    ...{ ageMs, state: { status: "unknown", endedAt: Date.now() - ageMs } },
  }));
  for (const record of records) store.jobs.save({ ...record, state: { status: "running" }, storedBytes: undefined });
  for (const record of records.sort((a, b) => b.ageMs - a.ageMs)) store.jobs.save(record);
  return expired(store.jobs, store.jobs.storedBytes(), DEFAULT_RETENTION).map(({ id }) => Number(id));
}

test("ended jobs may fill 2 GiB, and past that the oldest go, no more than need to", () => {
  const halves = [{ storedBytes: 1024 * MIB }, { storedBytes: 1024 * MIB }];
  expect(expiredOf(halves)).toEqual([]);
  expect(expiredOf([{}, ...halves])).toEqual([0]);
  expect(expiredOf([...halves, {}])).toEqual([0]);
});

test("a job's age counts from its end, so a server that has just ended is not the first to go", () => {
  const servers = Array(150).fill({});
  expect(expiredOf([...servers, { ageMs: WEEK_MS + MINUTE_MS }])).toEqual([150]);
  expect(expiredOf([{}, { ageMs: MINUTE_MS, storedBytes: 2048 * MIB }])).toEqual([1]);
});

test("an ended job is kept for 7 days, and then goes with its log, its event and its key", async () => {
  const place = await connected();
  const { hawser } = place;
  const job = await ended(await start(hawser, "echo over", { key: "k" }));
  const later = async (ms) => {
    await stopKeeper(place.stateDir, false);
    await startKeeperWith(place, { preload: `const { now } = Date; Date.now = () => now() + ${ms};` });
  };
  await later(WEEK_MS - 10 * MINUTE_MS);
  expect((await job.log()).output).toBe("over\n");

  await later(WEEK_MS + MINUTE_MS);
  await expect.poll(() => exists(job)).toBe(false);
  expect(readdirSync(join(place.stateDir, "logs"))).toEqual([]);
  expect(await hawser.events.peek()).toEqual([]);
  expect((await hawser.exec({ command: "echo other", key: "k" })).output).toBe("other\n");
});

test("the size limit acts as soon as it is passed, and never on a job that runs or has leftovers", async () => {
  const place = world();
  writeSettings(place, { retention: { totalBytes: 250 * KIB } });
  const hawser = await place.connect();
  const print = (kib) => `yes | head -c ${kib * KIB}`;
  const running = await start(hawser, `${print(300)}; echo up; sleep 600`, { untilOutput: "up" });
  const withLeftover = await finished(hawser, `${print(300)}; sleep 600 &`);
  const jobs = [running, withLeftover, await finished(hawser, print(100)), await finished(hawser, print(100))];
  expect(await Promise.all(jobs.map(exists))).toEqual([true, true, true, true]);

  // Nobody collects this one.
  jobs.push(await ended(await start(hawser, print(100))));
  await expect.poll(() => Promise.all(jobs.map(exists))).toEqual([true, true, false, true, true]);
});

test("with no retention at all, a caller still gets the whole answer", async () => {
  const place = world();
  writeSettings(place, { retention: { days: 0, totalBytes: 0 } });
  const hawser = await place.connect();
  const results = await Promise.all(Array.from({ length: 20 }, (_, n) => hawser.exec({ command: `echo ${n}` })));
  expect(results.map(({ output }) => Number(output))).toEqual([...results.keys()]);
  await expect.poll(async () => (await hawser.list()).jobs).toEqual([]);
});

test("one caller cannot shorten retention for all, and a broken settings file deletes nothing", async () => {
  const place = await connected();
  await expect(place.connect({ retention: { days: 0 } })).rejects.toMatchObject(
    failure("invalid_settings", "config.json"),
  );
  const job = await finished(place.hawser, "true");
  await stopKeeper(place.stateDir, false);
  writeFileSync(join(place.stateDir, "config.json"), '{ "retention": { "days": 365 ');
  await startKeeperWith(place, { preload: `const { now } = Date; Date.now = () => now() + ${2 * WEEK_MS};` });
  await expect(job.record()).rejects.toMatchObject({ code: "invalid_settings" });
  writeSettings(place, { retention: { days: 365 } });
  expect(await exists(job)).toBe(true);
});
