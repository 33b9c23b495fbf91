import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.js";
import { describeBackends, TERMINAL as io } from "./harness.js";

describeBackends((start) => {
  test("gives a controlling terminal of that size, in UTF-8 mode", async () => {
    const { output } = await start("stty size < /dev/tty; stty -a", { io }).exited;
    expect(output).toMatch(/^24 80\r\n.*\siutf8/s);
  });

  test("tells the program of a new size", async () => {
    const job = start("trap 'stty size; exit' WINCH; echo ready; while :; do sleep 0.01; done", { io });
    await job.printed("ready");
    job.child.resize(100, 30);
    expect((await job.exited).output).toContain("30 100");
  });

  test("interrupts the foreground program on C-c", async () => {
    const job = start(["cat"], { io });
    await job.type("ready\n");
    await job.printed("ready\r\nready");
    await job.type("\x03");
    expect(await job.exited).toMatchObject({ signal: "SIGINT" });
  });

  test("passes C-c as a byte in raw mode, and shows the mode", async () => {
    const job = start("read x; stty raw -echo; echo ready; head -c 1 | od -An -tu1", { io });
    expect(job.child.terminalMode()).toEqual({ echo: true, cooked: true });
    await job.type("\n");
    await job.printed("ready");
    expect(job.child.terminalMode()).toEqual({ echo: false, cooked: false });
    await job.type("\x03");
    expect(await job.exited).toMatchObject({ code: 0, output: expect.stringMatching(/ 3\s*$/) });
  });

  test("never loses the last output", async () => {
    const ends = await Promise.all(Array.from({ length: 25 }, () => start("seq 7000; printf LAST", { io }).exited));
    expect(ends.map(({ output }) => output.slice(-10))).toEqual(Array(25).fill("7000\r\nLAST"));
  });

  test.each([
    ["one long line", [`${"x".repeat(50_000)}\n`]],
    ["a long line in short writes", [...Array(30).fill("x".repeat(500)), "\n"]],
    [
      "lines at the edge of the limit",
      [[3999, 4000, 4001, 4002, 4095, 4096, 8002].map((n) => `${"x".repeat(n)}\n`).join("")],
    ],
    ["an unfinished line", ["abc"]],
    ["an unfinished line that was just handed over", ["x".repeat(4001)]],
  ])("passes on %s whole in cooked mode, and then the end of file", async (_, writes) => {
    const job = start("stty -echo; echo ready; wc -c", { io });
    await job.printed("ready");
    for (const text of writes) job.type(text);
    job.child.endInput();
    expect((await job.exited).output).toMatch(new RegExp(`\\s${writes.join("").length}\r\n$`));
  });

  test("adds nothing to a long line in raw mode", async () => {
    const job = start("stty raw -echo; echo ready; head -c 50000 | tr -d x | wc -c", { io });
    await job.printed("ready");
    expect(await job.type("x".repeat(50_000))).toBe(true);
    expect((await job.exited).output).toMatch(/\s0\n$/);
  });

  test("keeps the terminal for a program that has closed its streams", async () => {
    const { exited } = start("exec <&- >&- 2>&-; sleep 0.05; echo back > /dev/tty", { io });
    expect(await exited).toEqual({ code: 0, output: "back\r\n" });
  });

  // macOS revokes a terminal when its session's leader ends.
  if (process.platform === "linux") {
    test("goes on reading a leftover", async () => {
      const cwd = scratch();
      const job = start("mkfifo go; trap '' HUP; (read x < go; echo later) & echo launched", { io, cwd });
      expect(await job.exited).toEqual({ code: 0, output: "launched\r\n" });
      start("echo > go", { cwd });
      await job.closed;
      expect(job.text()).toBe("launched\r\nlater\r\n");
    });
  }

  test("leaves no descriptor behind, and ignores a resize after the end", async () => {
    await start("true", { io }).closed;
    const before = readdirSync("/dev/fd").length;
    for (let round = 0; round < 10; round++) {
      const job = start(round % 2 ? "sleep 60" : "true", { io });
      await job.child.tree.terminate();
      await job.closed;
      job.child.resize(10, 10);
    }
    await expect.poll(() => readdirSync("/dev/fd").length).toBeLessThanOrEqual(before);
  });
});
