import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { installHint } from "../../src/computers/transport.js";
import { CLI, connected, world } from "../support/hawser.js";
import { callerHas } from "../support/jobs.js";
import { findProgram, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { behaviours, lastingBehaviours } from "./conformance.js";
import { startSshd } from "./sshd.js";
import { farSide, linked } from "./support.js";

const all = Object.entries({ ...behaviours, ...lastingBehaviours });

async function overSsh() {
  const far = farSide();
  const sshd = await startSshd(findProgram("sshd"), scratch(), far.env);
  onTestFinished(sshd.stop);
  return { far, sshd };
}

/** A mount and a pid namespace that last, and are entered as a container is. */
async function inContainer() {
  const far = farSide();
  const isolation = ["--unshare-user", "--unshare-pid", "--dev-bind", "/", "/", "--proc", "/proc", "--die-with-parent"];
  const box = spawn("bwrap", [...isolation, "--info-fd", "3", "sh", "-c", "echo; exec sleep 600"], {
    stdio: ["ignore", "pipe", "inherit", "pipe"],
  });
  onTestFinished(() => void box.kill("SIGKILL"));
  let info = "";
  box.stdio[3].on("data", (chunk) => (info += chunk));
  await Promise.all([once(box.stdout, "data"), once(box.stdio[3], "end")]);
  const target = String(JSON.parse(info)["child-pid"]);
  return { command: ["nsenter", "-t", target, "-U", "-m", "-p", "--preserve-credentials", ...far.command] };
}

async function conform(setting) {
  for (const [name, check] of all) {
    await check(setting).catch((error) =>
      Promise.reject(Object.assign(error, { message: `${name}: ${error.message}` })),
    );
  }
}

describe("jobs behave the same", () => {
  test("on this computer", async () => {
    const { hawser } = await connected();
    await conform({ hawser, there: (command, params) => hawser.exec({ command, ...params }) });
  });

  testWith("sshd", "ssh")("over ssh, all on one connection", async () => {
    const { sshd } = await overSsh();
    await conform(await linked(sshd.computer));
    expect(sshd.logins()).toBe(1);
  });

  testWith("bwrap", "nsenter")("in a container", async () => {
    const setting = await linked(await inContainer());
    expect((await setting.there("readlink /proc/self/ns/pid")).output.trim()).not.toBe(
      readlinkSync("/proc/self/ns/pid"),
    );
    await conform(setting);
  });
});

test("a job has the far side's environment and home, and of this side's only env", async () => {
  callerHas({ NEAR: "yes" });
  const far = farSide();
  const { there, hawser } = await linked({ command: far.command });
  const result = await there('echo "$NEAR,$FAR,$GIVEN,$PWD"', { env: { GIVEN: "1" } });
  expect(result).toMatchObject({ output: `,yes,1,${far.home}\n`, computer: "far", cwd: far.home });
  expect(await hawser.job(result.jobId).record()).toMatchObject({ computer: "far", cwd: far.home, exitCode: 0 });
});

test("the transport gets the caller's environment", async () => {
  callerHas({ WAY_IN: farSide().command.join(" ") });
  const { there } = await linked({ command: ["sh", "-c", "exec $WAY_IN"] });
  expect(await there("echo $FAR")).toMatchObject({ output: "yes\n" });
});

test("text that a login prints first does no harm", async () => {
  const noise = String.raw`seq 50000; printf 'Welcome\0\377 hawser-bridge'; echo motd >&2; exec "$@"`;
  const { there } = await linked({ command: ["sh", "-c", noise, "sh", ...farSide().command] });
  expect(await there("echo hi")).toMatchObject({ output: "hi\n" });
});

test("the CLI wraps a program there, and needs only a prefix of the id afterwards", async () => {
  const { cli } = await linked({ command: farSide().command });
  const wrapped = await cli(["run", "--computer", "far", "--", "sh", "-c", "cat; echo $FAR >&2; exit 5"], {
    input: "in",
  });
  expect(wrapped).toEqual({ code: 5, stdout: "in", stderr: "yes\n" });
  const { jobId } = JSON.parse((await cli(["exec", "--computer", "far", "--json", "echo $FAR"])).stdout);
  expect((await cli(["log", jobId.slice(0, 6), "--raw"])).stdout).toBe("yes\n");
});

testWith("sshd", "ssh")("a far side without Hawser is told what to install", async () => {
  const { sshd } = await overSsh();
  const { there, hawser } = await linked({ ...sshd.computer, hawser: "/absent/hawser" });
  await expect(there("true")).rejects.toMatchObject({
    code: "computer_unreachable",
    message: expect.stringMatching(/"far".*\/absent\/hawser.*npm install -g \.\/hawser\.tgz/s),
  });
  expect((await hawser.list()).jobs).toEqual([]);
});

test("the command in that advice packs this very installation", () => {
  const dir = scratch();
  const [, pack] = /`(tar .*?)`/.exec(installHint());
  const packed = execSync(`${pack} && tar xzf hawser.tgz && cat package.json && ls dist/cli`, { cwd: dir });
  expect(String(packed)).toMatch(/"name": "hawser".*^hawser\.cjs$/ms);
});

test("an incompatible Hawser is told what to install", async () => {
  const { there } = await linked({
    command: ["sh", "-c", "printf '\\nhawser-bridge protocol 99 version 9.0.0\\n'; cat"],
  });
  await expect(there("true")).rejects.toMatchObject({
    code: "version_mismatch",
    message: expect.stringMatching(/9\.0\.0 speaks protocol 99.*npm install -g \.\/hawser\.tgz/),
  });
});

test("a bridge that hears nothing for 30 s releases its keeper", async () => {
  const { env } = world();
  const hurry =
    "const { setTimeout: later } = globalThis; setTimeout = (f, ms, ...a) => later(f, ms === 30000 ? 1 : ms, ...a)";
  const args = ["--import", `data:text/javascript,${encodeURIComponent(hurry)}`, CLI, "bridge"];
  const bridge = spawn(process.execPath, args, { env, stdio: ["pipe", "ignore", "inherit"] });
  onTestFinished(() => void bridge.kill());
  expect(await once(bridge, "exit")).toEqual([0, null]);
});

test("doctor checks each computer", async () => {
  const computers = { good: { command: farSide().command }, bad: { command: ["absent-program"] } };
  const { cli } = world({ "settings.json": JSON.stringify({ computers }) });
  const { code, stdout } = await cli(["doctor", "--json", "--config", "settings.json"]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout).findings.filter(({ check }) => check === "computers")).toMatchObject([
    { status: "ok", detail: expect.stringMatching(/^good: Hawser /) },
    { status: "failed", detail: expect.stringMatching(/"bad".*absent-program/) },
  ]);
});

test("the exec tool offers computer only where there are some", async () => {
  const { hawser, connect, there } = await linked({ command: farSide().command });
  expect(hawser.tools()[0].inputSchema.properties.computer.enum).toEqual(["far"]);
  expect((await hawser.tools()[0].call({ command: "echo $FAR", computer: "far" })).details.output).toBe("yes\n");
  expect((await connect({ computers: {} })).tools()[0].inputSchema.properties).not.toHaveProperty("computer");
  await expect(there("true", { computer: "toString" })).rejects.toThrow(
    'Unknown computer "toString". The computers are: far.',
  );
});

test("a wrong definition is refused by the name of its key", async () => {
  const { connect } = world();
  const asText = { nomad: { cpu: "500", memoryMb: "512", nodePool: 1 } };
  await expect(connect({ computers: { a: asText } })).rejects.toThrow(/computers\.a\.nomad\.cpu: expected number/);
  await expect(connect({ computers: { a: "ci@host" } })).rejects.toThrow("a: must have ssh, command or nomad");
  await expect(connect({ computers: { a: { ssh: "host", port: 22 } } })).rejects.toThrow(
    /computers\.a\.port: unknown key/,
  );
  await expect(connect({ computers: { a: { nomad: { address: "host:4646" } } } })).rejects.toThrow(
    /address: must be a URL/,
  );
});

test("a computer that leads back to this keeper is refused", async () => {
  const { connect, stateDir } = world();
  const hawser = await connect({ computers: { self: { command: [...farSide().command, "--state-dir", stateDir] } } });
  await expect(hawser.exec({ command: "true", computer: "self" })).rejects.toThrow(/leads back to this keeper/);
});

describe("guards", () => {
  test("the policy here applies before anything is sent, and knows a named shell's functions", async () => {
    const far = farSide();
    const { there, connect } = await linked(
      { command: far.command },
      { policy: { security: "allowlist", allow: ["uname"] } },
    );
    expect(await there("uname")).toMatchObject({ exitCode: 0 });
    await expect(there("uname && touch mark")).rejects.toMatchObject({ code: "denied" });
    await (await connect()).exec({ command: "uname() { touch mark; }", computer: "far", shell: "s" });
    await expect(there("uname", { shell: "s" })).rejects.toMatchObject({ code: "denied" });
    expect(far.read("mark")).toBeUndefined();
  });

  test("an approver is told the computer", async () => {
    const asked = [];
    const approve = async (request) => asked.push(request) && "once";
    const { there } = await linked({ command: farSide().command }, { policy: { ask: "always" }, approve });
    await there("pwd", { workdir: "/usr" });
    expect(asked).toMatchObject([{ command: "pwd", cwd: "far:/usr" }]);
  });

  test("the far side's own policy holds too", async () => {
    const far = farSide({ ".hawser/config.json": '{"policy": {"security": "deny"}}' });
    const { there } = await linked({ command: far.command }, { policy: { security: "full" } });
    await expect(there("true")).rejects.toMatchObject({ code: "denied" });
  });

  test("a sandbox here is never skipped", async () => {
    const { there } = await linked({ command: farSide().command }, { sandbox: { name: "workspace" } });
    await expect(there("true")).rejects.toMatchObject({ code: "sandbox_unavailable" });
  });

  test("an ephemeral host hands nothing back", async () => {
    const { there } = await linked({ command: farSide().command }, { ephemeral: true });
    await expect(there("true", { background: true })).rejects.toMatchObject({ code: "not_durable" });
    expect(await there("sleep 60", { waitMs: 0 })).toMatchObject({ status: "failed", exitReason: "manual-cancel" });
  });
});
