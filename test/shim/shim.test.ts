import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { keeperStatus } from "../../src/client/keeper-control.js";
import { HawserError } from "../../src/protocol/errors.js";
import { Peer } from "../../src/protocol/peer.js";
import { gone, isAlive, world } from "../support/hawser.js";
import { findProgram, testWith } from "../support/programs.js";
import { launch, setUp } from "../support/user.js";

const SECRET = "Vt7rKq2mXw9zLb4d";
const FILES = { "project/.env": `DB_PASSWORD=${SECRET}\n` };
const FAILING = `for i in $(seq 3000); do echo "test case_$i ... ok"; [ $i = 1500 ] && echo "error: expected 1700, got 1699"; done; exit 1`;
const settings = (value) => ({ ".hawser/config.json": JSON.stringify(value) });

/** Claude Code's sandbox sets this, and the shim then uses no keeper. */
const MODES = [
  ["with a keeper", {}],
  ["in direct mode", { SANDBOX_RUNTIME: "1" }],
];

const pidsIn = async ({ output }) => {
  await expect.poll(() => output.stdout).toMatch(/^pids .*\n/m);
  return /^pids (.*)/m.exec(output.stdout)[1].split(" ").map(Number);
};

test.each(MODES)("a secret is masked, and its marker cannot be written back, %s", async (_, env) => {
  const who = await setUp("claude", FILES, env);
  const shown = await who.shell("claude", "cat .env");
  expect(shown.stdout).toMatch(/^DB_PASSWORD=\[REDACTED:\w+\]\n$/);
  expect(shown.stderr).toMatch(/^\[hawser\] .*Never write the marker back\.\n$/);
  const written = await who.shell("claude", `cat > .env <<'E'\n${shown.stdout}E`);
  expect(written).toMatchObject({ code: 125, stderr: expect.stringContaining("is not the real value") });
  expect(who.read("project/.env")).toContain(SECRET);
});

test.each(MODES)("long output is a digest, and the command that it names reads the rest, %s", async (_, env) => {
  const who = await setUp("claude", {}, env);
  const { code, stdout } = await who.shell("claude", FAILING);
  expect([code, stdout]).toEqual([1, expect.stringContaining("error: expected 1700, got 1699")]);
  expect(stdout.length).toBeLessThan(10_000);
  const more = /Read more with: (.*?), or/.exec(stdout)[1].replace("LINE", "700");
  expect((await who.shell("claude", more)).stdout).toMatch(/^test case_700 \.\.\. ok\n/);
});

test("output that is within the host's bytes but over its lines is cut to them", async () => {
  const { stdout } = await (await setUp("pi")).shell("pi", "seq 5000");
  expect(stdout.split("\n").length).toBeLessThan(2000);
  expect(stdout).toMatch(/^1\n.*omitted.*\n5000\n\[hawser\] This is a digest of 5000 lines/s);
});

test("a file that the host would have shown whole, since the command succeeded, is still whole", async () => {
  const source = Array.from({ length: 500 }, (_, n) => `export function step${n}(a) {\n  return a + ${n};\n}\n`).join(
    "",
  );
  const who = await setUp("claude", { "project/a.js": source });
  expect(await who.shell("claude", "cat a.js")).toMatchObject({ stdout: source, stderr: "" });
  expect((await who.shell("claude", "cat a.js; false")).stdout.length).toBeLessThan(10_000);
});

test("stdout and stderr keep their true order where the host gives both one file", async () => {
  const who = await setUp("claude");
  const file = openSync(join(who.home, "output"), "a");
  await who.shell("claude", "for i in $(seq 600); do echo o$i; echo e$i >&2; done", { stdio: ["ignore", file, file] });
  closeSync(file);
  expect(who.read("output")).toBe(Array.from({ length: 600 }, (_, n) => `o${n + 1}\ne${n + 1}\n`).join(""));
});

test.each(["claude", "codex", "gemini", "opencode", "pi"])(
  "a job of %s is listed as the model wrote it",
  async (host) => {
    const who = await setUp(host);
    await who.shell(host, `echo "it's" | cat`);
    expect(JSON.parse((await who.hawser(["list", "--json"])).stdout).jobs).toMatchObject([
      { command: `echo "it's" | cat` },
    ]);
  },
);

test("Hawser's policy judges the model's command, not the host's script around it", async () => {
  const who = await setUp("claude gemini", settings({ policy: { allow: ["echo"] } }));
  for (const host of ["claude", "gemini"]) {
    expect(await who.shell(host, "echo hi")).toMatchObject({ code: 0, stdout: "hi\n" });
    for (const command of ["touch made", "touch made && eval 'echo a'", "echo a\n)\ntouch made\n(\necho b"]) {
      expect(await who.shell(host, command)).toMatchObject({ code: 125, stderr: expect.stringContaining("Denied") });
    }
  }
  expect(who.tree()).not.toHaveProperty(["project/made"]);
});

test("the settings that were in force at setup hold where the host strips the environment", async () => {
  const who = await setUp(
    "codex",
    { "project/strict.json": '{"policy":{"security":"deny"}}' },
    { HAWSER_CONFIG: "strict.json" },
  );
  const { stderr } = await who.shell("codex", "echo hi", { cwd: "/", env: { HAWSER_CONFIG: undefined } });
  expect(stderr).toContain("Denied by policy");
});

testWith("bwrap")("in Hawser's own sandbox, Claude Code still learns the directory", async () => {
  const who = await setUp("claude", { ...settings({ sandbox: { name: "workspace" } }), "project/sub/.keep": "" });
  const script = `true && eval 'cd sub' < /dev/null && pwd -P >| ${who.home}/cwd`;
  const ended = await launch([join(who.home, ".claude/hawser/shell"), script], { cwd: who.dir, env: who.env }).ended;
  expect(ended).toMatchObject({ code: 0, stderr: "" });
  expect(who.read("cwd")).toBe(`${who.dir}/sub\n`);
});

test("a ready line and a prompt show while the command runs", async () => {
  const { output } = (await setUp("pi")).start("pi", "echo ready; printf 'Token: sk'; sleep 600");
  await expect.poll(() => output.stdout).toBe("ready\nToken: sk");
});

test("a server that has outgrown the budget is still heard: its ready line, then a failure", async () => {
  const who = await setUp("claude");
  const noise = "for i in $(seq 3000); do echo compiled module $i; done";
  const { output } = who.start("claude", `mkfifo go; ${noise}; echo listening; cat go; ${noise}; sleep 600`);
  await expect.poll(() => output.stdout).toMatch(/\nlistening\n$/);
  writeFileSync(join(who.dir, "go"), "Error: no route /a\n");
  await expect.poll(() => output.stdout).toContain("Error: no route /a\n");
  expect(output.stdout.length).toBeLessThan(5000);
});

test.each(MODES)("when the host stops a command, its output so far shows and its tree ends, %s", async (_, env) => {
  const who = await setUp("claude", {}, env);
  const started = who.start("claude", "setsid sleep 600 & echo pids $! $$; seq 1800; : > printed; wait");
  const pids = await pidsIn(started);
  await expect.poll(() => readFileSync(join(who.dir, "printed"), "utf8")).toBe("");
  started.child.kill("SIGTERM");
  expect(await started.ended).toMatchObject({ signal: "SIGTERM", stdout: expect.stringContaining("\n1799\n1800\n") });
  for (const pid of pids) await gone(pid);
});

test.each(MODES)("after a SIGKILL of the shim, the whole tree ends, %s", async (_, env) => {
  const started = (await setUp("claude", {}, env)).start("claude", "setsid sleep 600 & echo pids $! $$; wait");
  const pids = await pidsIn(started);
  started.child.kill("SIGKILL");
  for (const pid of pids) await gone(pid);
});

testWith("bwrap")("as in a sandbox of macOS, with no ps, a SIGKILL of the shim ends the command's group", async () => {
  const who = await setUp("claude", {}, { HAWSER_BACKEND: "portable", SANDBOX_RUNTIME: "1" });
  const sandbox = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", "/dev/null", findProgram("ps")];
  const script = "sleep 600 & echo pids $PPID $! $$; wait && pwd -P >| /dev/null";
  const started = launch([...sandbox, join(who.home, ".claude/hawser/shell"), script], { cwd: who.dir, env: who.env });
  const [shim, ...pids] = await pidsIn(started);
  process.kill(shim, "SIGKILL");
  for (const pid of pids) await gone(pid);
});

test.each(MODES)("a leftover is named, lives on, and may keep writing, %s", async (_, env) => {
  const who = await setUp("claude", {}, env);
  const { stderr } = await who.shell("claude", "mkfifo go; (: < go; seq 100000 && : > wrote; exec sleep 600) &");
  const pid = Number(/Left running: pid (\d+), a subshell\n/.exec(stderr)[1]);
  onTestFinished(() => void process.kill(pid, "SIGKILL"));
  writeFileSync(join(who.dir, "go"), "");
  await expect.poll(() => readFileSync(join(who.dir, "wrote"), "utf8")).toBe("");
  expect(isAlive(pid)).toBe(true);
});

test("once the host stops reading, the command gets SIGPIPE", async () => {
  const { child, ended } = (await setUp("pi")).start("pi", "while echo more; do sleep 0.01; done");
  child.stdout.once("data", () => child.stdout.destroy());
  expect((await ended).signal).toBe("SIGPIPE");
});

test("a crash is reported as a shell reports it, so that Node dumps no core of its own", async () => {
  expect(await (await setUp("pi")).shell("pi", "ulimit -c 0; kill -SEGV $$")).toMatchObject({
    code: 139,
    signal: null,
  });
});

test("the ending of this conversation's other job is told once, and not to another conversation", async () => {
  const who = await setUp("pi");
  const hawser = await world().connect({ stateDir: who.stateDir, scope: who.dir, root: who.dir });
  const { jobId } = await hawser.exec({ command: "echo broke; exit 3", background: true }, { conversationId: "a" });
  await expect.poll(async () => (await who.hawser(["show", jobId])).stdout).toContain("completed");
  const told = async (id) => (await who.shell("pi", "true", { env: { PI_SESSION_ID: id } })).stderr;
  expect([await told("b"), await told("a"), await told("a")]).toEqual(["", expect.stringContaining("code 3"), ""]);
});

test("on a terminal the command has one of the same size, and typing and Ctrl-C reach it", async () => {
  const who = await setUp("pi", FILES);
  const hawser = await world().connect({ root: who.dir });
  const command = "stty size; read -p 'Name: ' name; seq 30000; read -p 'More: '; echo $name; cat .env; sleep 600";
  const argv = ["env", "-i", `HOME=${who.home}`, join(who.home, ".pi/agent/hawser/bash"), "-c", command];
  const first = await hawser.exec({ argv, pty: true, cols: 91, rows: 17, background: true, untilOutput: "Name: " });
  const job = hawser.job(first.jobId);
  expect(first.output).toBe("17 91\nName: ");
  const long = await job.submit({ data: "Ada", untilOutput: "More: " });
  expect(long.output).toMatch(/^Ada\n.*omitted.*\n30000\nMore: /s);
  const last = await job.submit({ data: "", untilOutput: "DB_PASSWORD=.*\n" });
  expect(last.output).toMatch(/Ada\nDB_PASSWORD=\[REDACTED/);
  await job.sendKeys({ keys: ["C-c"] });
  expect(await job.poll({ waitMs: 30_000 })).toMatchObject({ signal: "SIGINT" });
});

testWith("script")("on a terminal a short output is the same, byte for byte", async () => {
  const who = await setUp("pi");
  const command = String.raw`-c 'printf "a\nb\r\n\033[1mc"; test -t 0 -a -t 1 -a -t 2 && echo tty > /dev/tty; stty -opost; echo raw; exit 4'`;
  const on = (shell) =>
    launch(["script", "-qec", `${shell} ${command}`, "/dev/null"], { env: who.env, stdio: "pipe" }).ended;
  expect(await on(join(who.home, ".pi/agent/hawser/bash"))).toEqual(await on("/bin/bash"));
});

test.runIf(process.platform === "linux")("a command goes on through its keeper's death, still masked", async () => {
  const who = await setUp("pi", FILES, { HAWSER_BACKEND: "linux" });
  const started = who.start("pi", "mkfifo go; sleep 0.5; echo pids $$; cat go .env; exit 4");
  await pidsIn(started);
  process.kill((await keeperStatus(who.stateDir)).pid, "SIGKILL");
  writeFileSync(join(who.dir, "go"), "");
  expect(await started.ended).toMatchObject({ code: 4, stdout: expect.stringContaining("\nDB_PASSWORD=[REDACTED") });
});

test("beside a keeper that does not answer, the command runs once, masked", async () => {
  const who = await setUp("pi", FILES);
  await who.shell("pi", "true");
  await who.hawser(["list"]);
  const { pid } = await keeperStatus(who.stateDir);
  process.kill(pid, "SIGSTOP");
  const { stdout } = await who.shell("pi", "echo ran >> count; cat .env").finally(() => process.kill(pid, "SIGCONT"));
  expect(stdout).toContain("[REDACTED");
  await who.shell("pi", "true");
  expect(who.read("project/count")).toBe("ran\n");
});

test("beside a keeper of version 0.1, the command runs in direct mode", async () => {
  const who = await setUp("pi", FILES);
  mkdirSync(who.stateDir, { mode: 0o700 });
  const asked = [];
  const old = createServer((socket) => {
    new Peer(socket, ({ name }) => {
      asked.push(name);
      if (name === "open") return {};
      throw new HawserError("version_mismatch", `This keeper has no operation "${name}".`);
    });
  }).listen(join(who.stateDir, "keeper.sock"));
  const { stdout } = await who.shell("pi", "cat .env").finally(() => old.close());
  expect([stdout, asked]).toEqual([expect.stringContaining("[REDACTED"), ["open", "intercept"]]);
});

for (const HAWSER_BACKEND of ["linux", "portable"]) {
  // A sandbox on macOS does not let `ps` run either.
  const title = `with nowhere to write and no ps, it still masks and digests, and offers no log, on ${HAWSER_BACKEND}`;
  test(`where TMPDIR does not exist, it still masks, on ${HAWSER_BACKEND}`, async () => {
    const who = await setUp("claude", FILES, { HAWSER_BACKEND });
    const env = { SANDBOX_RUNTIME: "1", TMPDIR: "/dev/null/absent" };
    expect(await who.shell("claude", "cat .env", { env })).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^DB_PASSWORD=\[REDACTED/),
    });
  });

  testWith("bwrap")(title, async () => {
    const who = await setUp("pi", FILES, { HAWSER_BACKEND });
    const sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--ro-bind", "/dev/null", findProgram("ps")];
    const run = (command, ...through) =>
      launch([...sandbox, ...through, join(who.home, ".pi/agent/hawser/bash"), "-c", command], {
        cwd: who.dir,
        env: who.env,
      }).ended;
    const { code, stdout } = await run(`cat .env; ${FAILING}`);
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/^DB_PASSWORD=\[REDACTED.*expected 1700.*No log could be kept/s),
    ]);
    expect(await run("echo a; echo b >&2")).toMatchObject({ code: 0, stdout: "a\n", stderr: "b\n" });
    expect((await run("echo a; echo b >&2; echo c", "sh", "-c", '"$@" 2>&1', "-")).stdout).toBe("a\nb\nc\n");
  });
}

test("in a directory that has been deleted, the command still runs, and says that nothing is masked", async () => {
  const who = await setUp("pi");
  const script = `mkdir d; cd d; rmdir ../d; exec ~/.pi/agent/hawser/bash -c 'echo ran; exit 3'`;
  expect(await launch(["sh", "-c", script], { cwd: who.dir, env: who.env }).ended).toMatchObject({
    code: 3,
    stdout: "ran\n",
    stderr: expect.stringContaining("Nothing is masked"),
  });
});

test("settings that cannot be read stop the command", async () => {
  const who = await setUp("pi", { ".hawser/config.json": "{" });
  expect(await who.shell("pi", "echo hi")).toMatchObject({
    code: 125,
    stdout: "",
    stderr: expect.stringContaining("config.json"),
  });
});
