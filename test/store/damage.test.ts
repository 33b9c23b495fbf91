import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { failure } from "../keeper/support.js";
import { connected, world } from "../support/hawser.js";
import { start } from "../support/jobs.js";

const PAGE = 4096;

function setAside({ stateDir }) {
  const names = readdirSync(stateDir).filter((name) => /^jobs\.db\.damaged-\d+$/.test(name));
  return names.map((name) => join(stateDir, name));
}

/** A stopped keeper's store with one job in it, after `damage` has changed its bytes. */
async function damaged(damage) {
  const place = await connected();
  const { jobId } = await place.hawser.exec({ command: "echo before", key: "k" });
  await stopKeeper(place.stateDir, false);
  const path = join(place.stateDir, "jobs.db");
  const bytes = damage(readFileSync(path));
  writeFileSync(path, bytes);
  return { ...place, jobId, bytes };
}

const replacing = (from, to) => (bytes) => Buffer.from(bytes.toString("latin1").replaceAll(from, to), "latin1");

test.each([
  ["is no database", () => Buffer.from("not a database, and longer than a header would be\n".repeat(9))],
  ["is empty", () => Buffer.alloc(0)],
  ["is cut short", (bytes) => bytes.subarray(0, PAGE * 2.5)],
  ["has its pages overwritten", (bytes) => bytes.fill(0xff, PAGE)],
  ["has lost a table", replacing("endings", "endingz")],
  ["has a record that is not text", replacing("echo before", "echo \xff\xfefore")],
  ["has a record that is not JSON", replacing('"state":{', '"state"?{')],
])("a store that %s is reported once and set aside as it is, and work goes on", async (_, damage) => {
  const place = await damaged(damage);
  const { note } = await place.hawser.list();
  const [aside, ...others] = setAside(place);
  expect(note).toContain(`set aside as ${aside}`);
  expect([readFileSync(aside).equals(place.bytes), others]).toEqual([true, []]);

  const after = await place.hawser.exec({ command: "echo after" });
  expect([after.output, after.note]).toEqual(["after\n", undefined]);
  expect((await (await place.connect({ scope: "other" })).list()).note).toBe(note);
  await place.killKeeper();
  expect((await place.hawser.job(after.jobId).log()).output).toBe("after\n");
});

test("a key that a damaged store may have held is not run again before the damage is told", async () => {
  const place = await damaged((bytes) => bytes.fill(0xff, PAGE));
  const repeat = () => place.hawser.exec({ command: "echo before", key: "k" });
  await expect(repeat()).rejects.toMatchObject(failure("store_failed", "set aside.*Nothing was run"));
  expect((await repeat()).output).toBe("before\n");
});

test("asking for a job that a damaged store held tells of the damage, after a restart too", async () => {
  const place = await damaged((bytes) => bytes.fill(0xff, PAGE));
  await place.connect();
  await place.killKeeper();
  await expect(place.hawser.job(place.jobId).log()).rejects.toMatchObject(failure("job_not_found", "set aside"));
});

test("jobs that run when damage shows keep their records and keys", async () => {
  const place = await damaged(replacing('"state":{', '"state"?{'));
  const launch = () => start(place.hawser, "echo ran >> runs; echo up; sleep 600", { key: "j", untilOutput: "up" });
  const { jobId } = await launch();
  expect(await place.hawser.list()).toMatchObject({ jobs: [{ jobId }], note: expect.stringContaining("set aside") });
  expect((await launch()).jobId).toBe(jobId);
  await place.killKeeper();
  expect((await launch()).jobId).toBe(jobId);
  expect(place.read("runs")).toBe("ran\n");
});

test("a torn last write, as a power cut leaves it, costs only that write", async () => {
  const place = await connected();
  const { jobId } = await place.hawser.exec({ command: "echo kept" });
  await place.hawser.exec({ command: "true" });
  await place.killKeeper();
  const wal = join(place.stateDir, "jobs.db-wal");
  writeFileSync(wal, readFileSync(wal).subarray(0, statSync(wal).size - PAGE / 2));
  expect(await place.hawser.job(jobId).log()).toMatchObject({ output: "kept\n", exitCode: 0 });
  expect(setAside(place)).toEqual([]);
});

test.each([
  ["was closed", "PRAGMA wal_checkpoint(TRUNCATE)"],
  ["was left by a crash", ""],
])("a store of a newer format that %s is refused untouched", async (_, last) => {
  const place = world();
  mkdirSync(place.stateDir);
  const sql = `PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; CREATE TABLE t (x); PRAGMA user_version = 99; ${last}`;
  const script = `const db = new (require("libsql"))(process.argv[1]); db.exec(process.argv[2]); process.kill(process.pid, 9)`;
  expect(() => execFileSync(process.execPath, ["-e", script, join(place.stateDir, "jobs.db"), sql])).toThrow();
  const files = () =>
    readdirSync(place.stateDir)
      .filter((name) => name.startsWith("jobs.db"))
      .map((name) => [name, readFileSync(join(place.stateDir, name), "base64")]);
  const before = files();

  await expect(place.connect()).rejects.toMatchObject(failure("version_mismatch", "format 99.*Upgrade"));
  expect(files()).toEqual(before);
});
