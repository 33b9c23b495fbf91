import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { encodeFrame } from "../../src/protocol/frames.js";
import { packageVersion } from "../../src/protocol/package.js";
import { connected, gone, isAlive, world } from "../support/hawser.js";
import { start } from "../support/jobs.js";
import { execVia, failure, installation, rawConnection, startKeeperWith } from "./support.js";

async function withoutHolder() {
  const place = world();
  await startKeeperWith(place, {});
  return { ...place, hawser: await place.connect() };
}

test("a newer client works with a busy keeper that has no holder, which retires once it is idle", async () => {
  const place = await withoutHolder();
  const newer = installation("99.0.0").cli;
  const job = await start(place.hawser, "sleep 600");
  const { pid } = await place.keeper();
  expect(await execVia(place, newer, "echo $PPID")).toMatchObject({ output: `${pid}\n` });
  expect((await job.log()).status).toBe("running");

  expect((await job.kill()).exitCode).toBe(143);
  await gone(pid);
  await execVia(place, newer, "true");
  // The older client goes on with the newer keeper, and does not displace it.
  expect((await job.log()).exitCode).toBe(143);
  expect((await place.keeper()).version).toBe("99.0.0");
});

test("an idle keeper retires for a newer client at once", async () => {
  const place = await connected();
  expect((await place.keeper()).version).toBe(packageVersion());
  expect(await execVia(place, installation("99.0.0").cli, "echo on")).toMatchObject({ output: "on\n" });
  expect((await place.keeper()).version).toBe("99.0.0");
});

test("an outdated keeper with no holder does not retire under a call that is in flight", async () => {
  const place = await withoutHolder();
  const { pid } = await place.keeper();
  const { jobId } = await place.hawser.exec({ command: "seq 1000000" });
  const { open, peer } = await rawConnection(place);
  await open();
  // A stream whose items nobody takes stays in flight.
  await new Promise((begun) => {
    peer.call("raw", { jobId }, { onItem: () => new Promise(() => begun()) }).catch(() => {});
  });
  expect(await execVia(place, installation("99.0.0").cli, "echo $PPID")).toMatchObject({ output: `${pid}\n` });
  peer.close();
  await gone(pid);
});

test("an outdated keeper retires under a loop over the events, which goes on with the newer one", async () => {
  const place = await connected();
  const { pid } = await place.keeper();
  const events = place.hawser.events[Symbol.asyncIterator]();
  await place.hawser.list();
  const { jobId } = await execVia(place, installation("99.0.0").cli, "exit 7", ["--background"]);
  expect([isAlive(pid), (await place.keeper()).version]).toEqual([false, "99.0.0"]);
  expect((await events.next()).value).toMatchObject({ jobId, exitCode: 7 });
  await events.return();
});

test("a release is newer than its prereleases", async () => {
  const place = await connected();
  const { pid } = await place.keeper();
  await (await rawConnection(place)).open({ version: `${packageVersion()}-rc.1` });
  expect((await place.keeper()).pid).toBe(pid);
});

test("another protocol is a clear error, and kills no job", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { open, peer } = await rawConnection(place);
  await expect(peer.call("list", {})).rejects.toMatchObject(failure("protocol_error", "must start with open"));
  await expect(open({ protocol: 2 })).rejects.toMatchObject(failure("version_mismatch", "protocol 1.*2.*HAWSER_HOME"));
  await expect(open({ protocol: 0 })).rejects.toMatchObject(failure("version_mismatch", "Upgrade this client"));
  await expect(peer.call("list", {})).rejects.toMatchObject(failure("version_mismatch", /Upgrade this client/));
  await open({ fromTheFuture: true });
  await expect(peer.call("teleport", {})).rejects.toMatchObject(failure("version_mismatch", "teleport"));
  expect((await job.log()).status).toBe("running");

  await job.kill();
  const { pid } = await place.keeper();
  await expect(open({ protocol: 2 })).rejects.toMatchObject({ code: "keeper_retired" });
  await gone(pid);
});

test("a malformed or oversized frame ends that connection alone", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const { pid } = await place.keeper();
  for (const bytes of [
    Buffer.from("GET / HTTP/1.1\r\n\r\n"),
    Buffer.from([0, 0, 0, 1, 0x7b]),
    Buffer.from([0, 0, 0, 0]),
    ...[null, [], { type: "call" }, { type: "other", id: 1 }].map((message) => encodeFrame(message)),
  ]) {
    const { socket, peer } = await rawConnection(place);
    socket.write(bytes);
    await peer.closed;
  }
  expect((await job.log()).status).toBe("running");
  expect((await place.keeper()).pid).toBe(pid);
});

test("a keeper whose state directory is deleted ends its jobs and leaves, and the next call starts anew", async () => {
  const place = await connected();
  const job = await start(place.hawser, "sleep 600");
  const pids = [(await place.keeper()).pid, (await job.record()).pid];
  rmSync(place.stateDir, { recursive: true });

  const next = await start(place.hawser, "sleep 600");
  await Promise.all(pids.map(gone));
  await expect(job.log()).rejects.toMatchObject({ code: "job_not_found" });
  // The old keeper took nothing of the new one's along.
  expect((await (await place.connect()).list()).jobs).toMatchObject([{ jobId: next.jobId, status: "running" }]);
});

test("a keeper whose directory of logs is deleted goes on keeping logs", async () => {
  const place = await connected();
  rmSync(join(place.stateDir, "logs"), { recursive: true });
  const { jobId } = await place.hawser.exec({ command: "echo kept" });
  await place.killKeeper();
  expect((await place.hawser.job(jobId).log()).output).toBe("kept\n");
});

test("a keeper leaves after five idle minutes, and not while it has a connection or a job", async () => {
  const place = world();
  const IDLE_MS = 50;
  // The clock starts with the first connection, so that the keeper does not leave before it.
  const preload = `
    import { Server } from "node:net";
    const { setTimeout } = globalThis;
    const { emit } = Server.prototype;
    let reached = false;
    Server.prototype.emit = function (name, ...args) {
      reached ||= name === "connection";
      return emit.call(this, name, ...args);
    };
    globalThis.setTimeout = (action, ms, ...args) => {
      if (ms !== 300000) return setTimeout(action, ms, ...args);
      const timer = setTimeout(() => (reached ? action() : timer.refresh()), ${IDLE_MS});
      return timer;
    };`;
  const { exited } = await startKeeperWith(place, { preload });
  const hawser = await place.connect();
  const { pid } = await place.keeper();
  // Only time can show that nothing happens.
  await delay(IDLE_MS * 3);
  const job = await hawser.exec({ command: "sleep 600", background: true });
  await hawser.close();
  await delay(IDLE_MS * 3);
  expect(isAlive(pid)).toBe(true);

  process.kill(job.pid);
  expect(await exited).toEqual([0, null]);
});
