import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { callVia, execVia, failure, said, writeSettings } from "../keeper/support.js";
import { CLI, gone, isAlive, LIBRARY, world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

const test = testWith("bwrap");

/** A world whose state directory is read-only, as in an agent host's sandbox. */
function sandboxed({ writable = true } = {}) {
  const place = world();
  const temporary = scratch();
  mkdirSync(place.stateDir, { recursive: true, mode: 0o700 });
  place.env.TMPDIR = temporary;
  const binds = writable ? [place.dir, temporary].flatMap((dir) => ["--bind", dir, dir]) : [];
  const node = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", ...binds, process.execPath];
  const cli = [...node, CLI];
  const begin = (...args) => {
    const child = spawn(node[0], [...node.slice(1), ...args], { cwd: place.dir, env: place.env });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  };
  const logs = join(temporary, `hawser-direct-${process.geteuid()}`);
  return { ...place, cli, begin, logs, exec: (command, ...flags) => execVia(place, cli, command, flags) };
}

test("with a read-only state directory a command runs in direct mode, redacted and with its true outcome", async () => {
  const place = sandboxed();
  place.env.DEPLOY_TOKEN = "fake-7c1e90-0b2d";
  const result = await place.exec("echo $DEPLOY_TOKEN; exit 3");
  expect(result).toMatchObject({ status: "completed", exitCode: 3, output: "[REDACTED:env]\n", direct: true });
  expect(readFileSync(join(place.logs, result.jobId), "utf8")).toBe("[REDACTED:env]\n");
  expect(await place.keeper()).toBeUndefined();
});

test("its log is there for a later call, inside the sandbox and beside a keeper outside", async () => {
  const place = sandboxed();
  const { jobId } = await place.exec("seq 100000");
  const listed = await callVia(place, place.cli, ["list"]);
  expect(listed).toMatchObject({ jobs: [{ jobId }], note: expect.stringContaining("direct mode") });
  for (const cli of [place.cli, [process.execPath, CLI]]) {
    const page = await callVia(place, cli, ["log", jobId.slice(0, 7), "--offset", "50000", "--limit", "1"]);
    expect(page).toMatchObject({ output: "50000\n", exitCode: 0 });
    expect((await callVia(place, cli, ["search", jobId, "^7777$"])).matches).toContainEqual({
      line: 7777,
      text: "7777",
    });
  }
  const foreign = await callVia(place, place.cli, ["log", "--scope", "other", jobId]);
  expect(foreign.error).toEqual(failure("job_not_found"));
});

test("retention deletes its old logs", async () => {
  const place = sandboxed();
  const old = await place.exec("echo old");
  const file = join(place.logs, `${old.jobId}.json`);
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), createdAt: 1 }));
  utimesSync(join(place.logs, "swept"), 1, 1);
  const { jobId } = await place.exec("echo new");
  const names = readdirSync(place.logs);
  expect(names).toContain(jobId);
  expect(names.filter((name) => name.startsWith(old.jobId))).toEqual([]);
});

test("with nowhere to write it still gives the start and the end of a long output", async () => {
  const { output, totalLines, note } = await sandboxed({ writable: false }).exec("seq 500000");
  expect(output).toMatch(/^1\n.*\n500000\n$/s);
  expect(totalLines).toBe(500_000);
  expect(note).toMatch(/No log was kept/);
});

test("it applies the policy, and is no way round settings that cannot be read", async () => {
  const place = sandboxed();
  writeSettings(place, { policy: { security: "allowlist", allow: ["ls"] } });
  expect((await place.exec("touch ran")).error).toEqual(failure("denied"));
  writeFileSync(join(place.stateDir, "config.json"), "{ broken");
  expect((await place.exec("touch ran")).error).toEqual(failure("invalid_settings"));
  expect(existsSync(join(place.dir, "ran"))).toBe(false);
});

test("a timeout ends the whole tree, and so does the end of a wait", async () => {
  const place = sandboxed();
  const command = "setsid sleep 600 & echo $!; wait";
  const timedOut = await place.exec(command, "--timeout-sec", "1");
  expect(timedOut.exitReason).toBe("timeout");
  const cut = await place.exec(command, "--until-output", "\\d+\\n");
  expect(cut).toMatchObject({
    exitReason: "manual-cancel",
    note: expect.stringMatching(/could not be handed back.*EROFS/),
  });
  expect([timedOut, cut].map(({ output }) => isAlive(Number(output)))).toEqual([false, false]);
});

test("what needs a keeper is refused, with the cause and the remedy", async () => {
  const place = sandboxed();
  writeSettings(place, { computers: { far: { command: ["false"] } } });
  for (const flags of [["--background"], ["--shell", "s"], ["--key", "k"], ["--computer", "far"]]) {
    expect((await place.exec("touch ran", ...flags)).error).toEqual(
      failure("not_durable", "EROFS.*outside the sandbox"),
    );
  }
  expect(existsSync(join(place.dir, "ran"))).toBe(false);
});

test("run passes input, both streams, signals and the exit code", async () => {
  const place = sandboxed();
  const script = 'trap "exit 7" TERM; read line; echo "$line" >&2; echo $PPID; sleep 600 & wait';
  const child = place.begin(CLI, "run", "bash", "--norc", "-c", script);
  child.stdin.write("typed\n");
  expect(String((await once(child.stderr, "data"))[0])).toBe("typed\n");
  process.kill(await said(child), "SIGTERM");
  expect((await once(child, "exit"))[0]).toBe(7);
});

test("a command's whole tree ends when its host is killed, and its leftovers stay when it ends by itself", async () => {
  const place = sandboxed();
  const child = place.begin(
    CLI,
    "run",
    "bash",
    "-c",
    'daemon=$(setsid sleep 600 >&- & echo $!); echo "[$PPID,$$,$daemon]"; sleep 600',
  );
  const [host, ...pids] = await said(child);
  process.kill(host, "SIGKILL");
  await Promise.all(pids.map(gone));

  const { leftovers } = await place.exec("sleep 600 &");
  onTestFinished(() => void process.kill(leftovers[0].pid));
  await place.exec("true");
  expect(isAlive(leftovers[0].pid)).toBe(true);
});

test("the library falls back by itself, asks its host, and offers no tool for jobs", async () => {
  const script = `import { connect } from ${JSON.stringify(LIBRARY)};
    const asked = [];
    const approve = async ({ command }) => asked.push(command) && "once";
    const hawser = await connect({ policy: { ask: "always" }, approve });
    const { output, direct } = await hawser.exec({ command: "echo hi" });
    console.log(JSON.stringify({ output, direct, asked, tools: hawser.tools().map(({ name }) => name) }));`;
  const host = sandboxed().begin("--input-type=module", "-e", script);
  const exited = once(host, "exit");
  expect(await said(host)).toEqual({ output: "hi\n", direct: true, asked: ["echo hi"], tools: ["exec"] });
  expect((await exited)[0]).toBe(0);
});

test("the MCP server falls back by itself", async () => {
  const server = sandboxed().begin(CLI, "mcp");
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "test", version: "1" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
  await once(server.stdout, "data");
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "exec", arguments: { command: "echo $((6 * 7))" } } });
  expect((await said(server)).result.content[0].text).toMatch(/^42\nProcess exited with code 0/);
  server.stdin.end();
  await once(server, "exit");
});

test("doctor says why commands run in direct mode", async () => {
  const place = sandboxed();
  const { findings } = await callVia(place, place.cli, ["doctor"]);
  expect(findings).toContainEqual({
    check: "keeper",
    status: "note",
    detail: expect.stringMatching(/direct mode.*EROFS/),
  });
  expect(findings).toContainEqual({ check: "pipes", status: "ok", detail: expect.stringContaining("in direct mode") });
});

testWith("strace")("where sockets are forbidden it runs in direct mode, beside a keeper", async () => {
  const place = world();
  await (await place.connect()).exec({ command: "true" });
  const forbidding = ["strace", "-o", "/dev/null", "-e", "trace=connect", "-e", "inject=connect:error=EPERM"];
  const result = await execVia(place, [...forbidding, process.execPath, CLI], "echo hi");
  expect(result).toMatchObject({ output: "hi\n", direct: true });
});
