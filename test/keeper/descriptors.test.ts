import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { NO_REUSE_MS } from "../../src/process/tree.js";
import { connected, gone, isAlive } from "../support/hawser.js";
import { rawConnection } from "./support.js";

const DAEMON = "setsid sleep 600 >/dev/null 2>&1 & echo $!";
const UNCHECKED = /could not be looked for, because Hawser has no file descriptor left/;

/** A keeper whose limit on open files is changed from outside. */
async function limited() {
  const place = await connected();
  const { pid } = await place.keeper();
  const setLimit = (count) => execFileSync("prlimit", [`--pid=${pid}`, `--nofile=${count}:`]);
  const firstFree = () => {
    const open = readdirSync(`/proc/${pid}/fd`).map(Number);
    return [...Array(open.length + 1).keys()].find((fd) => !open.includes(fd));
  };
  const withDaemon = async (command) => {
    const { jobId, output, pid } = await place.hawser.exec({ command, background: true, untilOutput: "^\\d+\\n" });
    return { job: place.hawser.job(jobId), pid, daemon: Number(output) };
  };
  const blind = async () => {
    setLimit(0);
    // A young tree, or a recent list of processes, lets a scan do without a descriptor.
    await delay(2 * NO_REUSE_MS);
  };
  return { ...place, setLimit, firstFree, withDaemon, blind };
}

describe.runIf(process.platform === "linux")("short of descriptors", () => {
  test("jobs leave room for a new caller, who can kill one and start another", async () => {
    const { hawser, setLimit, cli } = await limited();
    setLimit(128);
    const launch = () => hawser.exec({ command: "echo up; exec sleep 600", background: true, untilOutput: "up" });
    const jobs = [];
    do jobs.push(await launch());
    while (jobs.at(-1).status === "running");
    expect(jobs.length).toBeGreaterThan(8);
    expect(jobs.at(-1).note).toMatch(/their whole share of the 128 files.*Kill some/);

    expect((await cli(["kill", "--json", jobs[0].jobId])).stdout).toContain("manual-cancel");
    expect(isAlive(jobs[0].pid)).toBe(false);
    expect((await launch()).status).toBe("running");
  });

  test("with none free, kill still finds and ends the whole tree", async () => {
    const { setLimit, firstFree, withDaemon } = await limited();
    const { job, pid, daemon } = await withDaemon(`${DAEMON}; exec sleep 600`);
    setLimit(firstFree());
    const result = await job.kill();
    setLimit(1024);
    expect([result.status, isAlive(pid), isAlive(daemon)]).toEqual(["failed", false, false]);
    expect(result.note).not.toMatch(UNCHECKED);
  });

  test("when nothing can be looked at, kill signals what it can and says so, and the job is kept until a look", async () => {
    const { setLimit, blind, withDaemon, keeper } = await limited();
    const { job, pid } = await withDaemon(`${DAEMON}; exec sleep 600`);
    await blind();
    expect(await job.kill()).toMatchObject({ status: "failed", note: expect.stringMatching(UNCHECKED) });
    expect(isAlive(pid)).toBe(false);
    await expect(job.remove()).rejects.toThrow(UNCHECKED);
    setLimit(1024);
    await job.kill();
    await expect.poll(async () => (await keeper()).runningJobs).toBe(0);
  });

  test("a job that ends while nothing can be looked at keeps its leftovers", async () => {
    const { setLimit, blind, withDaemon } = await limited();
    const { job, daemon } = await withDaemon(`${DAEMON}; read`);
    await blind();
    await job.submit({ data: "", untilOutput: "never" }).catch(() => {});
    setLimit(1024);
    expect(await job.poll()).toMatchObject({ exitCode: 0, leftovers: [{ pid: daemon }] });
    await job.kill();
    expect(isAlive(daemon)).toBe(false);
  });

  test("keeper stop signals what it can, and says what it could not check", async () => {
    const place = await limited();
    const { job, pid, daemon } = await place.withDaemon(`${DAEMON}; read`);
    await job.submit({ data: "", untilOutput: "never" });
    const { peer } = await rawConnection(place);
    await peer.call("status", {});
    await place.blind();
    expect((await peer.call("stop", { force: true })).note).toMatch(UNCHECKED);
    await Promise.all([gone(pid), gone(daemon)]);
  });
});
