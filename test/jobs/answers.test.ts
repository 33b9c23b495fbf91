import { join } from "node:path";
import { expect, test } from "vitest";
import { renderResult } from "../../src/protocol/text.js";
import { connected } from "../support/hawser.js";
import { atPrompt, start, tunedTest } from "../support/jobs.js";
import { testWith } from "../support/programs.js";

test("a wait that runs out, and a timeout, say what the job was doing", async () => {
  const { hawser } = await connected();
  const job = await start(hawser, "sleep 600 | tail");
  const activity = "sleeping; tail holds the output back until its input ends";
  await expect.poll(async () => renderResult(await job.poll({ waitMs: 20 }))).toContain(activity);
  expect((await hawser.poll({ waitMs: 0 })).jobs).toMatchObject([{ activity }]);
  expect((await hawser.exec({ command: "sleep 600", timeoutSec: 1 })).note).toContain("Activity: sleeping.");
});

test("a secret in a program's name is masked in its activity", async () => {
  const secret = "Vt7rKq2mXw9zLb4d";
  const { hawser } = await connected({}, { [`${secret}.sh`]: "while :; do :; done" });
  const job = await start(hawser, "sh $API_TOKEN.sh", { env: { API_TOKEN: secret } });
  await expect.poll(async () => (await job.poll({ waitMs: 20 })).activity).toMatch(/^\[REDACTED:\w+\]\.sh is using/);
});

testWith("vim")("keys that end in Escape give the settled screen, and only the rows that changed", async () => {
  const { hawser } = await connected({}, { "a.txt": "a line of some length\n".repeat(30) });
  const vim = await atPrompt(hawser, "vim -N -u NONE -i NONE -n -c 'set showmode ttimeout ttimeoutlen=100' a.txt");
  const typed = await vim.sendKeys({ literal: "jiword ", keys: ["Escape"] });
  expect(typed.output).toMatch(/^2\| word a line of some length\n(40\|\n)?$/);
  expect(typed.note).toContain("Cursor at row 2, column 5.");
  expect(await vim.sendKeys({ literal: "0" })).toMatchObject({
    output: "",
    note: expect.stringContaining("not changed"),
  });
  expect((await vim.submit({ data: ":%s/line/row/" })).output).toMatch(/^a row of some length\nword a row/);
});

test("a debugger's step is waited for, though its prompt comes first", async () => {
  const { hawser } = await connected({}, { "a.js": "let n = 0;\nn++;\nn++;\nn++;\nn++;\nn++;\n" });
  const options = { pty: true, untilOutput: "(?s)Break on start.*debug> $" };
  const { jobId } = await hawser.exec({ command: `${process.execPath} inspect --port=0 a.js`, ...options });
  for (const line of [2, 3, 4, 5]) {
    expect((await hawser.job(jobId).submit({ data: "n" })).output).toMatch(new RegExp(`(break|step) in a.js:${line}`));
  }
});

tunedTest("a test runner that has gone back to watching ends the wait, once", async () => {
  const { hawser } = await connected({}, { "a.test.js": "test('one', () => {});" });
  const vitest = join(import.meta.dirname, "../../node_modules/.bin/vitest");
  const result = await hawser.exec({ command: `${vitest} --watch --globals`, pty: true });
  expect(result).toMatchObject({ status: "running", activity: expect.stringContaining("idle, watching files") });
  expect(renderResult(result)).toMatch(/1 passed.*idle and watches its input/s);
  expect((await hawser.job(result.jobId).poll({ waitMs: 600 })).note).toBeUndefined();
});

test("the key of a killed job is answered with the reason first, and the way forward", async () => {
  const { hawser } = await connected();
  const params = { command: "seq 20000; echo ready; sleep 600", key: "dev", background: true, untilOutput: "ready" };
  const { jobId } = await hawser.exec(params);
  await hawser.job(jobId).kill();
  const text = renderResult(await hawser.exec(params));
  expect(text.split("\n")[0]).toMatch(/killed.*nothing new was started.*use a new key/);
  expect(text).toContain(jobId);
  expect(text.length).toBeLessThan(2000);
});

test("on pipes, the answer says how its text differs from the bytes", async () => {
  const { hawser } = await connected();
  const command = "printf 'a b\\0c\\r\\n'";
  expect(await hawser.exec({ command })).toMatchObject({
    output: "a b\nc\n",
    note: expect.stringMatching(/CRLF.*NUL/),
  });
  const long = { command: "seq -f 'ok %g' 9000 | sed 's/$/\\r/'; echo 'error: no'", view: "digest" };
  expect((await hawser.exec(long)).note).toMatch(/digest.*CRLF/);
  expect((await hawser.exec({ command: "echo a", pty: true })).note).toBeUndefined();
});
