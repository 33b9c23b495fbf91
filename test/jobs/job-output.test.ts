import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected } from "../support/hawser.js";
import { callerHas, ended, GATE, openGate, start } from "../support/jobs.js";
import { everythingStored } from "../support/stored.js";

const SECRET = "fake-7c1e90-0b2d";

test.for([
  ["both streams in their order", "echo a; echo b > /dev/stderr; echo c", "a\nb\nc\n"],
  ["a progress bar in its final form", "printf '\\r\\033[K\\033[32m%d%%\\033[0m' {1..100}; echo", "100%\n"],
  ["the text around bytes that are none", "printf 'pre\\377\\000\\376post\\n'", expect.stringMatching(/^pre.*post\n$/)],
])("output has %s", async ([, command, output]) => {
  const { hawser } = await connected();
  expect((await hawser.exec({ command })).output).toEqual(output);
});

test("binary output is described, not dumped", async () => {
  const { hawser } = await connected();
  const text = renderResult(await hawser.exec({ command: "head -c 100000 /dev/urandom" }));
  expect(text).toMatch(/binary/i);
  expect(text.length).toBeLessThan(1000);
});

test("long output keeps its start and end, and omitted, log and search agree on line numbers", async () => {
  const { hawser } = await connected({ maxOutputBytes: 2000 });
  const result = await hawser.exec({ command: "seq 100000" });
  expect(Buffer.byteLength(result.output)).toBeLessThanOrEqual(2000);
  expect(result.output).toMatch(/^1\n2\n.*\n100000\n$/s);
  expect(renderResult(result)).toContain(result.jobId);

  const { fromLine, lines } = result.omitted;
  expect(result.output).toContain(`\n${fromLine - 1}\n`);
  expect(result.output).toContain(`\n${fromLine + lines}\n`);
  const job = hawser.job(result.jobId);
  expect((await job.log({ offset: fromLine, limit: 1 })).output).toBe(`${fromLine}\n`);
  expect((await job.search({ pattern: "^5432.$", limit: 2 })).matches).toEqual([
    { line: 54320, text: "54320" },
    { line: 54321, text: "54321" },
  ]);
});

test("a flood stays within the log's limit, states the gap, and does not stop other jobs", async () => {
  const logBytes = 2 ** 20;
  const { hawser, stateDir } = await connected({ retention: { logBytes } });
  const flood = await start(hawser, "echo start; yes filler");
  await expect.poll(async () => (await flood.log({ limit: 1 })).totalLines).toBeGreaterThan(2_000_000);
  expect((await hawser.exec({ command: "echo beside" })).output).toBe("beside\n");
  await flood.kill();

  const logs = join(stateDir, "logs");
  const files = readdirSync(logs).filter((name) => name.startsWith(flood.jobId));
  expect(files.reduce((sum, name) => sum + statSync(join(logs, name)).size, 0)).toBeLessThanOrEqual(logBytes * 1.01);
  expect((await flood.log({ offset: 1, limit: 1 })).output).toBe("start\n");
  expect((await flood.log({ offset: 1_000_000, limit: 1 })).note).toContain("The log has a gap");
});

describe("a secret", () => {
  test.for([{}, { pty: true }, { streams: "separate" }])(
    "is in no result, event or stored file, with %o",
    async (params) => {
      callerHas({ DEMO_TOKEN: SECRET });
      const { hawser, stateDir } = await connected();
      const job = await start(hawser, `env | grep DEMO_; sh -c 'sleep 60; :' ${SECRET} & exit 1`, params);
      await ended(job);
      const told = JSON.stringify([
        await hawser.events.peek(),
        await hawser.list(),
        await job.record(),
        await job.poll(),
      ]);
      expect(told).toContain("DEMO_TOKEN=[REDACTED:");
      expect(told).not.toContain(SECRET);
      expect(everythingStored(stateDir)).not.toContain(SECRET);
    },
  );

  test("is redacted where the other stream cuts into it", async () => {
    const { hawser, stateDir } = await connected();
    const command = "printf ${API_KEY:0:9}; sleep 0.05; echo between >&2; sleep 0.05; echo ${API_KEY:9}";
    const result = await hawser.exec({ command, env: { API_KEY: SECRET }, streams: "separate" });
    expect(result.stdout).toMatch(/^\[REDACTED:[\w-]+\]\n$/);
    expect(everythingStored(stateDir)).not.toContain(SECRET.slice(0, 9));
  });

  test("that the command itself assigns is masked, in the stored command too", async () => {
    const { hawser, stateDir } = await connected();
    const command = `export DEMO_TOKEN='${SECRET}'; DEMO_TOKEN=another-7c1e90 printenv DEMO_TOKEN; echo $DEMO_TOKEN key=itemgetter`;
    expect((await hawser.exec({ command })).output).toBe("[REDACTED:env]\n[REDACTED:env] key=itemgetter\n");
    expect(everythingStored(stateDir)).not.toContain("7c1e90");
  });

  test("is shown where the host turns redaction off", async () => {
    const { hawser } = await connected({ redact: false });
    expect((await hawser.exec({ command: "echo $DEMO_TOKEN", env: { DEMO_TOKEN: SECRET } })).output).toBe(
      `${SECRET}\n`,
    );
  });
});

describe("the live stream", () => {
  test("is exact and unredacted", async () => {
    const { hawser, dir } = await connected();
    const job = await start(hawser, `${GATE}; printf '\\033[1m%s\\377\\r' $DEMO_TOKEN`, {
      env: { DEMO_TOKEN: SECRET },
    });
    const stream = job.stream();
    await job.record();
    openGate(dir);
    const chunks = [];
    for await (const chunk of stream) chunks.push(chunk);
    expect(Buffer.concat(chunks).toString("latin1")).toBe(`\x1b[1m${SECRET}\xff\r`);
  });

  test("makes only its own job wait for a slow reader, and drops nothing", async () => {
    const { hawser, dir } = await connected();
    const job = await start(hawser, `${GATE}; yes | head -c 50000000`);
    const stream = job.stream();
    await job.record();
    openGate(dir);
    await expect.poll(async () => (await job.log()).totalLines).toBeGreaterThan(500_000);
    expect((await hawser.exec({ command: "echo beside" })).output).toBe("beside\n");
    expect((await job.record()).status).toBe("running");
    let bytes = 0;
    for await (const chunk of stream) bytes += chunk.length;
    expect(bytes).toBe(50_000_000);
  });

  test("lets the job go on when its reader leaves", async () => {
    const { hawser, dir } = await connected();
    const job = await start(hawser, `${GATE}; yes | head -c 50000000`);
    const stream = job.stream();
    await job.record();
    openGate(dir);
    for await (const _ of stream) break;
    expect(await job.poll()).toMatchObject({ status: "completed", totalLines: 25_000_000 });
  });
});
