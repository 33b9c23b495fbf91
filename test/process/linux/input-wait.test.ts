import { execFileSync } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { until } from "../../../src/process/backoff.js";
import { testWith } from "../../support/programs.js";
import { scratch } from "../../support/scratch.js";
import { describeBackends, OPEN_STDIN, TERMINAL } from "../harness.js";

const THREAD = "import sys, threading, time; threading.Thread(target=sys.stdin.readline).start(); time.sleep(61)";

describeBackends((launch) => {
  function start(script, io = TERMINAL, cwd = scratch({ lines: "line\n".repeat(100) })) {
    const job = launch(script, { io, cwd, env: { HOME: cwd, NPM_CONFIG_UPDATE_NOTIFIER: "false" } });
    /** Types, and returns what was printed by the moment that the input counts as taken. */
    async function exchange(keys) {
      const seen = job.text().length;
      await job.type(keys);
      await until(() => job.probe.inputTaken());
      return job.text().slice(seen);
    }
    return { ...job, exchange, prompted: () => until(() => job.probe.check() === "waiting") };
  }

  for (const [program, script, prompt, keys, answer] of [
    ["python3", "python3", ">>> ", "6 * 7\r", "42"],
    ["python3", "python3", ">>> ", "import time; time.sleep(0.2); 6 * 7\r", "42"],
    [
      "python3",
      `python3 -c 'import getpass; print(len(getpass.getpass())); open("/dev/tty").read()' < /dev/null`,
      "Password: ",
      "abc\r",
      "3",
    ],
    ["node", "node", "> ", "6 * 7\r", "42"],
    ["bash", "PS1='ready ' bash --norc", "ready ", "sleep 0.2; echo $((6 * 7))\r", "42"],
    ["bash", 'read -p "Name? " x; echo "hi $x"; read', "Name? ", "you\r", "hi you"],
    ["less", "less lines", "lines", "G", "(END)"],
    ["vim", "vim -u NONE -n lines", "lines", ":echo 6 * 7\r", "42"],
    ["gdb", "gdb -q -nx", "(gdb) ", "print 6 * 7\r", "42"],
    ["npm", "npm init", "package name:", "demo\r", "demo"],
  ]) {
    testWith(program)(`sees the prompt of ${script}, and its answer to ${JSON.stringify(keys)}`, async () => {
      const job = start(script);
      await job.printed(prompt);
      await job.prompted();
      expect(await job.exchange(keys)).toContain(answer);
    });
  }

  testWith("git")("sees the questions of git add -p", async () => {
    const cwd = scratch({ a: "1\n", b: "1\n" });
    execFileSync("sh", ["-c", "git init -q; git add a b; echo 2 | tee a > b"], { cwd });
    const job = start("git add -p", TERMINAL, cwd);
    await job.prompted();
    expect(job.text()).toContain("Stage this hunk");
    expect(await job.exchange("y\r")).toMatch(/a\/b.*Stage this hunk/s);
  });

  for (const io of [TERMINAL, OPEN_STDIN]) {
    test(`never answers before the response is there, on ${io.kind}`, async () => {
      const job = start('cat | cat | while read n; do echo "got $n"; done', io);
      for (let round = 0; round < 200; round++) {
        job.type(`${round}\n`);
        while (!job.probe.inputTaken()) await nextTurn();
        expect(job.text()).toContain(`got ${round}`);
      }
    });
  }

  test("sees a shell's prompt beside its idle and its stopped jobs", async () => {
    const job = start("bash --norc");
    await job.exchange("sleep 61 &\r");
    await job.exchange("cat\r");
    await job.type("\x1a");
    await job.printed("Stopped");
    await expect.poll(() => job.child.inputWait()).toBe("blocked");
  });

  for (const [what, program, script, wait] of [
    ["a read of a pipe", "cat", "cat", "blocked"],
    [
      "an event loop with nothing but its input",
      "node",
      "node --no-memory-reducer -e 'process.stdin.resume()'",
      "blocked",
    ],
    ["a read with a timeout", "bash", "read -t 61", "watching"],
    ["a thread that reads beside one that sleeps", "python3", `python3 -c '${THREAD}'`, "watching"],
    [
      "a server that also reads its input",
      "node",
      `node --no-memory-reducer -e 'net.createServer().listen("socket"); process.stdin.resume()'`,
      "watching",
    ],
  ]) {
    testWith(program)(`takes ${what} for ${wait}`, async () => {
      const job = start(script, OPEN_STDIN);
      await expect.poll(() => job.child.inputWait()).toBe(wait);
    });
  }

  for (const [what, program, script] of [
    ["sleep", "sleep", "sleep 61"],
    ["computing", "bash", "while :; do :; done"],
    ["a compile", "cc", "while :; do echo 'int main(){}' | cc -xc -; done"],
    ["a server", "node", `node -e 'net.createServer().listen("socket")'`],
    ["a pipeline whose later stages wait on the first", "sort", "sleep 61 | cat | sort"],
    ["a wait for a child", "bash", "sleep 61 & wait"],
    ["a read of a FIFO", "mkfifo", "mkfifo f; read x <> f"],
    ["a read beside a busy process", "yes", "(echo; exec yes > /dev/null) & read x"],
  ]) {
    testWith(program)(`raises no alarm for ${what}`, async () => {
      const job = start(`printf 'Password: '; ${script}`);
      await job.printed("Password: ");
      const seen = new Set();
      // The absence of an event has no event to wait for, so this takes a fixed number of looks.
      let looks = 0;
      await until(() => seen.add(job.child.inputWait()) && ++looks > 20);
      expect([...seen]).toEqual(["no"]);
    });
  }
}, "linux");
