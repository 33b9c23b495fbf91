import { expect, onTestFinished, test } from "vitest";
import { admit } from "../../src/engine/admission.js";
import { Execution } from "../../src/engine/execution.js";
import { planOf } from "../../src/engine/plan.js";
import { waitFor } from "../../src/engine/waiting.js";
import { loadBackend } from "../../src/process/load.js";
import { startKeeperWith } from "../keeper/support.js";
import { connected, isAlive, world } from "../support/hawser.js";
import { GATE, openGate, start, tunedTest } from "../support/jobs.js";

const TEE = "exec > >(tee b.log) 2>&1; echo ERROR; exit 1";

tunedTest("output that goes through a filter which ends just after the shell is always there", async () => {
  const { hawser, cli } = await connected();
  const commands = [TEE, "exec > >(sort | cat) 2>&1; echo ERROR; exit 1"].flatMap((it) => Array(10).fill(it));
  for (const result of await Promise.all(commands.map((command) => hawser.exec({ command })))) {
    expect(result).toMatchObject({ output: "ERROR\n", exitCode: 1 });
    expect(result.leftovers).toBeUndefined();
  }
  for (let round = 0; round < 3; round++) expect((await cli(["run", "bash", "-c", TEE])).stdout).toBe("ERROR\n");
});

test("a daemon behind such a filter does not hold up the outcome", async () => {
  const { hawser } = await connected();
  const result = await hawser.exec({ command: "exec > >(cat); echo up; sleep 600 &" });
  expect(result).toMatchObject({ status: "completed", output: "up\n" });
  expect(result.leftovers).toHaveLength(2);
});

test("a server gets the time that it needs to save, and graceSec shortens that", async () => {
  const { hawser } = await connected();
  const server = (params) =>
    start(hawser, "trap 'sleep 3; echo saved; exit' TERM; echo up; sleep 600 & wait", { untilOutput: "up", ...params });
  const [patient, hurried, preset] = await Promise.all([server(), server(), server({ graceSec: 0 })]);
  const killed = await Promise.all([patient.kill(), hurried.kill({ graceSec: 0.1 }), preset.kill()]);
  expect(killed.map(({ signal }) => signal)).toEqual([undefined, "SIGKILL", "SIGKILL"]);
  expect((await patient.log()).output).toContain("saved\n");
});

test("a second kill with no grace does not wait for the first", async () => {
  const job = await start((await connected()).hawser, "trap '' TERM; echo up; sleep 600", {
    untilOutput: "up",
    graceSec: 3600,
  });
  await job.kill({ waitMs: 0 });
  expect(await job.kill({ graceSec: 0 })).toMatchObject({ exitReason: "manual-cancel", signal: "SIGKILL" });
});

test("kill names the detached processes that it ended", async () => {
  const { hawser } = await connected();
  const job = await start(hawser, "setsid sh -c 'echo $$; sleep 600; :' & sleep 601", { untilOutput: "\\d\\n" });
  const pid = Number((await job.log()).output);
  const { note } = await job.kill();
  expect(note).toContain(`It also ended detached processes: pid ${pid} (sh -c`);
  expect(note).not.toContain("601");
  expect(isAlive(pid)).toBe(false);
});

test("a timeout ends the wait for a program that cannot be signalled", async () => {
  const real = await loadBackend();
  const caller = { cwd: "/", env: process.env, umask: 0o022 };
  const plan = planOf({ command: "sleep 600", timeoutSec: 0.05 }, caller, {});
  const admitted = await admit(plan, { project: "/", stateDir: "/", approved: new Set() });
  const launch = (request, listener) => {
    const child = real.launch(request, listener);
    const terminate = child.tree.terminate.bind(child.tree);
    onTestFinished(() => terminate());
    // As for another user's process, which takes a second user to set up.
    child.tree.terminate = async () => child.tree.members();
    return child;
  };
  const execution = new Execution(admitted, { backend: real, launch, log: { limitBytes: 2 ** 20 } });
  await waitFor(execution, {});
  expect(execution.outcome).toMatchObject({
    status: "failed",
    exitReason: "timeout",
    detail: expect.stringContaining("could not be ended"),
  });
  expect(execution.outcome.exitCode).toBeUndefined();
  expect(isAlive(execution.child.pid)).toBe(true);
});

test("a clock that is set back does not change a job's duration", async () => {
  const place = world();
  const preload = `import { existsSync } from "node:fs";
    const { now } = Date;
    Date.now = () => now() - (existsSync(${JSON.stringify(`${place.dir}/gate`)}) ? 3_600_000 : 0);`;
  await startKeeperWith(place, { preload });
  const job = await start(await place.connect(), `${GATE}; sleep 0.05`);
  openGate(place.dir);
  const { durationMs } = await job.poll();
  expect(durationMs).toBeGreaterThanOrEqual(50);
  await place.killKeeper();
  expect((await job.log()).durationMs).toBe(durationMs);
});
