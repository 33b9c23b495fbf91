import { expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected, isAlive } from "../support/hawser.js";
import { callerHas, GATE, openGate, start, tuned, tunedTest } from "../support/jobs.js";
import { OBEDIENT, obey, printed, server } from "./support.js";

tunedTest(
  "after its keeper's death, a service is the same job on the same port, and restarts with its environment",
  async () => {
    const { hawser, crashKeeper } = await connected();
    callerHas({ INHERITED: "kept" });
    const params = { name: "api", command: `echo $INHERITED; ${OBEDIENT}`, untilHttp: "/" };
    const { jobId, ports } = await hawser.exec(params);
    const plain = await start(hawser, "sleep 600");
    callerHas({ INHERITED: undefined });
    await crashKeeper();
    expect(await hawser.exec(params)).toMatchObject({ jobId, ports, repeated: true, met: true });
    expect(await hawser.job("api").restart()).toMatchObject({ output: "kept\n", ports, met: true });
    expect(await plain.restart({ waitMs: 0 })).toMatchObject({ status: "running" });
  },
);

tunedTest(
  "after its keeper's death, a notice that was not told still comes, and a failure that was is still a repeat",
  async () => {
    const { hawser, crashKeeper } = await connected();
    const fail = () => obey(hawser, "api", 'console.error(new TypeError("cart is undefined"))');
    const failures = async () => (await hawser.list({}, { observer: true })).jobs[0].failures;
    await hawser.exec({ name: "api", command: OBEDIENT, untilPort: 0 });
    await fail();
    await expect.poll(failures).toBe(1);
    await crashKeeper();
    expect(renderResult(await hawser.poll())).toContain("TypeError: cart is undefined");
    await crashKeeper();
    await fail();
    await expect.poll(failures).toBe(2);
    expect((await hawser.list()).events).toBeUndefined();
  },
);

tunedTest("after its keeper's death, a crash is restarted, and its count goes on", async () => {
  const { hawser, crashKeeper, dir, read } = await connected();
  const command = `echo run >> runs; [ $(wc -l < runs) -eq 3 ] && { echo third; ${GATE}; }; exit 1`;
  await hawser.exec({ name: "api", command, restartOn: "failure" });
  await expect.poll(() => read("runs")).toBe("run\n".repeat(3));
  await printed(hawser, "api", "third");
  await crashKeeper();
  openGate(dir);
  await expect.poll(async () => renderResult(await hawser.poll())).toContain("gives up");
  expect(read("runs")).toBe("run\n".repeat(5));
});

tunedTest("after its keeper's death, a service that was killed between two runs stays down", async () => {
  const { hawser, crashKeeper } = await connected();
  await hawser.exec({ name: "api", command: "exit 1", restartOn: "failure", untilOutput: "never" });
  await hawser.job("api").kill();
  await crashKeeper();
  expect((await hawser.list()).jobs.filter((job) => job.restarting || job.status === "running")).toEqual([]);
});

test("doctor says so where services do not outlive their keeper", async () => {
  const { stdout } = await (await connected()).cli(["doctor"]);
  expect(stdout.includes("jobs and services end with their keeper")).toBe(!tuned);
});

test("with no holder to outlive the keeper, exec ends what is left of a service and takes its port", async () => {
  const { hawser, killKeeper } = await connected();
  const params = { name: "api", command: server(), untilPort: 0 };
  const { pid, ports } = await hawser.exec(params);
  await killKeeper();
  await expect(hawser.job("api").restart()).rejects.toThrow("Call exec again");
  expect(await hawser.exec(params)).toMatchObject({ met: true, ports });
  expect(isAlive(pid)).toBe(false);
});
