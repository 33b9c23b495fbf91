import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { OWN_TERMINAL } from "../../src/process/backend.js";
import { shellArgv } from "../../src/process/shell.js";
import { outcomeOf, plainBash, SCRIPTS } from "../support/bash.js";
import { scratch } from "../support/scratch.js";
import { describeBackends, OPEN_STDIN, PIPES, TERMINAL } from "./harness.js";

test.for([
  ...SCRIPTS,
  "cd / && sh -c 'echo $$'",
  "cd /; true\nsh -c 'echo $$'",
  "cd / && sh -c 'kill -SEGV $$' 2>&-",
  "cd / && sh -c 'kill -TERM $$'",
  "cd / && sh -c 'trap \"echo reloaded\" HUP; kill -HUP $0' $$",
])("a job runs %j as plain bash does", (script) => {
  const dir = scratch();
  const withoutChildPids = (outcome) => JSON.stringify(outcome).replace(/ +\d+ (Segm|Term)/, " $1");
  expect(withoutChildPids(outcomeOf(shellArgv(script), dir))).toBe(withoutChildPids(outcomeOf(plainBash(script), dir)));
});

test("a plain call gets nothing ahead of it", () => {
  expect(shellArgv("echo hi")).toEqual(plainBash("echo hi"));
});

describeBackends((start) => {
  describe.runIf(process.platform === "linux")("a search of command lines does not find the job's shell", () => {
    test.for([
      ["pgrep", "pgrep -f NAME || echo stopped"],
      ["pkill", "pkill -f NAME; echo stopped"],
      ["a subshell", "pgrep -f NAME | while read -r pid; do echo $pid; done; echo stopped"],
      ["ps and grep", "ps axww > listing; grep NAME listing || echo stopped"],
      ["a script of its own", "sh stop && echo stopped # NAME"],
      ["eval", "eval 'pgrep -f NAME || echo stopped'"],
      ["a long script", `pgrep -f NAME || echo stopped # ${"x".repeat(200_000)}`],
    ])("from %s", async ([, script]) => {
      const name = `absent-${randomUUID()}`;
      const cwd = scratch({ stop: `pkill -f ${name}; true` });
      for (const io of [PIPES, TERMINAL]) {
        const { code, output } = await start(script.replace("NAME", name), { cwd, io }).exited;
        expect([code, output.trim()]).toEqual([0, "stopped"]);
      }
    });
  });

  test("GPG_TTY becomes the path of the job's own terminal, unless it is given", async () => {
    const printed = async (GPG_TTY) =>
      (await start(["sh", "-c", "echo $GPG_TTY; tty"], { io: TERMINAL, env: { GPG_TTY } }).exited).output.split("\r\n");
    const [named, own] = await printed(OWN_TERMINAL);
    expect(named).toBe(own);
    expect((await printed("/dev/null"))[0]).toBe("/dev/null");
  });

  test.each([
    ["a heredoc", "cat <<'END'\n$HOME `x`\nEND", "$HOME `x`\n"],
    ["an exclamation mark", 'echo "go! now"', "go! now\n"],
    ["a closing comment", "echo hi # done", "hi\n"],
    ["a leading dash", "-x 2> /dev/null; echo $?", "127\n"],
  ])("runs a script with %s unchanged", async (_, script, output) => {
    expect(await start(script).exited).toEqual({ code: 0, output });
  });

  test("runs a script that is too long for one argument", async () => {
    // macOS allows 1 MiB for all arguments and the environment together.
    const text = "a🐙'\"$\\\n".repeat(process.platform === "linux" ? 104_000 : 50_000);
    const { output } = await start(`echo $# $0; cat <<'END'\n${text}END`, { env: { LANG: "C" } }).exited;
    expect(output === `0 bash\n${text}`).toBe(true);
  });

  test("reads no profile, also under ssh or with a socket for stdin", async () => {
    const HOME = scratch({ ".bashrc": "echo rc", ".bash_profile": "echo profile", ".profile": "echo profile" });
    const { exited } = start("echo hi", { io: OPEN_STDIN, env: { HOME, SSH_CLIENT: "::1 1 22" } });
    expect((await exited).output).toBe("hi\n");
  });
});
