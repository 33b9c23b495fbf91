import { spawn } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { failure, said } from "../keeper/support.js";
import { LIBRARY, world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";

const test = testWith("unshare", "mount");

/** Runs the body of an async function in a host whose state directory is a 3 MiB tmpfs, and gives what it returns. */
async function onSmallDisk(body) {
  const { dir, env, stateDir } = world();
  mkdirSync(stateDir);
  const script = `
    import { execFileSync, spawn, spawnSync } from "node:child_process";
    import { rmSync } from "node:fs";
    import { connect } from ${JSON.stringify(LIBRARY)};
    import { keeperStatus, stopKeeper } from ${JSON.stringify(join(LIBRARY, "../client/keeper-control.js"))};
    const stateDir = process.env.HAWSER_HOME;
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=3m", "tmpfs", stateDir]);
    const fill = () => spawnSync("sh", ["-c", "cat /dev/zero >> $HAWSER_HOME/filler"]);
    const free = () => rmSync(stateDir + "/filler");
    const attempt = (call) => call.catch(({ code, message }) => ({ code, message }));
    const hawser = await connect();
    try {
      console.log(JSON.stringify(await (async () => { ${body} })()));
    } finally {
      await stopKeeper(stateDir, true);
    }`;
  const args = ["--map-root-user", "--mount", process.execPath, "--input-type=module", "-e", script];
  const host = spawn("unshare", args, { cwd: dir, env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = new Promise((resolve) => host.once("exit", resolve));
  onTestFinished(() => exited);
  return { dir, ...(await said(host)) };
}

test("a job that fills the disk runs to its end, and its result says that the log is incomplete", async () => {
  const { result, later } = await onSmallDisk(`
    const result = await hawser.exec({ command: "seq 2000000; exit 3" });
    await stopKeeper(stateDir, false);
    return { result, later: await hawser.job(result.jobId).log({ offset: 1, limit: 2 }) };`);
  expect(result).toMatchObject({ status: "completed", exitCode: 3, totalLines: 2_000_000 });
  expect(result.output).toMatch(/\n2000000\n$/);
  expect(result.note).toMatch(/\. The log is incomplete: the disk was full\.$/);
  expect(later).toMatchObject({ exitCode: 3, output: "1\n2\n", note: expect.stringContaining("the disk was full") });
});

test("on a disk that stays full, jobs still start, answer and are recorded, so that one can make room", async () => {
  const { results, polled, record } = await onSmallDisk(`
    const job = hawser.job((await hawser.exec({ command: "read x; echo $x; exit 4", background: true })).jobId);
    const results = [];
    for (let n = 0; n < 40; n++) {
      fill();
      results.push(await attempt(hawser.exec({ command: "echo " + n, key: "k" + n })));
    }
    const polled = await job.submit({ data: "typed", untilOutput: "never" });
    process.kill((await keeperStatus(stateDir)).pid, "SIGKILL");
    return { results, polled, record: await job.record() };`);
  expect(results.map(({ output, message }) => output ?? message)).toEqual(results.map((_, n) => `${n}\n`));
  expect(polled).toMatchObject({ output: "typed\n", exitCode: 4 });
  expect(record.exitCode).toBe(4);
});

test("jobs are still recorded while another program takes every byte that comes free", async () => {
  const { results } = await onSmallDisk(`
    const filling = "const fd = fs.openSync(process.argv[1], 'a'); for (;;) try { fs.writeSync(fd, Buffer.alloc(65536)) } catch {}";
    fill();
    const filler = spawn(process.execPath, ["-e", filling, stateDir + "/filler"]);
    const results = [];
    for (let n = 0; n < 100; n++) results.push(await attempt(hawser.exec({ command: "echo " + n, key: "k" + n })));
    filler.kill();
    return { results };`);
  expect(results.map(({ output, message }) => output ?? message)).toEqual(results.map((_, n) => `${n}\n`));
});

test("when not even the store has room, nothing launches, and running jobs are told and recorded later", async () => {
  const { dir, refused, killed, listed, record, events } = await onSmallDisk(`
    const start = (command) => hawser.exec({ command: command + " #" + "x".repeat(100000), background: true });
    const over = hawser.job((await start("exit 1")).jobId);
    const job = hawser.job((await start("sleep 600")).jobId);
    let refused;
    for (let n = 0; !refused?.code; n++) {
      fill();
      refused = await attempt(start("touch ran-" + n)).then((answer) => ({ ...answer, n }));
    }
    for (let n = 0; !(await attempt(hawser.exec({ command: "true" }))).code; n++) fill();
    const killed = [await attempt(job.kill()), await attempt(over.poll())];
    const listed = (await hawser.list()).jobs.find(({ jobId }) => jobId === job.jobId);
    free();
    while ((await job.log()).note.includes("not on disk")) await new Promise((resolve) => setTimeout(resolve, 20));
    process.kill((await keeperStatus(stateDir)).pid, "SIGKILL");
    return { refused, killed, listed, record: await job.record(), events: await hawser.events.peek() };`);
  expect(refused).toMatchObject(failure("store_failed", "full.*Nothing was run"));
  expect(existsSync(join(dir, `ran-${refused.n}`))).toBe(false);
  expect(killed).toMatchObject([{ exitCode: 143, note: expect.stringContaining("not on disk yet") }, { exitCode: 1 }]);
  expect([listed?.exitCode, record.exitCode]).toEqual([143, 143]);
  expect(events.map(({ exitCode }) => exitCode)).toContain(143);
});
