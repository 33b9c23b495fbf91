import { expect, onTestFinished, test, vi } from "vitest";
import { Readers } from "../../src/jobs/readers.js";
import { renderResult } from "../../src/protocol/text.js";
import { IN_MEMORY } from "../../src/store/format.js";
import { Store } from "../../src/store/store.js";
import { connected } from "../support/hawser.js";
import { ended, GATE, openGate, start } from "../support/jobs.js";

test("a reader has gone after 30 idle minutes, under a later keeper too, and never during a call", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const pass = (minutes) => vi.setSystemTime(Date.now() + minutes * 60_000);
  const { readers: table } = new Store(IN_MEMORY);
  const readers = new Readers(table);
  const ann = { scope: "s", reader: "conversation ann" };
  await readers.during(ann, undefined, async () => {
    pass(45);
    expect(readers.isGone(ann)).toBe(false);
  });
  pass(29);
  expect([readers.isGone(ann), new Readers(table).isGone(ann)]).toEqual([false, false]);
  pass(2);
  expect([readers.isGone(ann), new Readers(table).isGone(ann)]).toEqual([true, true]);
  const successors = ["conversation bob", "mcp", "cli", "library"].filter((reader) =>
    readers.standsFor({ scope: "s", reader }, ann.reader),
  );
  expect(successors).toEqual(["conversation bob", "mcp"]);
});

test.each([
  ["an event", `${GATE}; exit 7`, (hawser) => hawser.exec({ command: "true" })],
  ["its log", `${GATE}; exit 7`, (_, job) => job.log()],
  ["a list", GATE, (hawser) => hawser.list()],
])("a poll with no id does not repeat an ending that was told by %s", async (_, command, tell) => {
  const { hawser, dir } = await connected();
  const job = await start(hawser, command);
  openGate(dir);
  await tell(hawser, await ended(job));
  expect(await hawser.poll()).toMatchObject({ jobs: [] });
});

test("jobIds waits for all of those jobs, and tells each ending once", async () => {
  const { hawser, dir } = await connected();
  const jobs = [await start(hawser, `${GATE}; echo one; exit 1`), await start(hawser, `${GATE}; sleep 0.1; echo two`)];
  const jobIds = jobs.map(({ jobId }) => jobId);
  const polled = hawser.poll({ jobIds });
  openGate(dir);
  const result = await polled;
  expect(result.jobs).toMatchObject([
    { jobId: jobIds[0], exitCode: 1, output: "one\n" },
    { jobId: jobIds[1], exitCode: 0, output: "two\n" },
  ]);
  expect(result.events).toBeUndefined();
  expect(renderResult(result)).toMatch(
    new RegExp(`${jobIds[0]}.*\none\n.*code 1\\.\n.*${jobIds[1]}.*\ntwo\n.*code 0\\.$`),
  );
  expect(await hawser.events.peek()).toEqual([]);
});

test("the CLI polls several jobs, and exits as the worst of them", async () => {
  const { hawser, cli } = await connected();
  const [good, bad, slow] = await Promise.all(["true", "exit 3", "sleep 600"].map((command) => start(hawser, command)));
  expect((await cli(["poll", good.jobId, bad.jobId])).code).toBe(3);
  expect((await cli(["poll", bad.jobId, slow.jobId, "--wait-ms", "0"])).code).toBe(75);
  expect((await cli(["poll", slow.jobId, "absent"])).stderr).toContain("No background process absent");
});

test("only the CLI is told which scope has a job", async () => {
  const { hawser, cli, connect } = await connected({ scope: "my project" });
  const { jobId } = await hawser.exec({ command: "true" });
  expect((await cli(["log", jobId])).stderr).toContain("--scope 'my project'");
  await expect((await connect()).job(jobId).log()).rejects.toThrow(/^No background process \w+\. The list/);
});
