import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, chownSync, cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished } from "vitest";
import { keeperStatus, restartKeeper, stopKeeper } from "../../src/client/keeper-control.js";
import { loadBackend } from "../../src/process/load.js";
import { packageFile } from "../../src/protocol/package.js";
import { CLI, connected, gone, isAlive, world } from "../support/hawser.js";
import { atPrompt, ended, GATE, openGate, start, tunedTest as test } from "../support/jobs.js";
import { findProgram } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { everythingStored } from "../support/stored.js";
import { callVia, execVia, failure, startHeldKeeperWith } from "./support.js";

const SECRET = "fake-7c1e90-0b2d";

/** Resolves once the scope's one running job has outlasted the moment in which a command pays nothing for the holder. */
async function held({ hawser }) {
  await expect.poll(async () => (await hawser.list()).jobs.at(0)?.durationMs).toBeGreaterThan(100);
}

test("a background job keeps its pid, input, poll position and true outcome through several deaths", async () => {
  const place = await connected();
  const job = await start(place.hawser, 'while read line; do echo "got $line"; done; exit 7');
  const { pid, generation } = await job.record();
  const { holderPid } = await place.keeper();
  for (const word of ["one", "two", "three"]) {
    await place.crashKeeper();
    const answer = await job.submit({ data: word, untilOutput: "got" });
    expect(answer).toMatchObject({ status: "running", pid, output: `got ${word}\n` });
  }
  await place.crashKeeper();
  await job.write({ eof: true });
  expect(await (await ended(job)).log()).toMatchObject({ exitCode: 7, output: "got one\ngot two\ngot three\n" });
  expect(await place.keeper()).toMatchObject({ generation, holderPid });
});

test("a job that ends while no keeper runs has its outcome, its last output and one event", async () => {
  const place = await connected();
  const job = await start(place.hawser, `${GATE}; echo last; kill -SEGV $$`);
  const { pid, holderPid } = await place.keeper();
  process.kill(holderPid, "SIGSTOP");
  process.kill(pid, "SIGKILL");
  await gone(pid);
  const leader = Number(execFileSync("pgrep", ["-P", holderPid, "bash"]));
  openGate(place.dir);
  await gone(leader);
  process.kill(holderPid, "SIGCONT");
  await ended(job);
  expect(await place.hawser.events.peek()).toMatchObject([{ jobId: job.jobId, signal: "SIGSEGV" }]);
  expect(await job.poll()).toMatchObject({ exitReason: "signal", output: "last\n" });
});

test("a terminal keeps its screen, its size and its prompts, and does not answer old queries again", async () => {
  const place = await connected();
  const job = await atPrompt(place.hawser, "PS1='$ ' bash --norc");
  await job.resize({ cols: 70, rows: 12 });
  await job.submit({ data: "printf '\\e[6n'; read -sd R; echo asked", untilOutput: "asked\n" });
  const { screen } = await job.screen();
  await place.crashKeeper();
  expect((await job.screen()).screen).toEqual(screen);
  const answer = await job.submit({ data: "stty size" });
  expect(answer).toMatchObject({ waitingForInput: true, output: expect.stringMatching(/stty size\n12 70\n\$ $/) });
  expect(await job.submit({ data: "exit 3" })).toBeDefined();
  expect((await (await ended(job)).record()).exitCode).toBe(3);
});

test("a secret that the death splits, and a password that was typed before it, are still masked", async () => {
  const place = await connected();
  const script = `stty -echo; printf 'Password: '; read typed; printf 'a %s' "\${API_TOKEN:0:9}"; ${GATE}; echo "\${API_TOKEN:9} $typed z"`;
  const job = await atPrompt(place.hawser, script, { env: { API_TOKEN: SECRET } });
  await job.submit({ data: "tulip-garden", untilOutput: "a " });
  await place.crashKeeper();
  openGate(place.dir);
  expect((await (await ended(job)).log()).output).toBe("Password: a [REDACTED:env] [REDACTED:password] z\n");
  expect(everythingStored(place.stateDir)).not.toMatch(/7c1e|0b2d|tulip/);
});

test("a death within a read is told as a gap, and the rest of a secret that it cut is masked", async () => {
  const place = world();
  const preload = `import { JobLog } from ${JSON.stringify(pathToFileURL(packageFile("dist/log/job-log.js")))};
    const { append } = JobLog.prototype;
    JobLog.prototype.append = function (chunk) {
      if (chunk.includes("fatal")) process.kill(process.pid, "SIGKILL");
      return append.call(this, chunk);
    };`;
  await startHeldKeeperWith(place, preload);
  const { pid } = await place.keeper();
  const script = `echo before; read; printf 'fat%s %s' al "\${API_TOKEN:0:5}"; ${GATE}; echo "\${API_TOKEN:5}"; echo after it`;
  const job = await start(await place.connect(), script, { env: { API_TOKEN: SECRET }, untilOutput: "before" });
  await job.submit({ waitMs: 0 });
  await gone(pid);
  openGate(place.dir);
  const { output, note, exitCode } = await (await ended(job)).log();
  expect([output, exitCode]).toEqual(["before\n[REDACTED:gap]\nafter it\n", 0]);
  expect(note).toMatch(/there may be a gap/);
});

test("a timeout, and a kill that is under way, go on", async () => {
  const place = await connected();
  const timed = await start(place.hawser, "sleep 600", { timeoutSec: 3 });
  const stubborn = await start(place.hawser, "trap '' TERM; echo up; sleep 600", { untilOutput: "up", graceSec: 2 });
  await stubborn.kill({ waitMs: 0 });
  await place.crashKeeper();
  expect(await timed.poll()).toMatchObject({ exitReason: "timeout", note: expect.stringContaining("after 3 s") });
  expect(await stubborn.poll()).toMatchObject({ exitReason: "manual-cancel", signal: "SIGKILL" });
});

test("stdin text that the job has yet to read arrives whole, and then its end", async () => {
  const place = await connected();
  const stdin = randomBytes(1_500_000).toString("hex");
  const job = await start(place.hawser, `{ head -c 100000; echo part >&2; ${GATE}; cat; } | md5sum`, {
    stdin,
    untilOutput: "part",
  });
  await place.crashKeeper();
  await job.log();
  await place.crashKeeper();
  openGate(place.dir);
  const { output, note } = await job.poll();
  expect(output).toBe(`${createHash("md5").update(stdin).digest("hex")}  -\n`);
  expect(note).toBeUndefined();
});

test("leftovers keep logging, and the job is released when they end", async () => {
  const place = await connected();
  const job = await start(place.hawser, `(${GATE}; echo later) & exit 4`);
  expect((await job.poll()).leftovers).toBeDefined();
  await place.crashKeeper();
  expect(await job.log()).toMatchObject({ exitCode: 4, leftovers: expect.anything() });
  openGate(place.dir);
  await expect.poll(async () => (await place.keeper()).runningJobs).toBe(0);
  expect(await job.log()).toMatchObject({ exitCode: 4, output: "later\n" });
});

test("an exec in flight goes on, runs once, and leaves its named shell's state", async () => {
  const place = await connected();
  await place.hawser.exec({ command: "mkdir sub; export SHADE=teal; greet() { echo hi; }", shell: "s" });
  const answer = place.hawser.exec({
    command: `echo ran >> runs; echo a; ${GATE}; cd sub; echo b; exit 5`,
    shell: "s",
  });
  await held(place);
  await place.crashKeeper();
  openGate(place.dir);
  expect(await answer).toMatchObject({ exitCode: 5, output: "a\nb\n" });
  expect(place.read("runs")).toBe("ran\n");
  await place.crashKeeper();
  const { output } = await place.hawser.exec({ command: "greet; echo $SHADE $PWD", shell: "s" });
  expect(output).toBe(`hi\nteal ${place.dir}/sub\n`);
});

test("input in flight arrives once, and its call gets the response", async () => {
  const place = await connected();
  const job = await start(place.hawser, `while read line; do echo "$line" >> lines; ${GATE}; echo done; done`);
  const answer = job.submit({ data: "once", untilOutput: "done", waitMs: 60_000 });
  await expect.poll(() => existsSync(join(place.dir, "lines"))).toBe(true);
  await job.log();
  await place.crashKeeper();
  await job.log();
  openGate(place.dir);
  expect(await answer).toMatchObject({ met: true, note: "Submitted." });
  await job.submit({ data: "next", untilOutput: "done" });
  expect(place.read("lines")).toBe("once\nnext\n");
});

test("run goes on with its input, both streams and its exit code", async () => {
  const place = await connected();
  const script = 'while read line; do echo "out $line"; echo "err $line" >&2; done; exit 9';
  const child = spawn(process.execPath, [CLI, "run", "bash", "-c", script], { cwd: place.dir, env: place.env });
  const got = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) child[stream].on("data", (chunk) => (got[stream] += chunk));
  child.stdin.write("1\n");
  await expect.poll(() => got).toEqual({ stdout: "out 1\n", stderr: "err 1\n" });
  await held(place);
  await place.crashKeeper();
  child.stdin.end("2\n");
  expect((await once(child, "close"))[0]).toBe(9);
  expect(got).toEqual({ stdout: "out 1\nout 2\n", stderr: "err 1\nerr 2\n" });
});

test("a program that is saving after SIGTERM does not get another from the next keeper", async () => {
  const place = await connected();
  const script = `trap 'echo saving' TERM; echo up; until [ -e gate ]; do sleep 0.01; done 2>/dev/null`;
  const job = await start(place.hawser, script, { untilOutput: "up" });
  const killed = job.kill({ graceSec: 60 });
  await job.poll({ untilOutput: "saving" });
  await place.crashKeeper();
  await job.poll({ untilOutput: "saving", waitMs: 300 });
  writeFileSync(join(place.dir, "gate"), "");
  await killed;
  expect((await job.log()).output).toBe("up\nsaving\n");
});

test("an answer that dies with its keeper is given by the next, with its output and its news", async () => {
  const place = world();
  const preload = `import { existsSync, rmSync } from "node:fs";
    import { Socket } from "node:net";
    const { write } = Socket.prototype;
    Socket.prototype.write = function (frame, ...rest) {
      const fuse = ${JSON.stringify(join(place.dir, "fuse"))};
      if (!frame.includes("wantsReceipt") || !existsSync(fuse)) return write.call(this, frame, ...rest);
      rmSync(fuse);
      setImmediate(() => setImmediate(() => process.kill(process.pid, "SIGKILL")));
    };`;
  await startHeldKeeperWith(place, preload);
  const { pid } = await place.keeper();
  const hawser = await place.connect();
  const first = await start(hawser, `${GATE}; echo first; exit 3`);
  const second = await start(hawser, `${GATE}; echo second; exit 4`);
  openGate(place.dir);
  await expect.poll(async () => (await hawser.events.peek()).length).toBe(2);
  writeFileSync(join(place.dir, "fuse"), "");
  expect(await first.poll()).toMatchObject({ output: "first\n", events: [{ jobId: second.jobId }] });
  expect(isAlive(pid)).toBe(false);
  expect(await first.poll()).toMatchObject({ output: "" });
  expect(await hawser.events.peek()).toMatchObject([{ jobId: second.jobId }]);
});

test("a wait from now sees the text that came between two keepers", async () => {
  const place = await connected();
  const job = await start(place.hawser, `${GATE}; echo ready; sleep 600`);
  const waiting = job.poll({ untilOutput: "ready", fromNow: true, waitMs: 5000 });
  await job.log();
  const { pid } = await place.keeper();
  process.kill(pid, "SIGKILL");
  openGate(place.dir);
  // This caller is busy until the next keeper has read the text.
  spawnSync(process.execPath, [CLI, "poll", job.jobId, "--until-output", "ready"], {
    cwd: place.dir,
    env: place.env,
  });
  expect(await waiting).toMatchObject({ met: true, output: "ready\n" });
});

test("run's input arrives whole through several restarts while its job does not read", async () => {
  const place = await connected();
  const input = randomBytes(500_000);
  const child = spawn(process.execPath, [CLI, "run", "bash", "-c", `${GATE}; md5sum`], {
    cwd: place.dir,
    env: place.env,
  });
  child.stdin.end(input);
  await held(place);
  for (let count = 0; count < 3; count++) await restartKeeper(place.stateDir);
  openGate(place.dir);
  expect(await text(child.stdout)).toBe(`${createHash("md5").update(input).digest("hex")}  -\n`);
});

test.for([
  ["a terminal", true, 1],
  ["a pipe", false, 2],
])("a restart is refused while it would lose input that %s has no room for", async ([, pty, writes]) => {
  const place = await connected();
  const job = await start(place.hawser, `stty -echo; echo up; ${GATE}; head -${writes}0000 | wc -l`, {
    pty,
    untilOutput: "up",
  });
  for (let count = 0; count < writes; count++) await job.write({ data: "123456789\n".repeat(10_000), waitMs: 0 });
  await expect(restartKeeper(place.stateDir)).rejects.toMatchObject(failure("keeper_busy", job.jobId));
  openGate(place.dir);
  expect((await (await ended(job)).log()).output).toContain(`${writes}0000\n`);
});

test("a caller that is suspended while its keeper is replaced keeps its job and its output", async () => {
  const place = await connected();
  const child = spawn(process.execPath, [CLI, "run", "bash", "-c", `${GATE}; echo done`], {
    cwd: place.dir,
    env: place.env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const finished = Promise.all([text(child.stdout), once(child, "exit")]);
  const host = place.host(`await (await connect()).exec({ command: "sleep 600" });`);
  const jobs = async () => (await place.hawser.list()).jobs;
  await expect.poll(async () => (await jobs()).filter(({ durationMs }) => durationMs > 100).length).toBe(2);
  child.kill("SIGSTOP");
  const { pid } = await place.keeper();
  process.kill(pid, "SIGSTOP");
  host.kill("SIGKILL");
  process.kill(pid, "SIGKILL");
  await expect.poll(async () => (await jobs()).some(({ status }) => status === "failed")).toBe(true);
  openGate(place.dir);
  child.kill("SIGCONT");
  expect(await finished).toEqual(["done\n", [0, null]]);
});

test("a job whose caller went with the keeper is killed in the end", async () => {
  const place = await connected();
  const host = place.host(`await (await connect()).exec({ command: "sleep 600" });`);
  await held(place);
  const { pid } = await place.keeper();
  process.kill(pid, "SIGSTOP");
  host.kill("SIGKILL");
  process.kill(pid, "SIGKILL");
  await expect.poll(async () => (await place.hawser.list()).jobs[0].note).toMatch(/its caller disappeared/);
});

test("a host's finalizer still runs once, before the outcome", async () => {
  const finalized = [];
  const sandbox = {
    name: "own",
    prepare: ({ argv }) => ({ argv }),
    finalize: ({ exitCode }) => void finalized.push(exitCode),
  };
  const place = await connected({ sandbox });
  const job = await start(place.hawser, `${GATE}; exit 2`);
  await place.crashKeeper();
  await job.log();
  openGate(place.dir);
  expect((await job.poll()).note).toBeUndefined();
  expect(finalized).toEqual([2]);
});

test("if the holder dies alone jobs go on, and an adopted one's status is unknown rather than guessed", async () => {
  const place = await connected();
  const adopted = await start(place.hawser, `${GATE}; exit 3`);
  await place.crashKeeper();
  const own = await start(place.hawser, `${GATE}; exit 4`);
  const { pid, holderPid } = await place.keeper();
  process.kill(holderPid, "SIGKILL");
  await expect.poll(async () => (await place.keeper()).holderPid).toBeUndefined();
  const refused = await callVia(place, [process.execPath, CLI], ["keeper", "restart"]);
  expect(refused.error).toEqual(failure("keeper_busy", "no holder"));
  openGate(place.dir);
  expect((await own.poll()).exitCode).toBe(4);
  expect(await adopted.poll()).toMatchObject({ status: "unknown", note: expect.stringContaining("has ended") });
  expect((await place.keeper()).pid).toBe(pid);
});

test("a keeper that dies again and again is not restarted for ever", async () => {
  const place = world();
  const broken = join(place.dir, "broken");
  await startHeldKeeperWith(
    place,
    `import { existsSync } from "node:fs"; if (existsSync(${JSON.stringify(broken)})) process.abort();`,
  );
  const job = await start(await place.connect(), "sleep 600");
  const { holderPid } = await place.keeper();
  writeFileSync(broken, "");
  await place.crashKeeper();
  await gone(holderPid);
  expect((await job.poll()).status).toBe("unknown");
});

test("neither process passes for Node, or minds the signals that are aimed at it", async () => {
  const stateDir = join(scratch(), "node", "state");
  onTestFinished(() => stopKeeper(stateDir, true));
  const job = await start(await world().connect({ stateDir }), "sleep 600");
  const { pid, holderPid } = await keeperStatus(stateDir);
  for (const target of [pid, holderPid]) {
    expect(execFileSync("ps", ["-o", "comm=,args=", "-p", target], { encoding: "utf8" })).toMatch(/^hawser-(?!.*node)/);
    for (const signal of ["SIGUSR1", "SIGUSR2", "SIGHUP"]) process.kill(target, signal);
  }
  expect((await job.poll({ waitMs: 300 })).status).toBe("running");
  expect(await keeperStatus(stateDir)).toMatchObject({ pid, holderPid });
  const owners = (await (await loadBackend()).ownedListeners()).map(({ owner }) => owner?.pid);
  expect(owners.filter((owner) => owner === pid || owner === holderPid)).toEqual([]);
});

test("the holder keeps nothing of a job that is removed, and leaves with its keeper", async () => {
  const place = await connected();
  await place.hawser.exec({ command: "true" });
  const { holderPid } = await place.keeper();
  const descriptors = () => execFileSync("ls", [`/proc/${holderPid}/fd`], { encoding: "utf8" }).split("\n").length;
  const before = descriptors();
  const jobs = [await start(place.hawser, "sleep 600"), await atPrompt(place.hawser, "cat")];
  await expect.poll(descriptors).toBeGreaterThan(before);
  await place.crashKeeper();
  for (const job of jobs) await job.remove();
  await expect.poll(descriptors).toBe(before);
  await stopKeeper(place.stateDir, false);
  await gone(holderPid);
});

// Only root can become another user.
const testAsRoot = process.geteuid() === 0 && findProgram("setpriv") ? test : () => {};

testAsRoot("an ordinary user's keeper adopts a terminal, and still sees its prompts", async () => {
  const home = scratch();
  const root = join(home, "hawser");
  for (const part of ["dist", "package.json"]) cpSync(packageFile(part), join(root, part), { recursive: true });
  for (const name of Object.keys(JSON.parse(readFileSync(packageFile("package-lock.json"))).packages)) {
    const needed = /^node_modules\/(@?(koffi|koromix|libsql|xterm|neon-rs|re2js|detect-libc|get-east))/.test(name);
    if (needed && existsSync(packageFile(name))) cpSync(packageFile(name), join(root, name), { recursive: true });
  }
  cpSync(process.execPath, join(home, "runtime"));
  chmodSync(home, 0o755);
  chownSync(home, 65534, 65534);
  const place = { dir: home, env: { PATH: process.env.PATH, HAWSER_HOME: join(home, "state") } };
  const user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
  const cli = [...user, join(home, "runtime"), join(root, "dist/cli/hawser.cjs")];
  onTestFinished(() => callVia(place, cli, ["keeper", "stop", "--force"]));

  const { jobId, pid } = await execVia(place, cli, "read -p 'a? ' a; read -p 'b? ' b; exit $((a + b))", ["--pty"]);
  const keeper = await callVia(place, cli, ["keeper", "status"]);
  process.kill(keeper.pid, "SIGKILL");
  await gone(keeper.pid);
  const answer = await callVia(place, cli, ["submit", jobId, "2"]);
  expect(answer).toMatchObject({ pid, waitingForInput: true, note: "Submitted." });
  await callVia(place, cli, ["submit", jobId, "3"]);
  expect((await callVia(place, cli, ["poll", jobId])).exitCode).toBe(5);
  expect(isAlive(pid)).toBe(false);
});
