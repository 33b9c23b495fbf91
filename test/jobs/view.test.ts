import { expect, test } from "vitest";
import { connected } from "../support/hawser.js";

const passes = 'seq -f "ok %g - a test that passes" 1500';
const command = `${passes}; printf 'not ok - rounds\\n  got: 12.34\\n'; ${passes}`;
const FAILURE = "not ok - rounds\n  got: 12.34\n";

const toolsOf = (hawser) => Object.fromEntries(hawser.tools().map((tool) => [tool.name, tool]));

test("the library gives the ends of long output, unless it asks for a digest", async () => {
  const { hawser } = await connected();
  expect((await hawser.exec({ command })).output).not.toContain(FAILURE);
  const { output, omitted } = await hawser.exec({ command, view: "digest" });
  expect(output).toContain(FAILURE);
  expect(omitted).toEqual({ fromLine: 2, lines: 3000 });
});

test("the tools and the CLI give a digest, unless they ask for the ends", async () => {
  const { hawser, cli } = await connected();
  const { exec } = toolsOf(hawser);
  expect((await exec.call({ command })).text).toContain(FAILURE);
  expect((await exec.call({ command, view: "ends" })).text).not.toContain(FAILURE);
  expect((await cli(["exec", command])).stdout).toContain(FAILURE);
  expect((await cli(["exec", "--view", "ends", command])).stdout).not.toContain(FAILURE);
});

test("a poll's digest moves the reader past all that it covers", async () => {
  const { hawser } = await connected();
  const job = hawser.job((await hawser.exec({ command, background: true })).jobId);
  expect((await job.poll({ view: "digest" })).output).toContain(FAILURE);
  expect((await job.poll({ view: "digest" })).output).toBe("");
});

test("search gives context by default in the tools only, and starts at an offset", async () => {
  const { hawser, cli } = await connected();
  const { jobId } = await hawser.exec({ command: "seq 30" });
  const { text } = await toolsOf(hawser).process.call({ action: "search", jobId, pattern: "^7$" });
  expect(text).toContain("5- 5\n6- 6\n7: 7\n8- 8\n9- 9\n");
  expect((await hawser.job(jobId).search({ pattern: "^7$" })).matches).toEqual([{ line: 7, text: "7" }]);
  const { stdout } = await cli(["search", jobId, "7", "--offset", "-5", "--context", "1"]);
  expect(stdout).toBe("26- 26\n27: 27\n28- 28\n");
  await expect(hawser.job(jobId).search({ pattern: "7", offset: 0 })).rejects.toThrow("offset counts lines from 1");
});
