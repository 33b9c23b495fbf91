import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { renderResult } from "../../src/index.js";
import { connected } from "../support/hawser.js";
import { atPrompt, GATE, openGate, start, tuned, tunedTest } from "../support/jobs.js";
import { everythingStored } from "../support/stored.js";

/** Prints the bytes of each read in hex, with the terminal in raw mode. */
const hexEcho = (setUp = "") =>
  `node -e 'process.stdin.setRawMode(true).on("data", (b) => process.stdout.write(b.toString("hex") + ">")); process.stdout.write("${setUp}>")'`;

describe("on a terminal", () => {
  test("a job has a controlling terminal of the stated size", async () => {
    const { hawser } = await connected();
    const command = "echo $TERM $PAGER > /dev/tty; stty size";
    expect((await hawser.exec({ command, pty: true })).output).toBe("xterm-256color cat\n40 120\n");
    expect((await hawser.exec({ command: "stty size", pty: true, cols: 50, rows: 9 })).output).toBe("9 50\n");
  });

  test("each action sends exactly its bytes, and says so", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, hexEcho());
    const sent = async (action) => {
      const result = await action;
      return [result.output, renderResult(result)];
    };
    expect(await sent(job.write({ data: "héll" }))).toEqual(["68c3a96c6c>", expect.stringContaining("Wrote 5 bytes")]);
    expect(await sent(job.submit({ data: "a" }))).toEqual(["610d>", expect.stringContaining("Submitted")]);
    const keys = job.sendKeys({ literal: "a", hex: ["0x62", "63"], keys: ["C-c"] });
    expect(await sent(keys)).toEqual(["61626303>", expect.stringContaining("Sent 4 bytes")]);
    expect((await job.paste({ data: "p" })).output).toBe("70>");
    expect((await hawser.list()).jobs[0]).toMatchObject({ status: "running", stdinWritable: true });
    await job.kill();
    expect((await job.log()).output).toBe(">68c3a96c6c>610d>61626303>70>");
  });

  test("arrows and pastes follow the program's modes", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, hexEcho("\\x1b[?1h\\x1b[?2004h"));
    expect((await job.sendKeys({ keys: ["up"] })).output).toBe("1b4f41>");
    expect((await job.paste({ data: "p" })).output).toBe(`${Buffer.from("\x1b[200~p\x1b[201~").toString("hex")}>`);
  });

  test("a wrong key, byte or size is refused, and nothing is sent", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, hexEcho());
    const refused = { code: "invalid_params" };
    await expect(job.sendKeys({ literal: "a", keys: ["Enter", "Banana"] })).rejects.toMatchObject(refused);
    await expect(job.sendKeys({ literal: "a", hex: ["zz"] })).rejects.toMatchObject(refused);
    await expect(job.resize({ cols: 0, rows: 100000 })).rejects.toMatchObject(refused);
    expect((await job.write({ data: "b" })).output).toBe("62>");
  });

  test("C-c interrupts, and eof ends the input", async () => {
    const { hawser } = await connected();
    const sleeper = await start(hawser, "echo ready; exec sleep 60", { pty: true, untilOutput: "ready" });
    expect(await sleeper.sendKeys({ keys: ["Ctrl+C"] })).toMatchObject({ status: "failed", signal: "SIGINT" });
    const cat = await start(hawser, "cat", { pty: true });
    expect(await cat.write({ eof: true })).toMatchObject({ status: "completed" });
  });

  test("a line past the kernel's limit arrives whole", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, "stty -echo; printf '> '; head -1 | wc -c | tr -d ' '");
    await job.submit({ data: "x".repeat(50_000) });
    expect((await job.poll()).status).toBe("completed");
    expect((await job.log()).output).toBe("> 50001\n");
  });

  test("the last output is never lost", async () => {
    const { hawser } = await connected();
    const results = await Promise.all(
      Array.from({ length: 100 }, () => hawser.exec({ command: "seq 7000; printf LAST", pty: true })),
    );
    for (const { output } of results) expect(output).toMatch(/7000\nLAST$/);
  });

  test("a query for the cursor's position is answered", async () => {
    const { hawser } = await connected();
    const command = "stty raw -echo; printf 'abc\\033[6n'; read -r -d R answer; echo \" ${answer#*[}\"";
    expect(await hawser.exec({ command, pty: true })).toMatchObject({ status: "completed", output: "abc 1;4\n" });
  });

  test("what is typed at a password prompt becomes a secret", async () => {
    const { hawser, stateDir } = await connected();
    const job = await atPrompt(hawser, "read -s -p 'Password: ' it; echo \"got $it\"");
    await job.write({ data: "hun" });
    expect((await job.submit({ data: "ter2" })).output).toMatch(/got \[REDACTED:password\]/);
    expect(everythingStored(stateDir)).not.toContain("hunter2");
  });

  test.for([
    ["Backspace", { data: "hunterX\x7f2\r" }],
    ["C-u", { data: "oops\x15hunter2\r" }],
    ["C-w", { data: "oops\x17hunter2\r" }],
    ["C-d", { data: "hunter2\x04\x04" }],
    ["end of file", { data: "hunter2", eof: true }],
  ])("a password typed with %s becomes a secret", async ([, input]) => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, "read -s -p 'Password: ' it; echo \"got $it\"");
    expect((await job.write(input)).output).toMatch(/got \[REDACTED:password\]/);
  });

  test("untilOutput does not match the echo of the input", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, "read -p '> ' line; sleep 0.2; echo \"$line again\"; sleep 60");
    expect(await job.submit({ data: "done", untilOutput: "done" })).toMatchObject({
      met: true,
      output: expect.stringContaining("again"),
    });
  });

  test("a full screen is the output and is matched, and the text before it is not lost", async () => {
    const { hawser } = await connected();
    const command =
      "stty -echo; echo before; printf '\\033[?1049h\\033[2;3Hmenu'; read; printf '\\033[?1049l'; echo after";
    const shown = await hawser.exec({ command, pty: true, untilOutput: "^  menu" });
    expect(shown).toMatchObject({ met: true, output: "\n  menu\n" });
    const left = await hawser.job(shown.jobId).submit({ untilOutput: "after\n" });
    expect(left.output).toBe("before\nafter\n");
  });

  test("resize reaches the program and the screen, and is refused after the end", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, "read -p '> '; stty size");
    await job.resize({ cols: 30, rows: 5 });
    expect((await job.submit()).output).toBe("\n5 30\n");
    expect((await job.screen()).screen).toEqual({
      lines: [">", "5 30", "", "", ""],
      cursor: { x: 0, y: 2 },
      cols: 30,
      rows: 5,
      alternate: false,
    });
    await expect(job.resize({ cols: 80, rows: 24 })).rejects.toMatchObject({ code: "job_ended" });
  });

  test("the screen is redacted, has a picture, and outlasts its keeper", async () => {
    const { hawser, killKeeper } = await connected();
    const env = { DEMO_TOKEN: "fake-7c1e90-0b2d" };
    const job = hawser.job(
      (await hawser.exec({ command: "echo 日本語 is $DEMO_TOKEN", env, pty: true, cols: 20 })).jobId,
    );
    const { screen, image } = await job.screen({ image: true });
    expect(screen.lines.join("")).toMatch(/^日本語 is \[REDACTED/);
    expect(Buffer.from(image, "base64").toString("latin1", 1, 4)).toBe("PNG");
    await killKeeper();
    expect((await job.screen()).screen.lines.join("")).toMatch(/^日本語 is \[REDACTED/);
  });

  tunedTest("a thousand jobs, some of them killed, leave no descriptor behind", async () => {
    const { hawser, keeper } = await connected();
    const { pid } = await keeper();
    const round = async (index) =>
      index % 10 ? hawser.exec({ argv: ["true"], pty: true }) : (await start(hawser, "sleep 60", { pty: true })).kill();
    const descriptors = () => readdirSync(`/proc/${pid}/fd`).length;
    await round(0);
    const before = descriptors();
    for (let index = 0; index < 1000; index++) await round(index);
    await expect.poll(descriptors).toBeLessThanOrEqual(before);
  });
});

describe("on a pipe", () => {
  test("Enter is a newline, and eof closes it", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "cat");
    expect((await job.submit({ data: "a", untilOutput: "a\n" })).output).toBe("a\n");
    expect((await job.sendKeys({ literal: "b", keys: ["Enter"], untilOutput: "b\n" })).output).toBe("b\n");
    expect(await job.write({ data: "c", eof: true })).toMatchObject({ status: "completed", output: "c" });
    await expect(job.screen()).rejects.toMatchObject({ code: "not_a_terminal" });
  });

  test("a job that cannot take input says how to start one that can", async () => {
    const { hawser } = await connected();
    for (const params of [
      { command: "sleep 60", waitMs: 0 },
      { command: "true", pty: true },
    ]) {
      const job = hawser.job((await hawser.exec(params)).jobId);
      await expect(job.submit({ data: "a" })).rejects.toMatchObject({
        code: "stdin_closed",
        message: expect.stringContaining("background: true"),
      });
    }
  });

  test("a large write waits for its reader, and blocks nothing else", async () => {
    const { hawser, dir } = await connected();
    const job = await start(hawser, `${GATE}; wc -c | tr -d ' '`);
    expect((await job.write({ data: "x".repeat(2 ** 24), eof: true, waitMs: 10 })).note).toContain(
      "the rest is queued",
    );
    expect((await hawser.exec({ command: "echo beside" })).output).toBe("beside\n");
    openGate(dir);
    expect((await job.poll()).output).toBe(`${2 ** 24}\n`);
  });
});

describe("a wait for input", () => {
  test("follows a prompt that comes again, and one after several lines only once all are answered", async () => {
    const { hawser } = await connected();
    const job = await atPrompt(hawser, "while read -p '> ' line; do sleep 0.05; echo got $line; done");
    expect(await job.submit({ data: "a" })).toMatchObject({
      waitingForInput: true,
      output: expect.stringMatching(/got a\n> $/),
    });
    expect((await job.submit({ data: "b\nc" })).output).toMatch(/got c\n> $/);
  });

  test("ends a wait once for each prompt", async () => {
    const { hawser } = await connected();
    const first = await hawser.exec({ command: "read -p 'One: '; read -p 'Two: '", pty: true });
    expect(first).toMatchObject({ waitingForInput: true, output: "One: " });
    expect(first.note ?? "").toMatch(tuned ? /^$/ : /guess/);

    const job = hawser.job(first.jobId);
    const poll = job.poll();
    await job.submit({}, { conversationId: "someone else" });
    expect(await poll).toMatchObject({ waitingForInput: true, output: "\nTwo: " });
  });

  test("ends a wait for a condition only once it has stood", async () => {
    const { hawser } = await connected();
    const passing = await hawser.exec({
      command: "stty -echo; head -c 0; read -p '> ' -t 1 & sleep 0.3; echo ready; wait",
      pty: true,
      untilOutput: "ready",
    });
    expect(passing.met).toBe(true);
    const standing = await hawser.exec({ command: "read -p 'Proceed? '; echo ready", pty: true, untilOutput: "ready" });
    expect(standing).toMatchObject({ met: false, waitingForInput: true });
  });

  tunedTest.for([
    "printf 'Password: '; sleep 0.7",
    "printf '> '; sleep 0.7 | cat | cat",
    "printf '> '; node -e 'for (const end = Date.now() + 500; Date.now() < end; );'",
    "printf '> '; node -e 'const s = net.createServer().listen(0, \"127.0.0.1\"); setTimeout(() => s.close(), 500)'",
  ])("is not seen in `%s`", async (command) => {
    const { hawser } = await connected();
    expect(await hawser.exec({ command, pty: true })).toMatchObject({ status: "completed" });
  });
});

tunedTest.for([true, false])("a server's answer to its only prompt ends the wait (pty: %s)", async (pty) => {
  const { hawser } = await connected();
  const script = `setInterval(() => {}, 1e6); process.stdin.on("data", (name) => console.log("Hello", name.length)); process.stdout.write("Name: ")`;
  const job = await start(hawser, `node -e '${script}'`, { pty });
  expect(await job.poll()).toMatchObject({ waitingForInput: true });
  expect((await job.submit({ data: "Ada", waitMs: 2 ** 30 })).output).toContain("Hello 4\n");
});
