import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected } from "../support/hawser.js";
import { GATE, openGate } from "../support/jobs.js";
import { OBEDIENT, obey, printed } from "./support.js";

const standing = async (hawser, name) =>
  (await hawser.list({}, { observer: true })).jobs.find((job) => job.name === name);

describe("restartOn", () => {
  const CRASHES_ONCE = `echo run >> runs; [ -e crashed ] && { echo up; exec sleep 600; }; ${GATE}; touch crashed`;

  test("is off by default", async () => {
    const { hawser } = await connected();
    await hawser.exec({ name: "api", command: "exit 1" });
    expect((await hawser.poll()).note).toBeUndefined();
    expect(await standing(hawser, "api")).toMatchObject({ status: "completed", exitCode: 1 });
    expect((await standing(hawser, "api")).restarting).toBeUndefined();
  });

  test("starts it again after a crash, which is an event with the digest of its last output", async () => {
    const { hawser, dir } = await connected();
    const noise = (count) => `for n in $(seq ${count}); do echo "GET /items/$n 200 in 3 ms"; done`;
    const command = `${CRASHES_ONCE}; ${noise(200)}; echo "TypeError: cart is undefined"; ${noise(100)}; kill -SEGV $$`;
    const first = await hawser.exec({ name: "api", command, restartOn: "failure", alert: "" });
    openGate(dir);
    await expect.poll(async () => (await hawser.job("api").record()).jobId).not.toBe(first.jobId);
    await printed(hawser, "api", "up");
    const { events, jobs } = await hawser.list();
    expect(jobs[0]).toMatchObject({ name: "api", status: "running", port: first.port });
    expect(events).toMatchObject([{ jobId: first.jobId, name: "api" }]);
    expect(events[0].text).toMatch(/signal SIGSEGV\. Hawser restarts it\..*TypeError: cart is undefined/s);
    expect(events[0].text.length).toBeLessThan(2500);
  });

  test("gives up after five quick crashes, and a restart by hand counts anew", async () => {
    const { hawser, read } = await connected();
    await hawser.exec({ name: "api", command: "echo run >> runs; exit 7", restartOn: "failure" });
    const told = [];
    while (!told.join().includes("gives up")) told.push(renderResult(await hawser.poll()));
    expect(told.join().match(/code 7/g)).toHaveLength(5);
    expect(await hawser.poll()).toMatchObject({ jobs: [] });
    expect(read("runs")).toBe("run\n".repeat(5));
    await hawser.job("api").restart();
    await expect.poll(() => read("runs").length).toBeGreaterThan("run\n".length * 6);
  });

  test.each([
    ["a kill", "trap 'exit 1' TERM; echo up; sleep 600 & wait", (job) => job.kill()],
    ["a signal that it was sent", "echo up; exec sleep 600", (job) => job.kill({ signal: "SIGKILL" })],
    ["a success", "echo up", (job) => job.poll()],
  ])("takes %s for no crash", async (_, command, end) => {
    const { hawser } = await connected();
    const { jobId } = await hawser.exec({ name: "api", command, restartOn: "failure", untilOutput: "up" });
    await end(hawser.job("api"));
    expect(await hawser.poll()).toMatchObject({ jobs: [] });
    expect((await hawser.job("api").record()).jobId).toBe(jobId);
  });

  test("is called off by a kill between two runs", async () => {
    const { hawser } = await connected();
    await hawser.exec({ name: "api", command: "exit 1", restartOn: "failure", untilOutput: "never" });
    await hawser.job("api").kill();
    expect((await hawser.list()).jobs.filter((job) => job.restarting || job.status === "running")).toEqual([]);
    expect(await hawser.poll()).toMatchObject({ jobs: [] });
  });

  test.each([
    ["an approval given once", () => {}],
    [
      "a policy that was set since",
      (stateDir) => writeFileSync(join(stateDir, "config.json"), '{"policy":{"security":"deny"}}'),
    ],
  ])("is refused under %s, and says so", async (cause, change) => {
    const answers = ["once"];
    const asking = { policy: { ask: "always" }, approve: () => answers.shift() ?? "deny" };
    const { hawser, dir, stateDir, read } = await connected(cause.includes("once") ? asking : {});
    await hawser.exec({ name: "api", command: `${CRASHES_ONCE}; exit 1`, restartOn: "failure" });
    change(stateDir);
    openGate(dir);
    expect(await hawser.poll()).toMatchObject({ exitCode: 1 });
    expect(renderResult(await hawser.poll())).toMatch(/Service api \(job \w+\) was not restarted\. Denied by policy/);
    expect(read("runs")).toBe("run\n");
  });
});

describe("a notice", () => {
  const FAIL = 'console.error(new TypeError("cart is undefined"))';
  const noticesIn = ({ events = [] }) => events.filter(({ notice }) => notice).map(({ text }) => text);
  const counted = (hawser, failures) => expect.poll(() => standing(hawser, "api")).toMatchObject({ failures });

  async function withApi(params = {}, options = {}) {
    const place = await connected(options);
    return { ...place, api: await place.hawser.exec({ name: "api", command: OBEDIENT, untilPort: 0, ...params }) };
  }

  test("of a new failure comes once, with the next answer of any kind, and repeats are counted", async () => {
    const { hawser } = await withApi();
    await obey(hawser, "api", `for (const _ of [1, 2, 3]) { ${FAIL} }`);
    await counted(hawser, 3);
    const [notice, ...others] = noticesIn(await hawser.exec({ command: "true" }));
    expect(notice).toMatch(
      /^Service api \(job \w+\) still runs, but printed a new failure:\nTypeError: cart is undefined/,
    );
    expect([notice.endsWith("(3 times)"), others]).toEqual([true, []]);
    await obey(hawser, "api", FAIL);
    await counted(hawser, 4);
    expect(noticesIn(await hawser.list())).toEqual([]);
  });

  test("ends a poll that has no jobId, and goes to no other reader", async () => {
    const { hawser } = await withApi();
    const waiting = hawser.poll();
    await obey(hawser, "api", FAIL);
    expect(noticesIn(await waiting)).toEqual([expect.stringContaining("cart is undefined")]);
    await obey(hawser, "api", 'console.error("fatal: the disk is full")');
    await counted(hawser, 2);
    expect(noticesIn(await hawser.list({}, { conversationId: "other" }))).toEqual([]);
    expect(noticesIn(await hawser.list())).toHaveLength(1);
  });

  test("is left out for a reader who has had those lines", async () => {
    const { hawser } = await withApi();
    await obey(hawser, "api", FAIL);
    await counted(hawser, 1);
    const result = await hawser.job("api").poll({ waitMs: 0 });
    expect([result.output, result.events]).toEqual([expect.stringContaining("cart is undefined"), undefined]);
  });

  test("tells of a port that closes and stays closed", async () => {
    const { hawser, api } = await withApi();
    await obey(hawser, "api", "server.close()");
    expect(noticesIn(await hawser.poll())).toEqual([expect.stringContaining(`no longer listens on port ${api.port}.`)]);
  });

  test("is one for a failure and the port that it closed", async () => {
    const { hawser, api } = await withApi();
    await obey(hawser, "api", `server.close(() => ${FAIL})`);
    expect(noticesIn(await hawser.poll())).toEqual([
      expect.stringContaining(`printed a new failure and no longer listens on port ${api.port}:\nTypeError`),
    ]);
  });

  test("follows alert in place of its own judgement", async () => {
    const { hawser } = await withApi({ alert: "^slow query" });
    await obey(hawser, "api", `${FAIL}; console.log("done"); console.log("slow query: 9 s")`);
    const [notice] = noticesIn(await hawser.poll());
    expect([notice.endsWith("\nslow query: 9 s"), notice.includes("TypeError")]).toEqual([true, false]);
  });

  test("is turned off by an empty alert", async () => {
    const { hawser } = await withApi({ alert: "" });
    await hawser.exec({ name: "other", command: OBEDIENT, untilPort: 0 });
    await obey(hawser, "api", `server.close(() => ${FAIL})`);
    await printed(hawser, "api", "TypeError");
    await obey(hawser, "other", FAIL);
    expect((await hawser.poll()).events).toMatchObject([{ name: "other" }]);
  });

  test("is short and redacted, whatever was printed", async () => {
    const { hawser } = await withApi({ env: { API_TOKEN: "hunter2-hunter2" } });
    await obey(
      hawser,
      "api",
      'console.log("x\\n".repeat(500000)); console.error("Error: " + process.env.API_TOKEN + " é".repeat(9000))',
    );
    const [notice] = noticesIn(await hawser.poll());
    expect(notice).toContain("Error: [REDACTED:");
    expect(notice.length).toBeLessThan(1200);
  });
});
