import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { shellQuote } from "../../src/protocol/quote.js";
import { gemini } from "../../src/setup/hosts/gemini.js";
import { tuned } from "../support/jobs.js";
import { findProgram, testWith } from "../support/programs.js";
import { launch, setUp } from "../support/user.js";
import { COMMANDS } from "./commands.js";

const VARIABLES = {
  NODE_OPTIONS: "--require /no/such/preload",
  NODE_PATH: "",
  ODD: "a 'b' \"c\" $d\né",
  "not-a-name": "1",
  "BASH_FUNC_exported_function%%": "() {  echo exported\n}",
};

/** What a host's own process may have been started with. */
const LIMITED = ["/bin/bash", "-pc", 'umask 027; ulimit -Sn 512; ulimit -Sf 90000; exec nice -n 3 "$@"', "-"];

const claudeScript = (command, cwdFile) => `true && eval ${shellQuote(command)} && pwd -P >| ${cwdFile}`;
const geminiScript = (command) => gemini.shell.probe("", command).argv.at(-1);

/** For each host, how it starts a command without Hawser and with it. */
const routes = {
  claude: (shell, command, home) => {
    const script = claudeScript(command, join(home, "project/cwd"));
    const env = { SHELL: shell, AI_AGENT: "claude-code_agent" };
    return [
      { argv: [shell, "-c", script], env },
      { argv: [join(home, ".claude/hawser/shell"), script], env },
    ];
  },
  codex: (shell, command, home) => {
    const [argv, env, own] = [[shell, "-c", command], { CODEX_TOOL_CALL_ID: "1" }, join(home, ".codex/hawser")];
    return [
      { argv, env },
      { argv, env: { ...env, BASH_ENV: join(own, "bash-env"), ZDOTDIR: own } },
    ];
  },
  gemini: (shell, command, home) => {
    const [argv, env] = [[shell, "-c", geminiScript(command)], { GEMINI_CLI_IN_SHELL: "1" }];
    return [
      { argv, env },
      { argv, env: { ...env, BASH_ENV: join(home, ".gemini/hawser/bash-env") } },
    ];
  },
  opencode: (shell, command, home) => [
    { argv: [shell, "-c", command] },
    { argv: [join(home, ".config/opencode/hawser", shell.split("/").at(-1)), "-c", command] },
  ],
};

/** All that a host can see of one run, and the files that it leaves. */
async function observe(who, { argv, env }, { input, limited, direct }) {
  const cwd = join(who.dir, "work");
  rmSync(who.dir, { recursive: true });
  mkdirSync(cwd, { recursive: true });
  const all = { ...who.env, ...VARIABLES, ...env, ...direct, PWD: cwd };
  const ended = await launch([...(limited ? LIMITED : []), ...argv], { cwd, env: all, input, encoding: "latin1" })
    .ended;
  const files = readdirSync(who.dir, { recursive: true })
    .filter((name) => !name.includes("/.git/") && statSync(join(who.dir, name)).isFile())
    .map((name) => [name, statSync(join(who.dir, name)).mode, readFileSync(join(who.dir, name), "latin1")]);
  return { ...ended, files };
}

const BATCH = 25;

/** The one variable that the portable back end adds. */
const TREE_VARIABLE = /^.*HAWSER_TREE=.*\n/m;

// Every command runs in each shell. The route, the input, the limits and direct mode take turns.
for (const [name, hosts] of [
  ["bash", ["claude", "codex", "gemini", "opencode"]],
  ["zsh", ["claude", "codex", "opencode"]],
]) {
  for (let first = 0; first < COMMANDS.length; first += BATCH) {
    const batch = [...COMMANDS.entries()].slice(first, first + BATCH);
    const title = `in ${name}, commands ${first + 1} to ${first + batch.length} do the same with the shim as without it`;
    testWith(
      name,
      "git",
      "perl",
      "pgrep",
    )(title, async () => {
      const shell = findProgram(name);
      const who = await setUp(hosts.join(" "), { ".zshenv": "from_zshenv() { :; }" }, { SHELL: shell });
      for (const [index, command] of batch) {
        const host = hosts[index % hosts.length];
        const conditions = {
          input: index % 5 < 2 ? "first line\nsecond line\n" : undefined,
          limited: index % 7 < 2 || /umask|ulimit|nice/.test(command),
          direct: index % 11 < 3 && { SANDBOX_RUNTIME: "1", CODEX_SANDBOX: "1" },
        };
        const [without, through] = routes[host](shell, command, who.home);
        const expected = await observe(who, without, conditions);
        const seen = await observe(who, through, conditions);
        if (!tuned && /^(env \| sort|export -p)$/.test(command)) {
          expect(seen.stdout).toMatch(TREE_VARIABLE);
          seen.stdout = seen.stdout.replace(TREE_VARIABLE, "");
        }
        expect.soft(seen, `${host}, ${JSON.stringify(conditions)}: ${command.slice(0, 200)}`).toEqual(expected);
      }
      // A route that caught nothing would pass the comparison too.
      for (const host of hosts) {
        const [, through] = routes[host](shell, "echo DB_PASSWORD=Vt7rKq2mXw9zLb4d", who.home);
        expect((await observe(who, through, {})).stdout).toContain("[REDACTED");
      }
    });
  }
}
