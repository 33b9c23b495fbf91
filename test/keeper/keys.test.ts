import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { connected, gone, world } from "../support/hawser.js";
import { GATE, openGate } from "../support/jobs.js";
import { failure } from "./support.js";

const COUNTED = "echo ran >> runs; echo out; exit 3";

test("twenty callers with one key get one job", async () => {
  const place = await connected();
  const callers = await Promise.all(Array.from({ length: 20 }, () => place.connect()));
  const results = await Promise.all(callers.map((hawser) => hawser.exec({ command: COUNTED, key: "k" })));
  for (const result of results) expect(result).toMatchObject({ jobId: results[0].jobId, output: "out\n", exitCode: 3 });
  expect(place.read("runs")).toBe("ran\n");
});

test("a key finds its job after the keeper's stop and after its death", async () => {
  const place = await connected();
  const { jobId } = await place.hawser.exec({ command: COUNTED, key: "k" });
  for (const end of [() => stopKeeper(place.stateDir, false), place.killKeeper]) {
    await end();
    expect(await place.hawser.exec({ command: COUNTED, key: "k" })).toMatchObject({
      jobId,
      output: "out\n",
      exitCode: 3,
    });
  }
  expect(place.read("runs")).toBe("ran\n");
});

test("a keyed job outlives a host that never got its id, and the repeat gets all its output", async () => {
  const place = world();
  const params = { command: `echo ran >> runs; echo a; ${GATE}; echo b`, key: "k" };
  const host = place.host(`await (await connect()).exec(${JSON.stringify(params)});`);
  await expect.poll(() => existsSync(join(place.dir, "runs"))).toBe(true);
  host.kill("SIGKILL");
  await gone(host.pid);

  const hawser = await place.connect();
  expect(await hawser.exec({ ...params, waitMs: 0 })).toMatchObject({ status: "running" });
  openGate(place.dir);
  expect(await hawser.exec(params)).toMatchObject({ output: "a\nb\n", exitCode: 0 });
  expect(place.read("runs")).toBe("ran\n");
});

test("a key with another command, directory or input is a conflict, and runs nothing", async () => {
  const { hawser, read } = await connected({}, { "sub/file": "" });
  const params = { command: COUNTED, key: "k", stdin: "in" };
  const { jobId } = await hawser.exec(params);
  for (const change of [{ command: `${COUNTED} ` }, { workdir: "sub" }, { stdin: "other" }, { stdin: undefined }]) {
    await expect(hawser.exec({ ...params, ...change })).rejects.toMatchObject(failure("key_conflict", jobId));
  }
  for (const change of [{ workdir: "sub/.." }, { waitMs: 5 }, { background: true }, { env: { ATTEMPT: "2" } }]) {
    expect(await hawser.exec({ ...params, ...change })).toMatchObject({ jobId, exitCode: 3 });
  }
  expect(read("runs")).toBe("ran\n");
});

test("keys that differ in any way, or in their scope, are different keys", async () => {
  const place = await connected();
  const keys = ["k", "K", "k ", "1", "01", "é", "e\u0301", "'; --", "\ud800", "\ud801"];
  const ids = async (hawser) => {
    const results = await Promise.all(keys.map((key) => hawser.exec({ command: "true", key })));
    return results.map(({ jobId }) => jobId);
  };
  const first = await ids(place.hawser);
  expect(await ids(place.hawser)).toEqual(first);
  expect(new Set([...first, ...(await ids(await place.connect({ scope: "other" })))]).size).toBe(keys.length * 2);
});

test("a key is free after a refused launch, and after its job is removed", async () => {
  const { hawser, read } = await connected();
  await expect(hawser.exec({ command: COUNTED, key: "k", workdir: "absent" })).rejects.toMatchObject({
    code: "invalid_workdir",
  });
  await hawser.job((await hawser.exec({ command: COUNTED, key: "k" })).jobId).remove();
  await hawser.exec({ command: COUNTED, key: "k" });
  expect(read("runs")).toBe("ran\nran\n");
});

test("a tool call is keyed by its conversation, run and effect together", async () => {
  const { hawser } = await connected();
  const exec = (await hawser.tools()).find(({ name }) => name === "exec");
  const jobOf = async (context) => (await exec.call({ command: "true" }, context)).details.jobId;
  const context = { conversationId: "c", runId: "r", effectId: "e" };
  const jobId = await jobOf(context);
  expect(await jobOf({ ...context, turnId: "another" })).toBe(jobId);

  const others = [
    { conversationId: "d" },
    { runId: "s" },
    { effectId: "f" },
    { runId: undefined },
    { runId: undefined },
  ];
  const ids = await Promise.all(others.map((change) => jobOf({ ...context, ...change })));
  expect(new Set([jobId, ...ids]).size).toBe(others.length + 1);
});
