import { execFile } from "node:child_process";
import { chmodSync, readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.js";
import { describeBackends, OPEN_STDIN, PIPES, TERMINAL } from "./harness.js";

const OPEN_DESCRIPTORS = 'for fd in $(seq 3 200); do if [ -e /dev/fd/$fd ]; then echo "open $fd"; fi; done; echo end';

describeBackends((start) => {
  test("reports the output and the exit code", async () => {
    expect(await start("echo hi; exit 7").exited).toEqual({ code: 7, output: "hi\n" });
  });

  test.each([PIPES, TERMINAL])("reports death by a signal on $kind", async (io) => {
    const { exited } = start("printf half; kill -9 $$", { io });
    expect(await exited).toEqual({ signal: "SIGKILL", signalNumber: 9, output: "half" });
  });

  test("keeps the order of both streams, also through /dev/stderr", async () => {
    const { output } = await start("for i in 1 2 3; do echo a; echo b > /dev/stderr; echo c >&2; done").exited;
    expect(output).toBe("a\nb\nc\n".repeat(3));
  });

  test("keeps the streams apart on request", async () => {
    const job = start("echo out; echo err >&2", { io: { ...PIPES, streams: "separate" } });
    await job.closed;
    expect([job.text("stdout"), job.text("stderr")]).toEqual(["out\n", "err\n"]);
  });

  test.each([PIPES, TERMINAL])("gives the request's directory, umask and variables alone on $kind", async (io) => {
    const cwd = scratch();
    const { exited } = start('echo "$(pwd -P) $(umask) $SHADE $VITEST."', {
      io,
      cwd,
      umask: 0o027,
      env: { SHADE: "teal" },
    });
    expect((await exited).output.trim()).toBe(`${cwd} 0027 teal .`);
  });

  test.each([PIPES, TERMINAL])("passes on no descriptor of another job on $kind", async (io) => {
    start("sleep 60", { io: TERMINAL });
    start("sleep 60", { io: OPEN_STDIN });
    expect((await start(OPEN_DESCRIPTORS, { io }).exited).output.trim()).toBe("end");
  });

  test.each([PIPES, TERMINAL])("does not pass on Node's ignored SIGPIPE on $kind", async (io) => {
    expect(await start("kill -PIPE $$; echo survived", { io }).exited).toMatchObject({ signal: "SIGPIPE" });
  });

  test("has no controlling terminal on pipes", async () => {
    expect(await start(": < /dev/tty").exited).toMatchObject({ code: 1 });
  });

  test("finds the program on the request's PATH, and runs one with no #! line as a script", async () => {
    const cwd = scratch({ "bin/plain": 'echo "got $1"' });
    chmodSync(`${cwd}/bin/plain`, 0o755);
    const { exited } = start(["plain", "a b"], { cwd, env: { PATH: "bin" } });
    expect(await exited).toEqual({ code: 0, output: "got a b\n" });
  });

  test.each([PIPES, TERMINAL])("says why a launch on $kind failed, and keeps no descriptor", async (io) => {
    const cwd = scratch({ data: "" });
    await start("true", { io }).closed;
    const before = readdirSync("/dev/fd").length;
    const fails = (argv, options, code, message) =>
      expect(() => start(argv, { io, cwd, ...options })).toThrow(
        expect.objectContaining({ name: "LaunchError", code, message: expect.stringContaining(message) }),
      );
    fails(["no-such-program"], {}, "ENOENT", "not on the PATH");
    fails(["./absent"], {}, "ENOENT", "no such file");
    fails(["./data"], {}, "EACCES", "permission denied");
    fails(["true"], { cwd: `${cwd}/absent` }, "ENOENT", "Cannot enter the directory");
    fails(["true"], { cwd: `${cwd}/data` }, "ENOTDIR", "Cannot enter the directory");
    fails(["echo", "a\0b"], {}, "EINVAL", "NUL");
    fails(["true"], { env: { "A=B": "c" } }, "EINVAL", "A=B");
    fails(["true"], { env: { HUGE: "x".repeat(2 ** 21) } }, "E2BIG", "2 MiB in the variable HUGE");
    expect(readdirSync("/dev/fd").length).toBeLessThanOrEqual(before);
  });

  test("delivers all output before the exit, with many jobs at once", async () => {
    const ends = await Promise.all(
      Array.from({ length: 20 }, () => start("head -c 700000 /dev/zero; printf LAST").exited),
    );
    expect(ends.map(({ output }) => output.length)).toEqual(Array(20).fill(700_004));
  });

  test("ends with the first process, and goes on reading a leftover", async () => {
    const cwd = scratch();
    const job = start("mkfifo go; (read x < go; echo later) & echo launched", { cwd });
    expect(await job.exited).toEqual({ code: 0, output: "launched\n" });
    start("echo > go", { cwd });
    await job.closed;
    expect(job.text()).toBe("launched\nlater\n");
  });

  test("reports the exit though a leftover floods the pipe", async () => {
    expect(await start("yes & exit 3").exited).toMatchObject({ code: 3 });
  });

  test("holds output back while paused, and delivers it on resume", async () => {
    const job = start("head -c 3000000 /dev/zero");
    job.child.pause();
    await start("sleep 0.05").exited;
    expect(job.text()).toBe("");
    job.child.resume();
    expect((await job.exited).output.length).toBe(3_000_000);
  });

  test("delivers the last output before the exit while paused", async () => {
    const job = start("echo hi");
    job.child.pause();
    expect(await job.exited).toEqual({ code: 0, output: "hi\n" });
  });

  test("still reports the exit after close", async () => {
    const job = start("read x; exit 5", { io: OPEN_STDIN });
    job.child.close();
    expect(await job.exited).toMatchObject({ code: 5 });
    await job.closed;
  });

  test("leaves the children of child_process alone", async () => {
    const theirs = Array.from({ length: 10 }, () =>
      promisify(execFile)("sh", ["-c", "exit 4"]).catch(({ code }) => code),
    );
    const ours = Array.from({ length: 10 }, () => start("exit 4").exited.then(({ code }) => code));
    expect(await Promise.all([...theirs, ...ours])).toEqual(Array(20).fill(4));
  });

  test("takes no input unless stdin is open", async () => {
    const job = start("cat");
    expect([job.child.stdinWritable, await job.type("x"), job.child.inputWait()]).toEqual([false, false, "no"]);
    expect(await job.exited).toEqual({ code: 0, output: "" });
  });

  test("sends large writes whole and in order, then the end of file", async () => {
    const job = start("cat", { io: OPEN_STDIN });
    const parts = ["a".repeat(3_000_000), "b", "c".repeat(100_000)];
    const sent = parts.map(job.type);
    job.child.endInput();
    expect(job.child.stdinWritable).toBe(false);
    expect(await Promise.all(sent)).toEqual([true, true, true]);
    expect((await job.exited).output === parts.join("")).toBe(true);
  });

  test.each([OPEN_STDIN, TERMINAL])("says so when the reader on $kind leaves before a write is through", async (io) => {
    const job = start("head -c 1 > /dev/null", { io });
    expect(await job.type("line\n".repeat(1_000_000))).toBe(false);
    expect(await job.exited).toMatchObject({ code: 0 });
    expect(job.child.stdinWritable).toBe(false);
  });
});
