// The portable back end, where the system's utilities fail or answer as those of macOS do.
import { once } from "node:events";
import { createServer } from "node:net";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { isAlive } from "../../support/hawser.js";
import { testWith } from "../../support/programs.js";
import { describeBackends, TERMINAL } from "../harness.js";

const system = vi.hoisted(() => ({ answer: undefined, runs: [] }));

vi.mock("../../../src/process/portable/utilities.js", async (original) => {
  const real = await original();
  const run = (note, name, args, stdin) => {
    system.runs.push(`${name}${note}`);
    return system.answer?.(name, args, real.runUtility) ?? real.runUtility(name, args, stdin);
  };
  return {
    ...real,
    runUtility: (...args) => run("", ...args),
    runUtilityAsync: async (name, args) => run(" off the thread", name, args),
  };
});

afterEach(() => {
  system.answer = undefined;
});

const psFails = (code) => (name) => {
  if (name === "ps") throw Object.assign(new Error(code), { code });
};

describeBackends((start, backend) => {
  test.for(["ENOENT", "EPERM"])("where ps fails with %s, the group is ended, and the limit is told", async (code) => {
    system.answer = psFails(code);
    const job = start("sh -c 'sleep 60 & echo $!; trap \"kill $!; wait; exit\" TERM; wait'; true");
    await job.printed("\n");
    expect(job.commands()).toEqual(["its process group"]);
    await job.child.tree.terminate();
    expect(await job.exited).toMatchObject({ signal: "SIGTERM" });
    expect(isAlive(Number(job.text().split("\n")[0]))).toBe(false);
    expect(backend.blindSpot()).toContain(`ps cannot run here (${code})`);
  });

  test("at the process limit, a tree is never taken for empty", async () => {
    const job = start(["sleep", "60"]);
    system.answer = psFails("EAGAIN");
    await job.child.tree.terminate();
    expect(await job.exited).toMatchObject({ signal: "SIGTERM" });
    expect(job.child.tree.unchecked).toContain("EAGAIN");
  });

  test("a shell's background job is found by its session, where ps shows neither that nor environments", async () => {
    system.answer = (name, args, run) => {
      if (name !== "ps") return undefined;
      const listing = run(
        name,
        args.filter((arg) => arg !== "e" && arg !== "-E"),
      );
      return listing.replace(/^( *\d+ +\d+ +\d+ +)\S+/gm, (_, ids) => `${ids}0`);
    };
    const script = "set -m; trap '' HUP; sleep 60 >/dev/null 2>&1 & (sleep 61 &); echo up; read";
    const job = start(script, { io: TERMINAL });
    await job.printed("up");
    await expect.poll(job.commands).toEqual(expect.arrayContaining(["sleep 60", "sleep 61"]));
  });

  test("one run of ps, off the thread, names the members of any number of trees", async () => {
    const jobs = [60, 61, 62].map((seconds) => start(["sleep", String(seconds)]));
    system.runs = [];
    const inSnapshot = await backend.takeSnapshot();
    expect(inSnapshot(() => jobs.flatMap((job) => job.commands()))).toEqual(["sleep 60", "sleep 61", "sleep 62"]);
    expect(system.runs).toEqual(["ps off the thread"]);
  });

  test("trees that are looked at together share their runs of ps", async () => {
    const jobs = [60, 61, 62].map((seconds) => start(`sleep 0.2; exec sleep ${seconds}`));
    for (const job of jobs) await expect.poll(job.commands).toEqual([expect.stringMatching(/^sleep 6/)]);
    await new Promise(setImmediate);
    system.runs = [];
    expect(jobs.flatMap((job) => job.commands())).toEqual(["sleep 60", "sleep 61", "sleep 62"]);
    expect(system.runs).toEqual(["ps", "ps"]);
    await Promise.all(jobs.map((job) => job.child.tree.terminate()));
    expect(jobs.flatMap((job) => job.commands())).toEqual([]);
  });

  test("a port is found by connecting, where no program lists it", async () => {
    system.answer = (name) => (["ss", "netstat", "lsof"].includes(name) ? "" : undefined);
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const { port } = server.address();
    expect((await backend.listeners(port)).has(port)).toBe(true);
  });

  testWith("lsof")("a job's ports are found by lsof, where netstat lists nothing", async () => {
    system.answer = (name) => (name === "ss" || name === "netstat" ? "" : undefined);
    const script = 'const s = net.createServer().listen(0, "127.0.0.1", () => console.log(s.address().port))';
    const job = start([process.execPath, "-e", script]);
    await job.printed("\n");
    const listener = (await backend.ownedListeners()).find(({ port }) => port === Number(job.text()));
    expect(listener.owner).toMatchObject({ pid: job.child.pid, marks: expect.arrayContaining([job.child.tree.mark]) });
  });
}, "portable");
