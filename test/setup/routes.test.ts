import { chmodSync, cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findProgram, testWith } from "../support/programs.js";
import { launch, setUp, user } from "../support/user.js";

const ROOT = join(import.meta.dirname, "../..");
const HOSTS = ["claude", "codex", "gemini", "opencode", "pi"];
const SECRET = "Vt7rKq2mXw9zLb4d";
const SHOW = `echo DB_PASSWORD=${SECRET}`;

/** A user whose hosts were set up by a copy of Hawser that has been deleted since. */
async function uninstalled(files) {
  const who = user(files);
  const copy = join(who.home, "copy");
  for (const name of ["dist", "package.json", "SKILL.md"])
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  await who.hawser(["setup", ...HOSTS], {}, join(copy, "dist/cli/hawser.cjs"));
  rmSync(copy, { recursive: true });
  return who;
}

const findings = async (who) =>
  JSON.parse((await who.hawser(["doctor", "--json"])).stdout).findings.filter(({ check }) => check === "hosts");

test("once Hawser is uninstalled each host's shell works plainly, unless a policy or a sandbox is set", async () => {
  const who = await uninstalled({ ".hawser/config.json": '{"redact":true}' });
  for (const host of HOSTS) {
    expect(await who.shell(host, `${SHOW}; exit 3`)).toMatchObject({
      code: 3,
      stdout: `DB_PASSWORD=${SECRET}\n`,
      stderr: "",
    });
  }
  const hook = launch([join(who.home, ".claude/hawser/check-write")], { env: who.env, input: "[REDACTED:env]" });
  expect((await hook.ended).code).toBe(0);
  expect((await findings(who)).map(({ detail }) => detail)).toEqual(
    HOSTS.map(() => expect.stringContaining("which is gone")),
  );

  for (const guard of ['{ "policy": { "allow": ["ls"] } }', "sandbox:\n  name: workspace"]) {
    writeFileSync(join(who.stateDir, "config.json"), guard);
    for (const host of HOSTS) {
      expect(await who.shell(host, "echo hi")).toMatchObject({
        code: 125,
        stdout: "",
        stderr: expect.stringContaining("Not run"),
      });
    }
  }
});

test("a HAWSER_HOME that starts with ~ keeps its policy, with Hawser and without", async () => {
  const files = { "state/config.json": '{"policy":{"security":"deny"}}' };
  const who = await setUp("pi cursor", files, { HAWSER_HOME: "~/state" });
  expect(JSON.parse(who.read(".cursor/mcp.json")).mcpServers.hawser.env.HAWSER_HOME).toBe(join(who.home, "state"));
  const plainly = launch([join(who.home, ".pi/agent/hawser/bash"), "--plainly", "true"], { env: who.env });
  expect((await plainly.ended).code).toBe(125);
});

test("doctor runs a command through each route, and reports one that is broken or missing", async () => {
  const who = await setUp(HOSTS.join(" "), { ".cursor/mcp.json": "{}" });
  const ok = { status: "ok", detail: expect.stringContaining("came back masked") };
  expect(await findings(who)).toMatchObject([
    ...HOSTS.map(() => ok),
    { status: "note", detail: /hawser setup cursor/ },
  ]);

  writeFileSync(join(who.home, ".claude/settings.json"), "{}");
  chmodSync(join(who.home, ".codex/hawser/shell"), 0o600);
  expect((await findings(who)).slice(0, 2)).toMatchObject([
    { status: "failed", detail: expect.stringContaining("settings.json no longer has what setup added") },
    { status: "failed", detail: expect.stringContaining("works, but not through Hawser") },
  ]);
  await who.hawser(["setup", "claude", "codex"]);
  expect((await findings(who)).slice(0, 2)).toMatchObject([ok, ok]);
});

test("doctor says so when a rule that the user added since would change the set-up", async () => {
  const who = await setUp("codex", { ".codex/rules/a.rules": "" });
  writeFileSync(join(who.home, ".codex/rules/a.rules"), 'prefix_rule(pattern=["rm"], decision="forbidden")');
  expect(await findings(who)).toMatchObject([
    { status: "note", detail: expect.stringContaining("hawser setup codex") },
  ]);
  await who.hawser(["setup", "codex"]);
  expect(who.read(".codex/config.toml")).not.toContain("mcp_servers");
});

test("Claude Code's hooks and MCP servers, and opencode's terminals, pass through untouched", async () => {
  const who = await setUp("claude opencode");
  const run = (argv, env) => launch(argv, { env: { ...who.env, ...env }, input: `DB_PASSWORD=${SECRET}\n` }).ended;
  const untouched = { stdout: `DB_PASSWORD=${SECRET}\n`, stderr: "" };
  const hook = [join(who.home, ".claude/hawser/shell"), "cat && pwd -P >| /dev/null"];
  expect(await run(hook, { AI_AGENT: "claude-code_harness" })).toMatchObject(untouched);
  expect(await run([join(who.home, ".config/opencode/hawser/bash"), "-l", "-c", "cat"])).toMatchObject(untouched);
  expect(who.tree()).not.toHaveProperty([".hawser"]);
});

test("a shell inside a command that Hawser did not catch is not caught either", async () => {
  const who = await setUp("codex");
  const env = { ...who.env, BASH_ENV: join(who.home, ".codex/hawser/bash-env"), CODEX_TOOL_CALL_ID: "1" };
  await launch(["sh", "-c", `bash -c '${SHOW}' > out; true`], { cwd: who.dir, env }).ended;
  expect(who.read("project/out")).toBe(`DB_PASSWORD=${SECRET}\n`);
});

test("the user's own prefix, shell and BASH_ENV are chained to", async () => {
  const who = user({
    "my prefix": '#!/bin/sh\nMINE=$1 exec bash -c "$2"',
    shell: '#!/bin/sh\nMINE=-x exec bash "$@"',
    mine: "MINE=-x",
  });
  const at = (name) => join(who.home, name);
  const settings = {
    ".claude/settings.json": JSON.stringify({ env: { CLAUDE_CODE_SHELL_PREFIX: `${at("my prefix")} -x` } }),
    ".codex/config.toml": `shell_environment_policy.set.BASH_ENV = "${at("mine")}"`,
    ".pi/agent/settings.json": '{"shellPath":"~/shell"}',
  };
  for (const [name, text] of Object.entries(settings)) {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), text);
  }
  for (const name of ["my prefix", "shell"]) chmodSync(at(name), 0o755);
  for (const _ of ["first", "again"]) await who.hawser(["setup", "claude", "codex", "pi"]);
  for (const host of ["claude", "codex", "pi"]) {
    expect((await who.shell(host, `echo "<$MINE>"; ${SHOW}`)).stdout).toContain("<-x>\nDB_PASSWORD=[REDACTED");
  }
});

test("a home whose path has spaces and quotes works for every host", async () => {
  const who = user({ 'it\'s my "home"/.keep': "" });
  who.env.HAWSER_HOME = who.stateDir;
  who.env.HOME = join(who.home, 'it\'s my "home"');
  await who.hawser(["setup", ...HOSTS]);
  expect((await findings(who)).map(({ status }) => status)).toEqual(HOSTS.map(() => "ok"));
});

test("the gemini function sets the route for Gemini alone, and keeps the user's BASH_ENV", async () => {
  const who = await setUp("gemini", {
    "bin/gemini": "#!/bin/sh\nexec bash -c 'echo $MINE $BASH_ENV'",
    mine: "MINE=yes",
  });
  chmodSync(join(who.home, "bin/gemini"), 0o755);
  const script = "PATH=~/bin:$PATH; . ~/.bashrc; export BASH_ENV=~/mine; gemini; type -t gemini; echo $BASH_ENV";
  const mine = join(who.home, "mine");
  expect((await launch(["bash", "-c", script], { env: who.env }).ended).stdout).toBe(
    `yes ${mine}\nfunction\n${mine}\n`,
  );
});

testWith("zsh")("under Codex, zsh reads the user's own start-up files, from their own ZDOTDIR", async () => {
  const who = user({ "zsh/.zshenv": "A=env", "zsh/.zprofile": "B=profile" });
  await who.hawser(["setup", "codex"], { ZDOTDIR: join(who.home, "zsh") });
  const env = { ...who.env, ZDOTDIR: join(who.home, ".codex/hawser"), CODEX_TOOL_CALL_ID: "1" };
  const { stdout } = await launch([findProgram("zsh"), "-lc", `echo $A $B $ZDOTDIR; ${SHOW}`], { env }).ended;
  expect(stdout).toContain(`env profile ${who.home}/zsh\nDB_PASSWORD=[REDACTED`);
});
