import { chmodSync, lstatSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "@decimalturn/toml-patch";
import { expect, test } from "vitest";
import { CLI } from "../support/hawser.js";
import { setUp, user } from "../support/user.js";

const ALL = ["claude", "codex", "gemini", "opencode", "pi", "cursor", "vscode"];

const SETTINGS = {
  ".bashrc": "alias ll='ls -l'",
  ".claude/settings.json": '{\n\t"permissions": { "deny": ["Bash(rm:*)"] },\n\t"env": {\n\t\t"A": "1"\n\t}\n}\n',
  ".claude.json": '{"numStartups":3,"mcpServers":{"hawser":{"command":"hawser","args":["mcp"]}}}',
  ".codex/config.toml": '# mine\nmodel = "x" # why\n\n[mcp_servers.other]\ncommand = "other"\n',
  ".gemini/settings.json": '\ufeff{\r\n  // mine\r\n  "ui": { "theme": "x" }\r\n}\r\n',
  ".gemini/.env": "GEMINI_API_KEY=made-up\n",
  ".config/opencode/opencode.jsonc": '{\n  // mine\n  "permission": "allow",\n}\n',
  ".pi/agent/settings.json": "",
  ".cursor/mcp.json": '{ "mcpServers": {} }\n',
};

test("with no name it sets up the hosts that are installed, and says what changed and what is gained", async () => {
  const who = user({ ".codex/config.toml": "", "bin/claude": "" });
  chmodSync(join(who.home, "bin/claude"), 0o755);
  const { code, stdout } = await who.hawser(["setup"], { PATH: join(who.home, "bin") });
  expect(code).toBe(0);
  expect(stdout.match(/^\S.*/gm).slice(0, -1)).toEqual(["Claude Code", "Codex"]);
  expect(stdout).toContain("create ~/.claude/settings.json");
  expect(stdout).toContain("change ~/.codex/config.toml");
  expect(stdout).toContain("secrets are masked");
  expect(stdout).toContain("outside the host's sandbox and shell rules, so it asks before each use");
});

test("with no host installed, or an unknown one named, it lists the hosts", async () => {
  const who = user();
  for (const args of [["setup"], ["setup", "claud"]]) {
    expect(await who.hawser(args, { PATH: "/nowhere" })).toMatchObject({
      code: 125,
      stderr: expect.stringContaining(ALL.join(", ")),
    });
  }
});

test("a dry run names the same files, and changes none", async () => {
  const who = user(SETTINGS);
  const before = who.tree();
  const dry = await who.hawser(["setup", "--dry-run", ...ALL]);
  expect(who.tree()).toEqual(before);
  const real = await who.hawser(["setup", ...ALL]);
  expect(dry.stdout.split("\n").slice(0, -2)).toEqual(real.stdout.split("\n").slice(0, -2));
});

test.each([
  ["a new home", {}],
  ["settings with comments, tabs, CRLF and a byte order mark", SETTINGS],
])("in %s, a second run changes nothing, and undo restores every byte", async (_, files) => {
  const who = user({ ...files, ".pi/agent/settings.json": "{}" });
  const before = who.tree();
  await who.hawser(["setup", ...ALL]);
  const after = who.tree();
  expect(after).not.toEqual(before);
  expect((await who.hawser(["setup", ...ALL])).stdout).toContain("Nothing needed to change.");
  expect(who.tree()).toEqual(after);
  await who.hawser(["setup", "--undo"]);
  expect(who.tree()).toEqual(before);
});

test("comments and the user's own settings stay", async () => {
  const who = await setUp("claude codex gemini opencode pi", SETTINGS);
  expect(who.read(".codex/config.toml")).toContain('# mine\nmodel = "x" # why\n');
  expect(who.read(".gemini/settings.json")).toMatch(/^\ufeff\{\r\n {2}\/\/ mine\r\n {2}"ui": \{ "theme": "x" \},\r\n/);
  expect(JSON.parse(who.read(".claude/settings.json")).permissions).toEqual({
    deny: ["Bash(rm:*)"],
    ask: ["mcp__hawser"],
  });
  expect(who.read(".config/opencode/opencode.jsonc")).toContain('"permission": {"*":"allow","hawser_*":"ask"}');
});

test("what the user has edited since survives both a second run and undo", async () => {
  const who = await setUp("claude");
  const file = join(who.home, ".claude/settings.json");
  const settings = JSON.parse(who.read(".claude/settings.json"));
  settings.env.MINE = "1";
  settings.permissions.ask.push("Bash(git push:*)");
  writeFileSync(file, JSON.stringify(settings));
  expect((await who.hawser(["setup", "claude"])).stdout).toContain("Nothing needed to change.");
  await who.hawser(["setup", "--undo", "claude"]);
  expect(JSON.parse(who.read(".claude/settings.json"))).toEqual({
    env: { MINE: "1" },
    permissions: { ask: ["Bash(git push:*)"] },
  });
});

test("undo leaves a rule that the user had before", async () => {
  const files = { ".claude/settings.json": '{"permissions":{"ask":["mcp__hawser"]}}' };
  const who = await setUp("claude", files);
  await who.hawser(["setup", "--undo"]);
  expect(who.read(".claude/settings.json")).toBe(files[".claude/settings.json"]);
});

test.each([
  [".claude/settings.json", '{\n  "env": {', ".claude/settings.json:2:11: not valid JSON"],
  [".claude/settings.json", '{ "env": [] }', "env must be an object"],
  [".codex/config.toml", 'a = 1\ntoken = "hunter2\n', ".codex/config.toml:2:17: not valid TOML"],
])("if %s does not parse, no host's files change", async (file, text, message) => {
  const who = user({ [file]: text });
  const before = who.tree();
  const { code, stderr } = await who.hawser(["setup", "pi", "codex", "claude"]);
  expect([code, stderr]).toEqual([125, expect.stringContaining(message)]);
  expect(stderr).not.toContain("hunter2");
  expect(who.tree()).toEqual(before);
});

test("a settings file that is a link stays one, and keeps its mode", async () => {
  const who = user({ "dotfiles/claude.json": "{}" });
  mkdirSync(join(who.home, ".claude"));
  chmodSync(join(who.home, "dotfiles/claude.json"), 0o640);
  symlinkSync("../dotfiles/claude.json", join(who.home, ".claude/settings.json"));
  await who.hawser(["setup", "claude"]);
  expect(lstatSync(join(who.home, ".claude/settings.json")).isSymbolicLink()).toBe(true);
  expect(who.read("dotfiles/claude.json")).toContain("CLAUDE_CODE_SHELL_PREFIX");
  expect(statSync(join(who.home, "dotfiles/claude.json")).mode & 0o777).toBe(0o640);
});

test("the server gets absolute paths and Hawser's own variables, and no other value is written", async () => {
  const variables = {
    HAWSER_CONFIG: "strict.json",
    HAWSER_SCOPE: "mine",
    SSH_AUTH_SOCK: "/private-path",
    A_TOKEN: "private",
  };
  const who = await setUp(ALL.join(" "), {}, { ...variables, HAWSER_BACKEND: "portable" });
  const env = { HAWSER_CONFIG: join(who.dir, "strict.json"), HAWSER_SCOPE: "mine", HAWSER_BACKEND: "portable" };
  expect(parse(who.read(".codex/config.toml")).mcp_servers.hawser).toMatchObject({
    command: expect.stringMatching(/^\/.*node$/),
    args: [CLI, "mcp"],
    env,
    env_vars: expect.arrayContaining(["SSH_AUTH_SOCK"]),
  });
  expect(JSON.parse(who.read(".gemini/settings.json")).mcpServers.hawser.env).toEqual({
    ...env,
    SSH_AUTH_SOCK: "$SSH_AUTH_SOCK",
  });
  expect(JSON.stringify(who.tree())).not.toMatch(/private-path|"private|A_TOKEN/);
});

test("each host's own variable for its directory is followed", async () => {
  const who = user();
  const at = (name) => join(who.home, name);
  const moved = { CLAUDE_CONFIG_DIR: at("a"), CODEX_HOME: at("b"), GEMINI_CLI_HOME: at("c"), XDG_CONFIG_HOME: at("d") };
  await who.hawser(["setup", ...ALL], { ...moved, PI_CODING_AGENT_DIR: at("e") });
  const files = ["a/.claude.json", "b/config.toml", "c/.gemini/.env", "d/opencode/opencode.json", "e/settings.json"];
  expect(Object.keys(who.tree())).toEqual(expect.arrayContaining(files));
});

test.each([
  ["pi", {}, "without asking"],
  ["codex", { ".codex/config.toml": 'approval_policy = "never"' }, "approval_policy is never"],
  ["codex", { ".codex/rules/a.rules": 'prefix_rule(pattern=["rm"], decision="forbidden")' }, "get round your rules"],
  ["opencode", { ".config/opencode/opencode.json": '{"permission":{"*":"deny","bash":"ask"}}' }, "deny such tools"],
  ["gemini", { ".gemini/policies/a.toml": '[[rule]]\ntoolName="*"\nmcpName="*"\ndecision="deny"' }, "deny such tools"],
])("%s gets the skill and no MCP server where that would loosen it: %j", async (host, files, reason) => {
  const who = user(files);
  expect((await who.hawser(["setup", host])).stdout).toContain(reason);
  const tree = who.tree();
  expect(Object.keys(tree)).toContainEqual(expect.stringContaining("skills/hawser/SKILL.md"));
  expect(JSON.stringify(tree)).not.toContain(String.raw`\"mcp\"`);
});

test.each([
  ["claude", {}, { CLAUDE_CODE_SHELL_PREFIX: "/bin/log" }, "is set in your environment"],
  ["gemini", { ".gemini/.env": "BASH_ENV=/mine" }, {}, ".env sets BASH_ENV"],
  ["opencode", { ".config/opencode/opencode.json": '{"shell":"pwsh"}' }, {}, "only for a POSIX shell"],
])("%s is refused, with the reason, where something of the user's would be lost", async (host, files, env, reason) => {
  const who = user(files, env);
  const before = who.tree();
  expect(await who.hawser(["setup", host])).toMatchObject({ code: 125, stderr: expect.stringContaining(reason) });
  expect(who.tree()).toEqual(before);
});

test("Gemini's key in ~/.env is not hidden by a new ~/.gemini/.env", async () => {
  const who = await setUp("gemini", { ".env": "GEMINI_API_KEY=made-up" });
  expect(Object.keys(who.tree())).not.toContain(".gemini/.env");
});

test.for([
  ['include_only = ["PATH"] # mine', { include_only: ["PATH", "BASH_ENV", "ZDOTDIR"] }],
  ['filters = { PATH = "include" }', { filters: { PATH: "include", BASH_ENV: "include", ZDOTDIR: "include" } }],
  ["include_only = []", { include_only: [] }],
  ['filters = { "AWS_*" = "exclude" }', { filters: { "AWS_*": "exclude" } }],
])("Codex's %s lets the route's variables through, until it is undone", async ([line, expected]) => {
  const config = `[shell_environment_policy]\n${line}\n`;
  const who = await setUp("codex", { ".codex/config.toml": config });
  const { set, ...filtering } = parse(who.read(".codex/config.toml")).shell_environment_policy;
  expect(filtering).toEqual(expected);
  await who.hawser(["setup", "--undo"]);
  expect(who.read(".codex/config.toml")).toBe(config);
});
