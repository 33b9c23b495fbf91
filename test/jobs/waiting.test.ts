import { describe, expect, test } from "vitest";
import { connected } from "../support/hawser.js";
import { ended, freePort, GATE, listen, openGate, start, tuned } from "../support/jobs.js";

const serve = (port, host) => `node -e "net.createServer().listen(${port}, '${host}')"`;

describe("poll", () => {
  test("waits through plain output, so that one call has it all", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "for i in 1 2 3; do echo $i; sleep 0.2; done");
    expect(await job.poll()).toMatchObject({ output: "1\n2\n3\n", status: "completed" });
  });

  test("gives each reader each piece once, across restarts, and then the tail", async () => {
    const { hawser, connect, dir, killKeeper } = await connected();
    const job = await start(hawser, `echo first; ${GATE}; seq 30`, { untilOutput: "first\n" });
    openGate(dir);
    await hawser.close();
    const again = (await connect()).job(job.jobId);
    expect((await again.poll()).output).toMatch(/^1\n.*\n30\n$/s);
    expect((await again.poll({}, { conversationId: "other" })).output).toMatch(/^first\n1\n/);
    await killKeeper();
    expect(await again.poll()).toMatchObject({
      exitCode: 0,
      output: "",
      tail: expect.stringMatching(/^11\n.*\n30\n$/s),
    });
  });

  test("gives a rewritten line again whole", async () => {
    const { hawser, dir } = await connected();
    const first = await hawser.exec({
      command: `printf 'at 10%%'; ${GATE}; printf '\\b\\b\\b99%%\\n'`,
      untilOutput: "10%",
    });
    expect(first.output).toBe("at 10%");
    openGate(dir);
    expect((await hawser.job(first.jobId).poll()).output).toBe("at 99%\n");
  });

  test("never splits a character", async () => {
    const { hawser, dir } = await connected();
    const first = await hawser.exec({
      command: `printf 'a\\360\\237'; ${GATE}; printf '\\220\\231\\n'`,
      untilOutput: "a",
    });
    openGate(dir);
    expect(first.output + (await hawser.job(first.jobId).poll()).output).toBe("a🐙\n");
  });

  test("that is aborted kills nothing and loses nothing, even with its answer on the way", async () => {
    const { hawser, dir } = await connected();
    const job = await start(hawser, `echo kept; ${GATE}; exit 3`);
    await expect.poll(async () => (await job.log()).output).toBe("kept\n");
    const abortedPoll = async (params) => {
      const controller = new AbortController();
      const poll = job.poll(params, { signal: controller.signal });
      controller.abort();
      await expect(poll).rejects.toMatchObject({ code: "cancelled" });
    };
    await abortedPoll({});
    await abortedPoll({ waitMs: 0 });
    openGate(dir);
    await ended(job);
    await abortedPoll({});
    await expect.poll(() => hawser.events.peek()).toHaveLength(1);
    expect(await job.poll()).toMatchObject({ output: "kept\n", exitCode: 3 });
  });

  test("is not moved by log", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "seq 5");
    await ended(job);
    expect(await job.log({ offset: -2 })).toMatchObject({ output: "4\n5\n", fromLine: 4, exitCode: 0 });
    expect((await job.log({ offset: 2, limit: 2 })).output).toBe("2\n3\n");
    expect((await job.poll()).output).toBe("1\n2\n3\n4\n5\n");
  });
});

describe("untilOutput", () => {
  test("matches clean text across chunks, on an unfinished line", async () => {
    const { hawser } = await connected();
    const command = "printf 'rea'; sleep 0.1; printf '\\033[1mdy\\033[0m on 80'; sleep 60";
    const result = await hawser.exec({ command, background: true, untilOutput: "^ready on \\d+$" });
    expect(result).toMatchObject({ met: true, status: "running", output: "ready on 80" });
  });

  test("does not match what was returned already", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "echo ready; sleep 60", { untilOutput: "ready\n" });
    expect(await job.poll({ untilOutput: "ready", waitMs: 50 })).toMatchObject({ met: false, status: "running" });
  });

  test("is ended by the job's end", async () => {
    const { hawser } = await connected();
    const result = await hawser.exec({ command: "echo crashed; exit 1", background: true, untilOutput: "ready" });
    expect(result).toMatchObject({ met: false, exitCode: 1, output: "crashed\n" });
    expect(await hawser.events.peek()).toEqual([]);
  });
});

describe("untilPort", () => {
  test.for(["127.0.0.1", "::1"])("holds once the port listens on %s", async (host) => {
    const { hawser } = await connected();
    const port = await freePort();
    const result = await hawser.exec({ command: serve(port, host), background: true, untilPort: port });
    expect(result).toMatchObject({ met: true, status: "running" });
  });

  test("holds where something outside the job opens the port for it", async () => {
    const { hawser } = await connected();
    const { server, port } = await listen();
    await new Promise((closed) => server.close(closed));
    const job = await start(hawser, "sleep 60");
    expect(await job.poll({ untilPort: port, waitMs: 0 })).toMatchObject({ met: false });
    server.listen(port, "127.0.0.1");
    expect(await job.poll({ untilPort: port })).toMatchObject({ met: true });
  });

  test("says so where another process had the port first", async () => {
    const { hawser } = await connected();
    const { port } = await listen();
    const taken = { met: false, note: expect.stringContaining(`Port ${port} was already in use`) };
    expect(await hawser.exec({ command: "sleep 60", background: true, untilPort: port })).toMatchObject(taken);
    expect(await (await start(hawser, "sleep 60")).poll({ untilPort: port })).toMatchObject(taken);
  });

  test("does not credit a job that was handed back with another process's port", async () => {
    const { hawser } = await connected();
    const { port } = await listen();
    const { jobId } = await hawser.exec({ command: "sleep 60", waitMs: 0 });
    expect(await hawser.job(jobId).poll({ untilPort: port })).toMatchObject(
      tuned
        ? { met: false, note: expect.stringContaining("already in use") }
        : { met: true, note: expect.stringContaining("not known") },
    );
  });

  test("holds for a job that has taken over a port which was in use at its start", async () => {
    const { hawser, dir } = await connected();
    const { server, port } = await listen();
    const job = await start(hawser, `${GATE}; ${serve(port, "127.0.0.1")}`);
    await new Promise((closed) => server.close(closed));
    const poll = job.poll({ untilPort: port });
    openGate(dir);
    expect(await poll).toMatchObject({ met: true });
  });
});
