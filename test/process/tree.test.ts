import { expect, test } from "vitest";
import { withRelatives } from "../../src/process/tree.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { describeBackends, OPEN_STDIN, TERMINAL } from "./harness.js";

/** As the `setsid` command, which macOS lacks. */
const SETSID = `perl -MPOSIX -e 'setsid; exec @ARGV'`;
const FOR_EVER = 100_000;

test("takes in a member's session, unless a stranger leads it", () => {
  const row = (pid, ppid, sid) => ({ pid: 5e6 + pid, ppid: 5e6 + ppid, pgid: 5e6 + pid, sid: 5e6 + sid, started: pid });
  const [leader, member, child, peer] = [row(10, 1, 10), row(11, 1, 10), row(12, 11, 12), row(13, 1, 10)];
  expect(withRelatives([member], [child, peer])).toEqual([member, child, peer]);
  expect(withRelatives([member], [leader, child, peer])).toEqual([member, child]);
});

describeBackends((start, backend) => {
  test("has no member after a plain command", async () => {
    const job = start("echo hi | cat");
    await job.exited;
    expect(job.child.tree.members()).toEqual([]);
    await job.child.tree.emptied();
  });

  test("describes a member, which for a simple command is the first process itself", async () => {
    const { child } = start("sleep 61");
    const { pid } = child;
    await expect
      .poll(() => child.tree.members())
      .toMatchObject([{ pid, pgid: pid, ppid: process.pid, command: "sleep 61" }]);
  });

  for (const [how, script] of [
    ["in the background", "sleep 61 &"],
    ["in another group", "set -m; sleep 61 &"],
    ["with a cleared environment", "env -i /bin/sleep 61 &"],
    ["in another session", `${SETSID} sleep 61 &`],
    ["after a double fork, with its output closed", `(${SETSID} sleep 61 > /dev/null 2>&1 &)`],
  ]) {
    testWith("perl")(`finds and ends a leftover ${how}`, async () => {
      const job = start(script);
      await job.exited;
      expect(job.commands()).toHaveLength(1);
      await expect.poll(job.commands).toEqual([expect.stringMatching(/^(\/bin\/)?sleep 61$/)]);
      expect(await job.child.tree.terminate(FOR_EVER)).toEqual([]);
      await job.closed;
    });
  }

  testWith("perl")("finds by descent a process that has shed the mark, and keeps it when its parent ends", async () => {
    const job = start(`(ulimit -S -x 5 2> /dev/null; exec env -i ${SETSID} /bin/sleep 61) & read x`, {
      io: OPEN_STDIN,
    });
    await expect.poll(job.commands).toContain("/bin/sleep 61");
    job.child.endInput();
    await job.exited;
    expect(job.commands()).toEqual(["/bin/sleep 61"]);
  });

  test("finds a tree by its mark alone, and leaves other jobs alone", async () => {
    const [job, other] = [start("sleep 61 & sleep 61"), start("sleep 62")];
    await expect
      .poll(() =>
        backend
          .findTree(job.mark)
          .members()
          .filter(({ command }) => command === "sleep 61"),
      )
      .toHaveLength(2);
    expect(await backend.findTree(job.mark).terminate()).toEqual([]);
    await job.closed;
    await expect.poll(other.commands).toEqual(["sleep 62"]);
  });

  test("kills what ignores SIGTERM once the grace is over", async () => {
    const job = start("trap '' TERM; sleep 61 & echo ready; wait");
    await job.printed("ready");
    expect(await job.child.tree.terminate(20)).toEqual([]);
    expect(await job.exited).toMatchObject({ signal: "SIGKILL" });
    await job.closed;
  });

  test("lets a SIGTERM handler's own children finish", async () => {
    const job = start("trap 'sleep 0.3 && echo tidy; exit 0' TERM; echo ready; read x", { io: OPEN_STDIN });
    await job.printed("ready");
    await job.child.tree.terminate(FOR_EVER);
    expect(await job.exited).toEqual({ code: 0, output: "ready\ntidy\n" });
  });

  test("wakes a stopped process so that it can handle SIGTERM", async () => {
    const job = start("trap 'exit 9' TERM; (kill -STOP $$; echo ready) & while :; do sleep 0.01; done");
    await job.printed("ready");
    await job.child.tree.terminate(FOR_EVER);
    expect(await job.exited).toMatchObject({ code: 9 });
  });

  test("ends a tree that is still forking", async () => {
    const job = start("trap '' TERM; set -m; echo ready; for i in $(seq 300); do (sleep 61 &); done; sleep 61");
    await job.printed("ready");
    expect(await job.child.tree.terminate(20)).toEqual([]);
    await job.closed;
  });

  test("ends the background jobs of an interactive shell", async () => {
    const job = start(["bash", "--norc", "-i"], { io: TERMINAL, env: { HISTFILE: "" } });
    await job.type("sleep 61 &\n");
    await expect.poll(job.commands).toContain("sleep 61");
    expect(await job.child.tree.terminate(20)).toEqual([]);
    await job.closed;
  });

  test("sends a chosen signal to each member, and nothing else", async () => {
    const job = start(
      "trap 'echo one' USR1; set -m; (trap 'echo two' USR1; echo ready; while :; do sleep 0.01; done) & while :; do wait; done",
    );
    await job.printed("ready");
    job.child.tree.signal("SIGUSR1");
    await job.printed("one");
    await job.printed("two");
    expect(job.child.tree.members().map(({ pid }) => pid)).toContain(job.child.pid);
  });

  test("tells when the last leftover has gone, though it was born later", async () => {
    const job = start("(sleep 0.1; (sleep 0.1; echo last) &) &");
    await job.exited;
    await job.child.tree.emptied();
    job.child.drain();
    expect(job.text()).toBe("last\n");
  });
});

describeBackends((start) => {
  test("finds a daemon with no environment, session, parent or output of the job's", async () => {
    const job = start("(env -i setsid sleep 61 > /dev/null 2>&1 &); sleep 0.15");
    await job.closed;
    await expect.poll(job.commands).toEqual(["sleep 61"]);
  });

  test("counts a process with many threads once", async () => {
    const job = start([process.execPath, "-e", "console.log('ready'); setInterval(() => {}, 1000)"]);
    await job.printed("ready");
    expect(job.commands()).toHaveLength(1);
  });

  testWith("python3")("finds a process whose first thread has ended", async () => {
    const cwd = scratch({
      "leave.py": `import ctypes, threading, time
threading.Thread(target=lambda: (time.sleep(0.05), print("ready", flush=True), time.sleep(61))).start()
ctypes.CDLL(None).pthread_exit(0)`,
    });
    const job = start("python3 leave.py &", { cwd });
    await job.printed("ready");
    expect(job.commands()).toHaveLength(1);
  });
}, "linux");
