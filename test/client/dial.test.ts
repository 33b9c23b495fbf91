import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { keeperStatus, stopKeeper } from "../../src/client/keeper-control.js";
import { connect } from "../../src/index.js";
import { failure } from "../keeper/support.js";
import { connected, world } from "../support/hawser.js";
import { start } from "../support/jobs.js";
import { scratch } from "../support/scratch.js";

test("twenty callers that start at once get one keeper", async () => {
  const place = world();
  const keeperOfNewCaller = async () => (await (await place.connect()).exec({ command: "echo $PPID" })).output;
  const keepers = await Promise.all(Array.from({ length: 20 }, keeperOfNewCaller));
  expect([...new Set(keepers)]).toEqual([`${(await place.keeper()).pid}\n`]);
  const processes = () => execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" }).split("\n");
  await expect.poll(() => processes().filter((args) => args.endsWith(place.stateDir))).toHaveLength(1);
});

test("a stale socket, or a file in its place, needs nothing from the user", async () => {
  const place = await connected();
  const socket = join(place.stateDir, "keeper.sock");
  await place.killKeeper();
  expect(statSync(socket).isSocket()).toBe(true);
  expect((await place.hawser.exec({ command: "echo on" })).output).toBe("on\n");

  await stopKeeper(place.stateDir, false);
  writeFileSync(socket, "");
  expect((await place.hawser.exec({ command: "echo on" })).output).toBe("on\n");
});

test("a keeper whose socket was deleted is found again, with its jobs", async () => {
  const place = await connected();
  const { jobId } = await start(place.hawser, "sleep 600");
  rmSync(join(place.stateDir, "keeper.sock"));
  expect((await (await place.connect()).list()).jobs).toMatchObject([{ jobId, status: "running" }]);
});

test("state directories with paths too long for a socket work, and stay apart", async () => {
  const parent = join(scratch(), "é".repeat(100));
  const pids = [];
  for (const stateDir of [join(parent, "a"), join(parent, "b")]) {
    onTestFinished(() => stopKeeper(stateDir, true));
    const hawser = await connect({ stateDir });
    pids.push(Number((await hawser.exec({ command: "echo $PPID" })).output));
    await hawser.close();
    expect(await keeperStatus(stateDir)).toMatchObject({ pid: pids.at(-1), stateDir });
    expect(statSync(join(stateDir, "keeper.sock")).isSocket()).toBe(true);
  }
  expect(pids[0]).not.toBe(pids[1]);
});

test("only the owner can reach the directory, its files and the socket, whatever the umask", async () => {
  const place = world();
  mkdirSync(place.stateDir);
  chmodSync(place.stateDir, 0o777);
  const host = place.host(`
    process.umask(0);
    await (await connect()).exec({ command: "seq 50000", shell: "s", streams: "separate" });`);
  await new Promise((resolve) => host.once("exit", resolve));

  const names = readdirSync(place.stateDir, { recursive: true });
  expect(names).toEqual(expect.arrayContaining(["keeper.sock", "jobs.db", "logs"]));
  expect([".", ...names].filter((name) => statSync(join(place.stateDir, name)).mode & 0o077)).toEqual([]);
});

test("a directory that another user owns is refused, and left as it is", async () => {
  const stateDir = process.geteuid() === 0 ? scratch() : "/usr";
  if (process.geteuid() === 0) chownSync(stateDir, 65534, 65534);
  const before = readdirSync(stateDir);
  await expect(connect({ stateDir })).rejects.toMatchObject(failure("state_dir_refused", "another user.*HAWSER_HOME"));
  expect(readdirSync(stateDir)).toEqual(before);
});

test("a file in place of the state directory is refused by name", async () => {
  const stateDir = join(scratch({ state: "" }), "state");
  await expect(connect({ stateDir })).rejects.toMatchObject(failure("state_dir_refused", stateDir));
});

test("asking after a keeper starts none, and makes no directory", async () => {
  const { stateDir } = world();
  expect([await keeperStatus(stateDir), await stopKeeper(stateDir, true)]).toEqual([undefined, false]);
  expect(existsSync(stateDir)).toBe(false);
});
