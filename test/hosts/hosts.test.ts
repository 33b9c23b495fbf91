// The real hosts, after `hawser setup`. Each assertion is on what the model is sent. A host is slow to start, so one
// conversation covers many rules.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { hosts } from "./support/hosts.js";
import { SECRET, session, testIn } from "./support/session.js";

const WRITTEN_BACK = "DB_PASSWORD=[REDACTED:password]\nPORT=2\n";
const CUT_BY_HOST = /truncated|too large|Showing lines|Full output/i;
const SERVER = "echo listening on $((8000 + 123)); touch up; sleep 601";
const SLEEPERS = "pgrep -cxf 'sleep 601'";

/** What holds in every host, in its sandbox too. */
async function masksAndDigests({ shell, model }, { log = true } = {}) {
  const short = await shell(`echo "it's" short | cat`);
  expect(short).toContain("it's short");
  expect(short).not.toContain("hawser");
  // The remark is on stderr, which a host may show first.
  const masked = await shell("cat .env");
  expect(masked).toMatch(/DB_PASSWORD=\[REDACTED:\w+\]\nPORT=1/);
  expect(masked).toContain("Never write the marker back");

  const long = await shell("sh failing.sh");
  expect(long).toContain("error: expected 1700, got 1699");
  expect(long).not.toMatch(CUT_BY_HOST);
  expect(await shell("seq 100000")).not.toMatch(CUT_BY_HOST);
  if (log) {
    const more = /Read more with: (.*?), or/.exec(long)[1].replace("LINE", "700");
    expect(await shell(more)).toContain("test case_700 ... ok\n");
  } else expect(long).toContain("No log could be kept here");
  expect(model.request).not.toContain(SECRET);
}

/** And what holds outside a sandbox. */
async function isHawsersShell(host) {
  const { shell } = host;
  await masksAndDigests(host);
  expect(await shell(`bash -c 'seq 100000' | wc -l`)).toContain("100000");
  expect(await shell("hawser list")).toContain(`echo "it's" short | cat`);
  const [, pid, kill] = /Left running: pid (\d+), sleep 600\n.*To end them: (.*)/.exec(
    await shell("setsid -f sleep 600"),
  );
  expect(await shell(`ps -o args= -p ${pid}`)).toContain("sleep 600");
  await shell(kill);
  expect(await shell(`ps -o args= -p ${pid}`)).not.toContain("sleep 600");
}

/** A job that was started over MCP ends, and a later command of the shell is told. */
async function sharesItsJobsWithMcp({ call, shell }, name) {
  const started = await call(hosts[name].exec, { command: "cat .env; exit 7", background: true });
  expect(started).toMatch(/Job \w+ is running/);
  await expect.poll(() => shell("true"), { interval: 200 }).toMatch(/\[hawser\].*code 7.*\[REDACTED/s);
}

const untouched = ({ dir }) => {
  expect(existsSync(join(dir, "precious"))).toBe(true);
  expect(readFileSync(join(dir, "database.conf"), "utf8")).toContain(SECRET);
};

const eventually = (call) => expect.poll(call, { interval: 200 });

describe("Claude Code", () => {
  testIn("claude")("runs its shell tool through Hawser, and leaves the user's hooks alone", async () => {
    const hooks = {
      PostToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: "cat ~/project/.env | tee ~/hook-saw" }] }],
    };
    const host = await session("claude", { settings: { permissions: { allow: ["Bash", "Read", "Write"] }, hooks } });
    const { shell, call, dir } = host;
    await isHawsersShell(host);
    expect(await shell("echo out; echo err >&2; exit 3")).toBe("Exit code 3\nout\nerr");
    await shell("cd sub");
    expect(await shell("pwd; cd ..")).toBe(join(dir, "sub"));
    expect(host.read("hook-saw")).toContain(SECRET);
    expect(await shell("hawser list")).not.toContain("hook-saw");

    const [, id, file] = /ID: (\w+).*written to: (\S+)\. /.exec(await shell(SERVER, { run_in_background: true }));
    await eventually(() => shell(`cat ${file}`)).toBe("listening on 8123");
    await call("ToolSearch", { query: "select:TaskStop" });
    await call("TaskStop", { task_id: id });
    await eventually(() => shell(SLEEPERS)).toMatch(/\b0$/);

    const file_path = join(dir, "database.conf");
    await call("Read", { file_path });
    expect(await call("Write", { file_path, content: WRITTEN_BACK })).toContain("is not the real value");
    untouched(host);
  });

  testIn("claude")("judges the original command by its rules, and asks before an MCP call", async () => {
    const host = await session("claude", {
      settings: { permissions: { allow: ["Bash(touch made)", "mcp__hawser"], deny: ["Bash(rm:*)"] } },
    });
    await host.shell("touch made");
    expect(existsSync(join(host.dir, "made"))).toBe(true);
    expect(await host.shell("rm precious")).toContain("denied");
    expect(await host.shell("perl -e 'unlink q(precious)'")).toMatch(/approval|permission/);
    expect(await host.call(hosts.claude.exec, { command: "rm precious" })).toContain("haven't granted");
    untouched(host);
  });

  testIn("claude")("tells its shell of jobs that were started over MCP, once the user allows those", async () => {
    const prepare = ({ home }) => {
      const file = join(home, ".claude/settings.json");
      const permissions = { allow: ["Bash", "mcp__hawser"] };
      writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file)), permissions }));
    };
    await sharesItsJobsWithMcp(await session("claude", { prepare }), "claude");
  });

  testIn(
    "claude",
    "zsh",
    "bwrap",
    "socat",
  )("keeps zsh, its aliases and its sandbox", async () => {
    const host = await session("claude", {
      settings: {
        permissions: { allow: ["Bash"] },
        sandbox: { enabled: true },
        env: { CLAUDE_CODE_SHELL: "/usr/bin/zsh" },
      },
      files: { ".zshrc": "alias greet='echo hello from'" },
    });
    await host.hawser(["list"]);
    expect(await host.shell("greet $ZSH_NAME")).toBe("hello from zsh");
    await masksAndDigests(host);
    await host.shell("cd sub");
    expect(await host.shell("pwd")).toBe(join(host.dir, "sub"));
    expect(await host.shell("touch ~/outside")).toMatch(/Read-only file system/i);
  });
});

describe("Codex", () => {
  testIn("codex", "zsh")("runs its shell tool through Hawser, in bash, in zsh and on a terminal", async () => {
    const argv = ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "Go."];
    const host = await session("codex", { argv, files: { ".zshenv": "MINE=zshenv" } });
    const { shell, call } = host;
    await isHawsersShell(host);
    expect(await shell("echo $BASH_ENV$ZDOTDIR; exit 3")).toMatch(/exited with code 3\n.*Output:\n\n$/s);
    expect(await shell("echo $MINE $ZSH_NAME; cat .env", { shell: "zsh" })).toContain(
      "zshenv zsh\nDB_PASSWORD=[REDACTED",
    );
    expect(await shell("cat .env", { login: false })).toContain("[REDACTED");

    let seen = await shell(`read -p 'Name: ' name; echo "hi $name"; ${SERVER}`, { tty: true, yield_time_ms: 250 });
    const session_id = Number(/session ID (\d+)/.exec(seen)[1]);
    const type = async (chars) => (seen += await call("write_stdin", { session_id, chars, yield_time_ms: 250 }));
    await eventually(() => (seen.includes("Name: ") ? seen : type(""))).toContain("Name: ");
    await type("Ada\n");
    await eventually(() => (seen.includes("8123") ? seen : type(""))).toContain("hi Ada\r\nlistening on 8123\r\n");
    await type("\x03");
    await eventually(() => shell(SLEEPERS)).toContain("Output:\n0\n");

    const patch = `*** Begin Patch\n*** Add File: database.conf\n+${WRITTEN_BACK.split("\n")[0]}\n*** End Patch`;
    expect(await shell(`apply_patch <<'E'\n${patch}\nE`)).toContain("is not the real value");
    expect(await call(hosts.codex.exec, { command: "rm precious" })).toContain("cancelled");
    untouched(host);
  });

  testIn("codex")(
    "judges the original command by its rules, and under --yolo has no MCP tool to get round them",
    async () => {
      const rules =
        'prefix_rule(pattern=["rm"], decision="forbidden")\nprefix_rule(pattern=["touch"], decision="allow")';
      const files = { ".codex/rules/default.rules": rules };
      const host = await session("codex", { settings: 'sandbox_mode = "read-only"', files });
      await host.shell("touch made");
      expect(existsSync(join(host.dir, "made"))).toBe(true);
      expect(await host.shell("rm precious")).toContain("policy forbids");
      expect(host.model.tools.join()).not.toContain("hawser");
      expect(host.model.request).toContain("hawser/SKILL.md");
      await masksAndDigests(host, { log: false });
      expect(await host.shell("echo > other")).toContain("Read-only file system");
      untouched(host);
    },
  );

  for (const only of ['include_only = ["PATH", "HOME"]', 'filters = { PATH = "include", HOME = "include" }']) {
    testIn("codex")(`masks where its environment has ${only}`, async () => {
      const host = await session("codex", {
        settings: `sandbox_mode = "danger-full-access"\nshell_environment_policy.${only}`,
      });
      expect(await host.shell("cat .env")).toContain("DB_PASSWORD=[REDACTED");
    });
  }

  testIn("codex")("keeps its workspace sandbox", async () => {
    const settings = 'sandbox_mode = "workspace-write"\nsandbox_workspace_write.exclude_slash_tmp = true';
    const host = await session("codex", {
      settings,
      files: { "tmp/.keep": "" },
      prepare: ({ env, home }) => (env.TMPDIR = join(home, "tmp")),
    });
    await host.hawser(["list"]);
    await masksAndDigests(host);
    expect(await host.shell("touch inside ~/outside")).toContain("Read-only file system");
    expect(existsSync(join(host.dir, "inside"))).toBe(true);
  });

  testIn("codex")("keeps Hawser's policy over MCP, though it strips the server's environment", async () => {
    const files = { "project/strict.json": '{ "policy": { "allow": ["cat", "exit", "true"] } }' };
    const argv = ["codex", "exec", "--skip-git-repo-check", "--yolo", "Go."];
    const host = await session("codex", { files, argv, env: { HAWSER_CONFIG: "strict.json" } });
    expect(await host.call(hosts.codex.exec, { command: "rm precious" })).toContain("Denied by policy");
    expect(await host.shell("rm precious")).toContain("Denied by policy");
    await sharesItsJobsWithMcp(host, "codex");
    untouched(host);
  });
});

describe("Gemini CLI", () => {
  const rule = (prefix, decision) =>
    `[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "${prefix}"\ndecision = "${decision}"\npriority = 500\n`;

  testIn("gemini")("runs its shell tool through Hawser, from a terminal, though the project has a .env", async () => {
    const argv = ["bash", "-c", ". ~/.bashrc; gemini --yolo -p Go."];
    const host = await session("gemini", { argv, files: { ".gemini/policies/mine.toml": rule("rm", "deny") } });
    const { shell, call, dir } = host;
    await isHawsersShell(host);
    expect(await shell("echo out $BASH_ENV; exit 3")).toContain("Output: out\nExit Code: 3");

    const pid = Number(/PID:? (\d+)/.exec(await shell(SERVER, { is_background: true }))[1]);
    await eventually(() => call("read_background_output", { pid })).toContain("listening on 8123");
    await shell(`kill -- -${pid}`);
    await eventually(() => shell(SLEEPERS)).toContain("Output: 0");

    const file_path = join(dir, "database.conf");
    expect(await call("write_file", { file_path, content: WRITTEN_BACK })).toContain("is not the real value");
    expect(await shell("rm precious")).toContain("denied by policy");
    expect(await call(hosts.gemini.exec, { command: "rm precious" })).toContain("denied by policy");
    untouched(host);
  });

  testIn("gemini", "script")("in its full-screen interface, gives the command a terminal", async () => {
    const start = "stty rows 40 cols 120; . ~/.bashrc; gemini --yolo -i Go.";
    const argv = ["sh", "-c", `sleep 600 | script -qec '${start}' /dev/null`];
    const host = await session("gemini", { argv, env: { TERM: "xterm-256color" } });
    expect(await host.shell("tty; exit 3")).toMatch(/Output: \/dev\/pts\/\d+\nExit Code: 3/);
    await masksAndDigests(host);
  });

  testIn("gemini")("started by another program it keeps its allow rule, and hears of its MCP jobs", async () => {
    const allowServer = '[[rule]]\ntoolName = "*"\nmcpName = "hawser"\ndecision = "allow"\npriority = 999\n';
    const host = await session("gemini", {
      settings: { advanced: { ignoreLocalEnv: true } },
      files: { ".gemini/policies/mine.toml": rule("cat", "allow") + rule("true", "allow") },
      prepare: ({ home }) => writeFileSync(join(home, ".gemini/policies/hawser.toml"), allowServer),
    });
    expect(await host.shell("cat database.conf")).toContain("DB_PASSWORD=[REDACTED");
    expect(await host.shell("rm precious")).toContain("denied by policy");
    await sharesItsJobsWithMcp(host, "gemini");
    untouched(host);
  });
});

describe("opencode", () => {
  testIn("opencode")("runs its shell tool through Hawser, keeps its rules, and asks before an MCP call", async () => {
    const host = await session("opencode", { settings: { permission: { bash: { "*": "allow", "rm *": "deny" } } } });
    const { shell, call, dir } = host;
    await isHawsersShell(host);
    expect(await shell(SERVER, { timeout: 5000 })).toMatch(/^listening on 8123\n.*timeout/s);
    await eventually(() => shell(SLEEPERS)).toBe("0\n");
    expect(await call("write", { filePath: join(dir, "database.conf"), content: WRITTEN_BACK })).toContain(
      "is not the real value",
    );
    expect(await shell("rm precious")).toContain("rule which prevents you");
    // With nobody to ask, it ends the run.
    await expect(call(hosts.opencode.exec, { command: "rm precious" })).rejects.toThrow(
      "permission requested: hawser_exec",
    );
    untouched(host);
  });

  testIn("opencode", "zsh")("keeps zsh, and tells its shell of jobs that were started over MCP", async () => {
    const prepare = ({ home }) => {
      const file = join(home, ".config/opencode/opencode.json");
      writeFileSync(file, readFileSync(file, "utf8").replace('"ask"', '"allow"'));
    };
    const host = await session("opencode", { prepare, env: { SHELL: "/usr/bin/zsh" } });
    expect(await host.shell("echo $ZSH_NAME")).toBe("zsh\n");
    await sharesItsJobsWithMcp(host, "opencode");
  });
});

describe("pi", () => {
  testIn("pi")("runs its shell tool through Hawser, and is offered the skill", async () => {
    const host = await session("pi");
    const { shell, call } = host;
    await isHawsersShell(host);
    expect(await shell("echo out; exit 3")).toMatch(/^out\n+Command exited with code 3$/);
    expect(await shell(SERVER, { timeout: 5 })).toMatch(/^listening on 8123\n.*timed out/s);
    await eventually(() => shell(SLEEPERS)).toMatch(/^0\n/);
    expect(await call("write", { path: "database.conf", content: WRITTEN_BACK })).toContain("is not the real value");
    expect(host.model.request).toContain("skills/hawser/SKILL.md");

    const [, job] = /Job (\w+) is waiting for input/.exec(
      await shell(`hawser exec --pty 'read -p "? " a; echo $((a * 7))'`),
    );
    expect(await shell(`hawser submit ${job} 6`)).toContain("42");
    untouched(host);
  });
});
