import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { encodeFrame } from "../../src/protocol/frames.js";
import { KIB, MIB } from "../../src/protocol/limits.js";
import { mcpClient } from "../mcp/support.js";
import { world } from "../support/hawser.js";
import { start } from "../support/jobs.js";
import { failure, rawConnection, startKeeperWith } from "./support.js";

/** A world whose keeper dies if its heap passes 128 MiB. */
async function capped() {
  const place = world();
  await startKeeperWith(place, { wrapper: ["env", "NODE_OPTIONS=--max-old-space-size=128"] });
  const { pid } = await place.keeper();
  onTestFinished(async () => expect(await place.keeper()).toMatchObject({ pid }));
  return { ...place, hawser: await place.connect() };
}

test("a command may have 1 MiB, counted in bytes, and no more", async () => {
  const { hawser } = await capped();
  const command = "echo ok #".padEnd(MIB, "x");
  expect((await hawser.exec({ command })).output).toBe("ok\n");
  for (const over of [`${command}x`, `${command.slice(0, -1)}é`]) {
    await expect(hawser.exec({ command: over })).rejects.toMatchObject(failure("limit_exceeded", "command.*1 MiB"));
  }
});

test("one input may have 16 MiB, however it would be escaped, and no more", async () => {
  const { hawser } = await capped();
  const data = "\0".repeat(16 * MIB);
  const tooLarge = failure("limit_exceeded", "16 MiB");
  expect(Number((await hawser.exec({ command: "wc -c", stdin: data })).output)).toBe(data.length);
  await expect(hawser.exec({ command: "wc -c", stdin: `${data}x` })).rejects.toMatchObject(tooLarge);

  const job = await start(hawser, "wc -c");
  await expect(job.write({ data: `${data}x` })).rejects.toMatchObject(tooLarge);
  await expect(job.sendKeys({ literal: data, hex: ["00"] })).rejects.toMatchObject(tooLarge);
  expect(Number((await job.write({ data, eof: true, untilOutput: "\\d\n", waitMs: 60_000 })).output)).toBe(data.length);
});

test.for(["stdio", "http"])("the limits of a command and an input are the same over MCP on %s", async (transport) => {
  const { call } = await mcpClient(await capped(), { transport });
  const command = "wc -c #".padEnd(MIB, "x");
  // As JSON this is larger than a frame.
  const stdin = "\0".repeat(4 * MIB).padEnd(16 * MIB, "x");
  expect(Number((await call("exec", { command, stdin })).details.output)).toBe(16 * MIB);
  for (const [over, limit] of [
    [{ command: `${command}x` }, "1 MiB"],
    [{ command: "wc -c", stdin: "x".repeat(16 * MIB + 1) }, "16 MiB"],
  ]) {
    expect(await call("exec", over)).toMatchObject({ isError: true, text: expect.stringContaining(limit) });
  }
});

test("a frame may have 32 MiB, and a larger one is refused from its header or before it is sent", async () => {
  const place = await capped();
  const { socket, peer, open } = await rawConnection(place);
  const near = 31 * MIB;
  const frame = encodeFrame({ type: "call", id: 1, name: "status", params: "x".repeat(near) });
  const room = near + 32 * MIB - frame.readUInt32BE();
  const tooLarge = failure("limit_exceeded", "32 MiB");
  expect(await peer.call("status", "x".repeat(room))).toHaveProperty("pid");
  await expect(peer.call("status", "x".repeat(room + 1))).rejects.toMatchObject(tooLarge);

  const header = Buffer.alloc(4);
  header.writeUInt32BE(32 * MIB + 1);
  await open();
  const waiting = peer.call("follow-events", {});
  socket.write(header);
  await expect(waiting).rejects.toMatchObject(tooLarge);
});

test("a result holds 16 KiB of output, and the rest stays in the log", async () => {
  const { hawser } = await capped();
  const lines = (count) => hawser.exec({ command: `seq 1000001 ${1_000_000 + count}` });
  const full = await lines(2 * KIB);
  expect([full.output.length, full.omitted]).toEqual([16 * KIB, undefined]);

  const { output, omitted, jobId } = await lines(2 * KIB + 1);
  expect(Buffer.byteLength(output)).toBeLessThanOrEqual(16 * KIB);
  const page = await hawser.job(jobId).log({ offset: omitted.fromLine, limit: 1 });
  expect(page.output).toBe(`${1_000_000 + omitted.fromLine}\n`);
});

test("a log holds 256 MiB, and past that its start and its latest part, and states the gap", async () => {
  const { hawser, stateDir } = await capped();
  const logs = join(stateDir, "logs");
  for (const extra of [0, 1]) {
    const filler = `yes ${"x".repeat(1023)} | head -c ${256 * MIB - "first\n\nlast\n".length + extra}`;
    const { jobId, output, note } = await hawser.exec({ command: `echo first; ${filler}; echo; echo last` });
    expect(output).toMatch(/^first\n.*\nlast\n$/s);
    const segments = readdirSync(logs).filter((name) => /^\w+(\.\d+)?$/.test(name));
    const stored = segments.reduce((sum, name) => sum + statSync(join(logs, name)).size, 0);
    expect(note.includes("The log has a gap")).toBe(extra > 0);
    expect(256 * MIB - stored).toSatisfy((dropped) =>
      extra > 0 ? dropped >= 0 && dropped <= 32 * MIB : dropped === 0,
    );
    await hawser.job(jobId).remove();
  }
  expect(readdirSync(logs)).toEqual([]);
});

test("a keeper runs 2,048 jobs, and refuses one more until one has ended", async () => {
  const { hawser, keeper } = await capped();
  const launch = () => hawser.exec({ argv: ["sleep", "600"], waitMs: 0 });
  const jobs = await Promise.all(Array.from({ length: 2048 }, launch));
  expect(jobs.filter(({ status }) => status !== "running")).toEqual([]);
  await expect(launch()).rejects.toMatchObject(failure("limit_exceeded", "2048 jobs"));
  await hawser.job(jobs[0].jobId).kill();
  expect((await launch()).status).toBe("running");
  for (const { pid } of jobs.slice(1)) process.kill(pid);
  await expect.poll(async () => (await keeper()).runningJobs, { timeout: 100_000 }).toBe(1);
});
