import { expect } from "vitest";
import { connected } from "../support/hawser.js";
import { atPrompt } from "../support/jobs.js";
import { testWith } from "../support/programs.js";

testWith("python3")("the Python REPL takes one call for each line, a slow one too", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "python3 -q", { env: { PYTHON_BASIC_REPL: "1" } });
  expect(await job.submit({ data: "6 * 7" })).toMatchObject({ output: "6 * 7\n42\n>>> ", waitingForInput: true });
  expect((await job.submit({ data: "import time; time.sleep(2); print('late')" })).output).toMatch(/\nlate\n>>> $/);
  expect(await job.write({ eof: true })).toMatchObject({ status: "completed", exitCode: 0 });
});

testWith("python3")("getpass waits for input on a terminal", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "python3 -c 'import getpass; print(len(getpass.getpass()))'");
  expect((await job.submit({ data: "secret" })).output).toBe("\n6\n");
});

testWith("node")("the Node REPL takes one call for each line, one that awaits too", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "node", { env: { NODE_REPL_HISTORY: "" } });
  expect((await job.submit({ data: "6 * 7" })).output).toMatch(/6 \* 7\n42\n> $/);
  const awaited = await job.submit({ data: "await new Promise((done) => setTimeout(done, 300, 6 * 9))" });
  expect(awaited).toMatchObject({ output: expect.stringMatching(/\n54\n> $/), waitingForInput: true });
});

testWith("bash")("interactive bash has job control", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "PS1='$ ' HISTFILE= bash --norc -i");
  await job.submit({ data: "sh -c 'echo run$((1+1)); exec sleep 60'", untilOutput: "run2" });
  expect((await job.sendKeys({ keys: ["C-z"] })).output).toContain("Stopped");
  expect((await job.submit({ data: "jobs" })).output).toMatch(/\[1\]\+\s+Stopped/);
  expect(await job.kill()).not.toHaveProperty("leftovers");
});

testWith("bash")("a line longer than the terminal is wide is echoed as it was typed", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "PS1='$ ' HISTFILE= exec bash --norc -i", { cols: 20 });
  const data = `echo ${"abcdefghi ".repeat(6)}| wc -w | tr -d ' '`;
  expect((await job.submit({ data })).output).toBe(`${data}\n6\n$ `);
  await job.submit({ data: "exit" });
});

testWith("git")("git shows a long diff with no pager, and stages a hunk when asked", async () => {
  const { hawser } = await connected();
  const diff = await hawser.exec({ command: "seq 900 > n; git diff --no-index /dev/null n", pty: true });
  expect(diff).toMatchObject({ exitCode: 1, output: expect.stringMatching(/\+900\n$/) });

  await hawser.exec({ command: "git init -q . && git add n && echo more >> n" });
  const job = await atPrompt(hawser, "git add -p");
  expect(await job.submit({ data: "y" })).toMatchObject({ status: "completed" });
  expect((await hawser.exec({ command: "git diff --quiet" })).exitCode).toBe(0);
});

testWith("less")("less answers with its screen", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "seq 500 > n; less n", { rows: 5, env: { LESS: "", LESSHISTFILE: "-" } });
  expect((await job.sendKeys({ keys: ["Space"] })).output).toBe("5\n6\n7\n8\n:\n");
  expect((await job.screen()).screen.alternate).toBe(true);
  expect(await job.write({ data: "q" })).toMatchObject({ status: "completed" });
});

testWith("vim")("vim edits and saves a file", async () => {
  const { hawser, read } = await connected();
  const job = await atPrompt(hawser, "vim -u NONE -i NONE -n note.txt");
  expect((await job.write({ data: "ihello 世界" })).output).toMatch(/^hello 世界\n~/);
  await job.sendKeys({ keys: ["Escape"] });
  await job.submit({ data: ":wq" });
  expect(await job.poll()).toMatchObject({ exitCode: 0 });
  expect(read("note.txt")).toBe("hello 世界\n");
});

testWith("gdb")("gdb answers a command", async () => {
  const { hawser } = await connected();
  const job = await atPrompt(hawser, "gdb -q -nx");
  expect((await job.submit({ data: "print 6 * 7" })).output).toMatch(/\$1 = 42\n\(gdb\) $/);
});

testWith("npm")("npm init is answered question by question", async () => {
  const { hawser, read } = await connected();
  const job = await atPrompt(hawser, "npm init", {
    env: { npm_config_update_notifier: "false", npm_config_progress: "false" },
  });
  expect((await job.submit({ data: "demo" })).output).toContain("version:");
  let result = await job.submit({ data: "2.0.0" });
  for (let question = 0; question < 12 && !result.output.includes("Is this OK?"); question++) {
    result = await job.submit();
  }
  await job.submit({ data: "yes" });
  await expect.poll(async () => (await job.record()).exitCode).toBe(0);
  expect(JSON.parse(read("package.json"))).toMatchObject({ name: "demo", version: "2.0.0" });
});
