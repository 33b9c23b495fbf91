import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeSettings } from "../keeper/support.js";
import { connected, world } from "../support/hawser.js";
import { ended, GATE, openGate } from "../support/jobs.js";
import { scratch } from "../support/scratch.js";
import { farSide, linked } from "./support.js";

const writer = { agentId: "a", conversationId: "c", turnId: "t", runId: "r" };

test("the last 256 KiB go to the state directory with their writer, at the end and not before", async () => {
  const far = farSide();
  const { there, hawser, stateDir } = await linked({ command: far.command });
  const { jobId } = await there(`seq 100000; ${GATE}`, { background: true, untilOutput: "^100000$" }, writer);
  expect(existsSync(join(stateDir, "mirror"))).toBe(false);
  openGate(far.home);
  await ended(hawser.job(jobId));

  const entry = join(stateDir, "mirror/test", jobId);
  const all = Array.from({ length: 100000 }, (_, index) => `${index + 1}\n`).join("");
  expect(readFileSync(`${entry}.log`, "utf8") === all.slice(-256 * 1024)).toBe(true);
  expect(JSON.parse(readFileSync(`${entry}.json`, "utf8"))).toEqual({ scope: "test", jobId, writer });
  await hawser.job(jobId).remove();
  expect(readdirSync(join(stateDir, "mirror/test"))).toEqual([]);
});

test("a job that turns unknown is mirrored, once", async () => {
  const far = farSide();
  const entries = [];
  const mirror = { write: (entry) => entries.push(entry) };
  const { there, hawser, killKeeper } = await linked({ command: far.command }, { mirror });
  const { jobId } = await there(`echo so far; ${GATE}`, { background: true, untilOutput: "far" }, writer);
  await far.killKeeper();
  openGate(far.home);
  await expect.poll(() => entries).toHaveLength(1);
  await hawser.list();
  await killKeeper();
  expect(await hawser.job(jobId).poll()).toMatchObject({ status: "unknown" });
  expect(entries).toEqual([
    { path: `test/${jobId}.log`, scope: "test", jobId, writer, bytes: Buffer.from("so far\n") },
  ]);
});

test("a far job that is removed while it runs is mirrored first", async () => {
  const dir = scratch();
  const { start } = await linked({ command: farSide().command }, { mirror: { dir } });
  const job = await start("echo so far; sleep 60", { untilOutput: "far" });
  expect(await job.remove()).toMatchObject({ exitReason: "manual-cancel" });
  expect(readFileSync(join(dir, `test/${job.jobId}.log`), "utf8")).toBe("so far\n");
});

test("local jobs are mirrored only where a mirror is set, whose directory is relative to its settings file", async () => {
  const { connect, dir, stateDir, read } = world({ "etc/settings.json": '{"mirror": {"dir": "job-logs"}}' });
  await (await connect()).exec({ command: "echo plain" });
  expect(existsSync(join(stateDir, "mirror"))).toBe(false);
  const hawser = await connect({ config: join(dir, "etc/settings.json") });
  const { jobId } = await hawser.exec({ command: "echo kept $A_TOKEN", env: { A_TOKEN: "fake-7c1e90-0b2d" } });
  await hawser.job(jobId).remove();
  expect(read(`etc/job-logs/test/${jobId}.log`)).toMatch(/^kept .*redacted/i);
});

test("entries in the state directory count toward its size limit", async () => {
  const place = world();
  writeSettings(place, { retention: { totalBytes: 300_000 }, mirror: {} });
  const hawser = await place.connect();
  await hawser.exec({ command: "yes | head -c 100000" });
  const { jobId } = await hawser.exec({ command: "yes | head -c 100000" });
  await expect.poll(() => readdirSync(join(place.stateDir, "mirror/test"))).toEqual([`${jobId}.json`, `${jobId}.log`]);
});

test("any scope becomes one directory of its own inside the mirror", async () => {
  const { connect } = world();
  const dir = scratch();
  const scopes = ["..", "../up", "/a/b", "%2Fa%2Fb", "é".repeat(300), "é".repeat(301)];
  for (const scope of scopes) await (await connect({ scope, mirror: { dir } })).exec({ command: "true" });
  expect(readdirSync(dir).map((name) => readdirSync(join(dir, name)).length)).toEqual(scopes.map(() => 2));
});

test("a directory that cannot be written changes no outcome, and is tried again, by the next keeper too", async () => {
  const dir = join(scratch(), "mirror");
  writeFileSync(dir, "in the way");
  const { hawser, killKeeper } = await connected({ mirror: { dir } });
  const { jobId, ...result } = await hawser.exec({ command: "echo hi" });
  expect(result).toMatchObject({ status: "completed", exitCode: 0 });
  await killKeeper();
  await hawser.list();
  rmSync(dir);
  await expect.poll(() => readFileSync(join(dir, `test/${jobId}.log`), "utf8")).toBe("hi\n");
});

test("a host's write that throws is called again", async () => {
  const calls = [];
  const write = async ({ bytes }) => {
    if (calls.push(String(bytes)) === 1) throw new Error("The bucket is down.");
  };
  const { hawser } = await connected({ mirror: { write } });
  expect(await hawser.exec({ command: "echo hi" })).toMatchObject({ exitCode: 0 });
  await expect.poll(() => calls).toEqual(["hi\n", "hi\n"]);
});

test("the next host writes what ended in its absence, and not what the last one wrote as it closed", async () => {
  const { connect, dir } = world();
  const written = [];
  const mirror = { write: ({ bytes }) => new Promise(setImmediate).then(() => written.push(String(bytes))) };
  const first = await connect({ mirror });
  const { jobId } = await first.exec({ command: `${GATE}; echo late`, background: true });
  await first.exec({ command: "echo early" });
  await first.close();
  openGate(dir);
  await ended((await connect()).job(jobId));
  await connect({ mirror });
  await expect.poll(() => written).toEqual(["early\n", "late\n"]);
});
