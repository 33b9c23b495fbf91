import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { connected, gone, isAlive, world } from "../support/hawser.js";
import { scratch } from "../support/scratch.js";
import { failure, said } from "./support.js";

/** A connection whose private keeper has its directory in `temp`. */
async function ephemeral() {
  const temp = scratch();
  const place = world();
  vi.stubEnv("TMPDIR", temp);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { ...place, temp, hawser: await place.connect({ ephemeral: true }) };
}

test("an ephemeral keeper is private, writes no record, and leaves nothing once it is closed", async () => {
  const { hawser, temp, stateDir } = await ephemeral();
  const { output, leftovers } = await hawser.exec({ command: "sleep 600 & echo $PPID" });
  expect(readdirSync(temp, { recursive: true }).join()).not.toContain("jobs.db");
  expect(existsSync(stateDir)).toBe(false);

  await hawser.close();
  await gone(Number(output));
  expect(isAlive(leftovers[0].pid)).toBe(false);
  expect(readdirSync(temp)).toEqual([]);
});

test.each([
  ["exits", (host) => host.stdin.end()],
  ["is killed with its process group", (host) => process.kill(-host.pid, "SIGKILL")],
])("an ephemeral keeper takes its jobs and logs along when its host %s", async (_, end) => {
  const place = world();
  const temp = scratch();
  const script = `
    const hawser = await connect({ ephemeral: true });
    console.log((await hawser.exec({ command: "setsid sleep 600 & echo [$PPID, $!]" })).output);
    process.stdin.resume();`;
  const host = place.host(script, { env: { ...place.env, TMPDIR: temp } });
  const [keeper, leftover] = await said(host);
  end(host);
  await gone(keeper);
  expect(isAlive(leftover)).toBe(false);
  expect(readdirSync(temp)).toEqual([]);
});

test("an ephemeral keeper that is killed is replaced, and its logs are deleted", async () => {
  const { hawser, temp } = await ephemeral();
  const keeper = Number((await hawser.exec({ command: "echo $PPID" })).output);
  process.kill(keeper, "SIGKILL");
  await expect.poll(() => readdirSync(temp)).toEqual([]);
  expect(await hawser.exec({ command: "echo on" })).toMatchObject({ output: "on\n" });
});

test("an ephemeral host is refused a background job before any launch, and has no process tool", async () => {
  const { hawser, dir } = await connected({ ephemeral: true });
  await expect(hawser.exec({ command: "touch ran", background: true })).rejects.toMatchObject(
    failure("not_durable", "nowhere durable to record it"),
  );
  expect((await hawser.list()).jobs).toEqual([]);
  expect(existsSync(join(dir, "ran"))).toBe(false);
  expect((await hawser.tools()).map(({ name }) => name)).toEqual(["exec"]);
});

test("an ephemeral job that would be handed back is killed, and the note says why", async () => {
  const { hawser } = await connected({ ephemeral: true });
  for (const [params, why] of [
    [{ command: "read x", pty: true }, "waiting for input"],
    [{ command: "sleep 600", waitMs: 10 }, "end of the wait"],
    [{ command: "echo up; sleep 600", untilOutput: "up" }, "end of the wait"],
  ]) {
    const { status, note, pid } = await hawser.exec(params);
    expect(status).toBe("failed");
    expect(note).toMatch(new RegExp(`${why}.*nowhere durable`));
    expect(isAlive(pid)).toBe(false);
  }
});
