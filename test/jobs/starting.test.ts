import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { connected } from "../support/hawser.js";
import { callerHas, ended, GATE, openGate, start } from "../support/jobs.js";
import { testWith } from "../support/programs.js";

const GIT_IDENTITY = "git init -q . && git config user.name t && git config user.email t@example.invalid";

describe("exec", () => {
  test("gives the output and the outcome", async () => {
    const { hawser, dir } = await connected();
    expect(await hawser.exec({ command: "echo hi" })).toEqual({
      jobId: expect.stringMatching(/^[a-z][a-z0-9]{9}$/),
      status: "completed",
      exitReason: "exit",
      exitCode: 0,
      pid: expect.any(Number),
      cwd: dir,
      durationMs: expect.any(Number),
      output: "hi\n",
      totalLines: 1,
    });
  });

  test("hands back a job that outlasts the wait, and loses none of its output", async () => {
    const { hawser, dir } = await connected();
    const first = await hawser.exec({ command: `echo a; ${GATE}; echo b`, waitMs: 50 });
    expect(first).toMatchObject({ status: "running", stdinWritable: false });
    openGate(dir);
    const second = await hawser.job(first.jobId).poll();
    expect(first.output + second.output).toBe("a\nb\n");
  });

  test("in the background answers running with no output, however short the command", async () => {
    const { hawser } = await connected();
    for (let round = 0; round < 20; round++) {
      const result = await hawser.exec({ command: "echo quick", background: true });
      expect(result.status).toBe("running");
      expect(result).not.toHaveProperty("output");
    }
  });

  test("keeps the message of a background job that fails at once", async () => {
    const { hawser } = await connected();
    const job = await start(hawser, "echo broken >&2; exit 4");
    await ended(job);
    expect(await job.poll()).toMatchObject({ output: "broken\n", exitCode: 4 });
  });

  test("runs argv with no shell, and keeps the streams apart on request", async () => {
    const { hawser } = await connected();
    expect((await hawser.exec({ argv: ["echo", "$HOME", "a b;"] })).output).toBe("$HOME a b;\n");
    const result = await hawser.exec({ command: "echo out; echo err >&2", streams: "separate" });
    expect(result).toMatchObject({ stdout: "out\n", stderr: "err\n", totalLines: 2 });
  });

  test("names Windows line ends, which the shell takes for text", async () => {
    const { hawser } = await connected();
    expect(await hawser.exec({ command: "cd /\r\ntrue\r\n" })).toMatchObject({
      exitCode: 127,
      note: expect.stringContaining("CRLF"),
    });
  });

  test("tells a program that cannot start as a result", async () => {
    const { hawser } = await connected();
    const result = await hawser.exec({ argv: ["no-such-program"] });
    expect(result).toMatchObject({ status: "failed", exitReason: "launch-error" });
    expect(result.note).toContain("no-such-program");
    expect(result).not.toHaveProperty("exitCode");
  });
});

describe("the command arrives unchanged", () => {
  test.for([
    ["a heredoc", "cat <<'EOF'\n$x `y`\nEOF", "$x `y`\n"],
    ["an exclamation mark", `echo "go! now" '3 != 4'`, "go! now 3 != 4\n"],
    ["a closing comment", "echo a # b", "a\n"],
    ["a closing ampersand", "echo a; true &", "a\n"],
    ["all but a byte-order mark", "\ufeffecho a\ufeff", "a\ufeff\n"],
    ["a leading dash", "-x 2>/dev/null; echo $?", "127\n"],
    ["line numbers", "\n\necho $LINENO", expect.stringMatching(/^[23]\n$/)],
    ["1 MiB of script", `${"#".repeat(2 ** 20 - 11)}\necho é $#`, "é 0\n"],
  ])("with %s", async ([, command, output]) => {
    const { hawser } = await connected();
    expect(await hawser.exec({ command })).toMatchObject({ output, exitCode: 0 });
    expect(await hawser.exec({ command, shell: "named" })).toMatchObject({ output, exitCode: 0 });
  });
});

describe("a job's surroundings", () => {
  test("come from the caller as it is at the time, and not from whoever started the keeper", async () => {
    callerHas({ FIRST_CALLER: "yes" });
    const { hawser } = await connected();
    const command = 'echo "${FIRST_CALLER-unset} ${LATER-unset} ${ELECTRON_RUN_AS_NODE-unset}"; umask';
    await hawser.exec({ command });
    callerHas({ FIRST_CALLER: undefined, LATER: "yes" });
    const umask = process.umask(0o027);
    onTestFinished(() => void process.umask(umask));
    expect((await hawser.exec({ command })).output).toBe("unset yes unset\n0027\n");
  });

  test("lack the variables that hideEnv names", async () => {
    callerHas({ CORP_A: "1", CORP_B: "2", "X.Y": "3", KEPT: "4" });
    const { hawser } = await connected({ hideEnv: ["CORP_*", "X.Y"] });
    expect((await hawser.exec({ command: "env | grep -E '^(CORP|X.Y|KEPT)'" })).output).toBe("KEPT=4\n");
  });

  test("read no profile, so the caller's PATH stands", async () => {
    const reset = "PATH=/usr/bin:/bin; echo profile";
    const { hawser, dir } = await connected({}, { ".bashrc": reset, ".bash_profile": reset, "venv/python3": "" });
    await hawser.exec({ command: "chmod +x venv/python3" });
    callerHas({ HOME: dir, BASH_ENV: join(dir, ".bashrc"), PATH: `${dir}/venv:${process.env.PATH}` });
    expect((await hawser.exec({ command: "command -v python3" })).output).toBe(`${dir}/venv/python3\n`);
  });

  test("have default signal handling and three descriptors", async () => {
    const { hawser } = await connected();
    expect((await hawser.exec({ command: "yes | head -1; echo ${PIPESTATUS[0]}" })).output).toBe("y\n141\n");
    const command = 'for fd in {0..40}; do [ -e /dev/fd/$fd ] && printf "$fd "; done; echo';
    expect((await hawser.exec({ command })).output).toBe("0 1 2 \n");
    expect((await hawser.exec({ command, shell: "named" })).output).toBe("0 1 2 \n");
  });

  test("have an installed UTF-8 locale where the caller has none", async () => {
    callerHas({ LANG: undefined, LC_ALL: undefined, LC_CTYPE: undefined });
    const { hawser } = await connected();
    expect((await hawser.exec({ command: "x=é; echo ${#x}" })).output).toBe("1\n");
  });

  test("let env override the defaults", async () => {
    const { hawser } = await connected();
    const command = "echo $PAGER $PYTHONUNBUFFERED $GIT_TERMINAL_PROMPT";
    expect((await hawser.exec({ command, env: { PAGER: "less" } })).output).toBe("less 1 0\n");
  });
});

describe("with nobody to answer", () => {
  testWith("python3")("a password prompt fails at once", async () => {
    const { hawser } = await connected();
    const result = await hawser.exec({ command: "python3 -c 'import getpass; getpass.getpass()'" });
    expect(result).toMatchObject({ exitCode: 1, output: expect.stringContaining("EOFError") });
  });

  testWith("git")("git's editor commits nothing, lets a rebase go on, and fails an interactive one", async () => {
    callerHas({ EDITOR: "vi", GIT_EDITOR: "vi" });
    const { hawser } = await connected();
    const run = async (command) => (await hawser.exec({ command })).exitCode;
    expect(await run(`${GIT_IDENTITY} && git commit --allow-empty`)).toBe(1);
    expect(await run("git rev-parse --verify HEAD")).toBe(128);
    const commit = (text) => `echo ${text} > f && git add f && git commit -qm ${text}`;
    await run(
      `${commit("a")} && git branch side && ${commit("b")} && git tag top && git checkout -q side && ${commit("c")}`,
    );
    expect(await run("git rebase top")).toBe(1);
    expect(await run("echo d > f && git add f && git rebase --continue")).toBe(0);
    expect(await run("git rebase -i HEAD~1")).toBe(1);
  });

  test("stdin is empty, or the given text, which a program need not read", async () => {
    const { hawser } = await connected();
    expect((await hawser.exec({ command: "grep walrus" })).exitCode).toBe(1);
    expect((await hawser.exec({ command: "wc -c | tr -d ' '", stdin: "é".repeat(2 ** 20) })).output).toBe("2097152\n");
    expect(await hawser.exec({ command: "head -1", stdin: "a\n".repeat(2 ** 20) })).toMatchObject({
      output: "a\n",
      exitCode: 0,
    });
    expect(await hawser.exec({ command: "cat", stdin: "" })).toMatchObject({ output: "", exitCode: 0 });
  });
});

describe("workdir", () => {
  test("is relative to the caller's directory, and ~ is home", async () => {
    const { hawser, dir } = await connected();
    mkdirSync(join(dir, "sub"));
    callerHas({ HOME: dir });
    for (const workdir of ["sub", "~/sub", join(dir, "sub/")]) {
      expect(await hawser.exec({ command: "pwd", workdir })).toMatchObject({
        output: `${dir}/sub\n`,
        cwd: `${dir}/sub`,
      });
    }
  });

  test("that is missing or a file is refused before anything starts", async () => {
    const { hawser, dir } = await connected({}, { file: "" });
    await expect(hawser.exec({ command: "true", workdir: "absent" })).rejects.toMatchObject({
      code: "invalid_workdir",
      message: `The directory ${dir}/absent does not exist. Nothing was run.`,
    });
    await expect(hawser.exec({ command: "true", workdir: "file" })).rejects.toThrow("is not a directory");
    expect((await hawser.list()).jobs).toEqual([]);
  });
});

test("wrong parameters get an error that names the cause, and no other job notices", async () => {
  const { hawser, dir } = await connected();
  const bystander = await start(hawser, `${GATE}; echo fine`);
  const wrong = [
    [{}, "command is required"],
    [undefined, "command is required"],
    ["ls", "expected object"],
    [{ command: " " }, "command is empty"],
    [{ command: "true", key: "" }, "key is empty"],
    [{ command: 7 }, "command: expected string"],
    [{ command: "a\0b" }, "NUL"],
    [{ command: "true", argv: ["true"] }, "not both"],
    [{ argv: [] }, "must start with a program"],
    [{ command: "true", cwd: "/" }, "cwd: unknown key (the valid keys are command, argv"],
    [{ command: "true", waitMs: -1 }, "waitMs"],
    [{ command: "true", timeoutSec: Number.NaN }, "timeoutSec"],
    [{ command: "true", timeoutSec: 1e12 }, "timeoutSec"],
    [{ command: "true", env: { "A=B": "c" } }, "is not the name of a variable"],
    [{ command: "true", untilPort: 70000 }, "untilPort"],
    [{ command: "true", untilOutput: "(" }, "("],
    [{ command: "true", cols: 80 }, "cols and rows need pty"],
    [{ command: "true", pty: true, cols: 0 }, "cols"],
  ];
  for (const [params, cause] of wrong) {
    await expect(hawser.exec(params)).rejects.toMatchObject({
      code: "invalid_params",
      message: expect.stringContaining(cause),
    });
  }
  expect((await hawser.list()).jobs).toHaveLength(1);
  openGate(dir);
  expect(await bystander.poll()).toMatchObject({ output: "fine\n", exitCode: 0 });
});
