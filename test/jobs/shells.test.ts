import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Shells } from "../../src/jobs/shells.js";
import { IN_MEMORY } from "../../src/store/format.js";
import { Store } from "../../src/store/store.js";
import { connected, LIBRARY } from "../support/hawser.js";
import { callerHas } from "../support/jobs.js";
import { findProgram, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { everythingStored } from "../support/stored.js";

async function namedShell(files = {}) {
  const place = await connected({}, files);
  const run = (command, params = {}, context = {}) => place.hawser.exec({ command, shell: "main", ...params }, context);
  return { ...place, run, output: async (...args) => (await run(...args)).output };
}

test.for([
  ["a failure", "ls absent 2>/dev/null"],
  ["exit", "exit 3"],
  ["set -e", "set -eu; false; echo unreached"],
  ["an exit trap of its own", "trap 'true' EXIT; exit 2"],
  ["a cleared exit trap", "trap - EXIT"],
  ["a changed PATH and IFS", "IFS=x; OLD=$PATH; PATH=/absent"],
])("the directory, exports and functions carry over after %s", async ([, ending]) => {
  const { run, output, dir } = await namedShell();
  const first = await run(
    `mkdir sub; cd sub; export SHADE='te\nal'; local_only=1; greet() { echo "hi '$1'\\\\"; }; ${ending}`,
  );
  expect(first.output).toBe("");
  expect(await output('pwd; echo "$SHADE" ${local_only-gone}; greet you')).toBe(
    `${dir}/sub\nte\nal gone\nhi 'you'\\\n`,
  );
});

test("a command's own exit trap runs, and sees its exit code", async () => {
  const { run } = await namedShell();
  expect(await run("trap 'echo bye $?' EXIT; (trap 'echo inner' EXIT); exit 4")).toMatchObject({
    output: "inner\nbye 4\n",
    exitCode: 4,
  });
});

test.for([
  ["a plain call", "sh -c 'echo up; exec sleep 60'"],
  ["a list", "echo up; sleep 60; true"],
])("%s that ends late undoes nothing that later commands left", async ([, slow]) => {
  const { run, output, hawser, dir } = await namedShell();
  const { jobId } = await run(slow, { untilOutput: "up" });
  await run("mkdir sub; cd sub; greet() { echo hi; }; shopt -s nullglob");
  await hawser.job(jobId).kill();
  expect(await output("pwd; greet; echo absent*")).toBe(`${dir}/sub\nhi\n\n`);
});

test("a plain call starts with a status of 0, and is tried once", async () => {
  const { run, output } = await namedShell();
  expect(await run("exit")).toMatchObject({ exitCode: 0 });
  expect(await output("echo reached", { env: { SHELLOPTS: "errexit" } })).toBe("reached\n");
  await run("shopt -s failglob");
  expect(await run("ls absent*")).toMatchObject({ exitCode: 1, output: "bash: line 1: no match: absent*\n" });
});

test("tracing shows nothing of Hawser's own", async () => {
  const { output } = await namedShell();
  expect(await output("set -x; : traced")).toBe("+ : traced\n");
});

test("unsetting carries over, and env lasts for its one command", async () => {
  callerHas({ INHERITED: "yes" });
  const { run, output } = await namedShell();
  await run("unset INHERITED; f() { :; }", { env: { ONCE: "yes" } });
  await run("unset -f f");
  expect(await output("echo ${INHERITED-unset} ${ONCE-unset}; declare -F f")).toBe("unset unset\n");
});

test("a plain call has the program's own outcome, and a function of the same name wins", async () => {
  const { run, output } = await namedShell();
  expect(await run("sh -c 'kill -9 $$'")).toMatchObject({ status: "failed", signal: "SIGKILL", output: "" });
  await run("ls() { echo mine; }");
  expect(await output("ls -l")).toBe("mine\n");
  expect(await output("time echo timed")).toMatch(/^timed\n\nreal/);
});

test("a background command reads the state and does not change it", async () => {
  const { hawser, run, output, dir } = await namedShell({ "sub/file": "" });
  await run("cd sub; export A=1; f() { echo $A; }");
  const { jobId } = await run("pwd; f; cd ..; export A=2", { background: true });
  expect((await hawser.job(jobId).poll()).output).toBe(`${dir}/sub\n1\n`);
  expect(await output("pwd; f")).toBe(`${dir}/sub\n1\n`);
});

test("a umask that a command sets carries over", async () => {
  const { run, output } = await namedShell();
  await run("umask 077");
  await run("true");
  expect(await output("umask")).toBe("0077\n");
});

test("a terminal's GPG_TTY does not carry over", async () => {
  callerHas({ GPG_TTY: "/dev/pts/999" });
  const { output } = await namedShell();
  expect(await output('[ "$GPG_TTY" = "$(tty)" ] && echo own', { pty: true })).toContain("own");
  expect(await output("echo ${GPG_TTY-none}")).toBe("none\n");
});

test.runIf(process.platform === "linux")(
  "pkill -f finds neither the shell, by its functions, nor the CLI",
  async () => {
    const name = `absent-${randomUUID()}`;
    const { cli } = await namedShell();
    const define = `stop() { pkill -f ${name}; echo next; }; stop`;
    for (const command of [define, "stop"])
      expect((await cli(["exec", "--shell", "s", command])).stdout).toBe("next\n");
  },
);

testWith("bwrap")("in the workspace sandbox, pgrep -f finds no wrapper, and no variable holds the script", async () => {
  const { hawser } = await connected({ sandbox: { name: "workspace" } });
  const name = `absent-${randomUUID()}`;
  const command = `pgrep -f ${name} || env | grep ${name} || echo stopped`;
  for (const shell of [undefined, "s"]) expect((await hawser.exec({ command, shell })).output).toBe("stopped\n");
});

test("workdir overrides the shell's directory", async () => {
  const { run, output, dir } = await namedShell({ "a/file": "", "b/file": "" });
  await run("cd a");
  expect(await output("pwd", { workdir: "b" })).toBe(`${dir}/b\n`);
});

test("each name and each conversation has its own state", async () => {
  const { run, output } = await namedShell();
  await run("export WHO=main");
  expect(await output("echo ${WHO-nobody}", { shell: "other" })).toBe("nobody\n");
  expect(await output("echo ${WHO-nobody}", {}, { conversationId: "c1" })).toBe("nobody\n");
});

test("a large state carries over", async () => {
  const { run, output } = await namedShell();
  await run('for i in {1..3000}; do eval "f$i() { echo the function that has the number $i; }"; done');
  expect(await output("f3000")).toBe("the function that has the number 3000\n");
});

test("a deleted directory is an error once, and nothing runs", async () => {
  const { run, output, dir } = await namedShell();
  await run("export KEPT=yes; mkdir gone; cd gone; rmdir ../gone");
  await expect(run("pwd")).rejects.toMatchObject({
    code: "invalid_workdir",
    message: expect.stringContaining(`${dir}/gone, does not exist`),
  });
  expect(await output("pwd; echo $KEPT")).toBe(`${dir}\nyes\n`);
});

test("variables are never stored, and their loss is an error once", async () => {
  const { run, output, stateDir, killKeeper } = await namedShell({ vars: "export PLAIN=never-on-disk" });
  await run(". ./vars");
  expect(everythingStored(stateDir)).not.toContain("never-on-disk");
  await killKeeper();
  await expect(run("true")).rejects.toMatchObject({ code: "shell_lost" });
  expect(await output("echo ${PLAIN-lost}")).toBe("lost\n");
});

test("a secret that an earlier command exported is redacted", async () => {
  const { run, output } = await namedShell({ vars: "export DEMO_TOKEN=fake-7c1e90-0b2d" });
  await run(". ./vars");
  expect(await output("echo $DEMO_TOKEN")).toMatch(/^\[REDACTED:[\w-]+\]\n$/);
});

test.for([
  ["a function with an extended pattern", "shopt -s extglob\nnumeric() { case $1 in +([0-9])) ;; esac; }"],
  ["POSIX mode", "export POSIXLY_CORRECT=1"],
  ["a variable too large for any program", "printf -v HUGE %200000s; export HUGE"],
  ["an unset PWD", "unset PWD"],
])("the shell goes on working after %s", async ([, ending]) => {
  const { run, output, dir } = await namedShell();
  await run(`mkdir sub; cd sub; export SHADE=teal; greet() { echo hi; }; ${ending}`);
  expect(await output('pwd; echo $SHADE $# "$PATH"; greet')).toBe(`${dir}/sub\nteal 0 ${process.env.PATH}\nhi\n`);
});

test("a syntax error does not quote the shell's functions, and its state stays", async () => {
  const { run, output } = await namedShell();
  await run("greet() { echo hi; }");
  const failure = await output("echo (");
  expect(failure).toContain("line 1: syntax error");
  expect(failure).not.toMatch(/greet|hawser/);
  expect(await output("greet")).toBe("hi\n");
});

test("options carry over, but for those that a script sets for itself", async () => {
  const { run, output } = await namedShell({ "a/b/deep.txt": "", top: "" });
  await run("shopt -s extglob globstar nullglob\nset -Ceuxo pipefail; f() { echo @(top); }");
  expect(await output("echo !(a) **/*.txt *.none; false | true; echo $?$UNSET; f; (: >top) 2>&- || echo kept")).toBe(
    "top a/b/deep.txt\n0\ntop\nkept\n",
  );
  await run("shopt -u nullglob; set +C");
  expect(await output("echo *.none; : >top; echo $?")).toBe("*.none\n0\n");
});

test("the report neither changes a variable nor adds one", async () => {
  const { run, output } = await namedShell();
  const before = await output("env | grep -v ^HAWSER_TREE=");
  await run("export code=5; set -a");
  await run("PLAIN=exported");
  const added = (await output("env | grep -v ^HAWSER_TREE="))
    .split("\n")
    .filter((line) => !before.split("\n").includes(line));
  expect(added.sort()).toEqual(["PLAIN=exported", "code=5"]);
});

test("a directory, a value and a function that are not UTF-8 carry over as they are", async () => {
  const { run, output, dir, connect } = await namedShell();
  await run(String.raw`mkdir $'caf\351'; cd $'caf\351'; export V=$'\377%\n'; eval $'f() { printf \'\376\'; }'`);
  const hex = `{ printf %s "$V"; f; basename "$(pwd -P)"; } | od -An -tx1 | tr -d ' '`;
  for (let round = 0; round < 2; round++) expect(await output(hex)).toBe("ff250afe636166e90a\n");
  expect(await output("echo $V", { env: { V: "given" } })).toBe("given\n");
  expect(await output("(cd -)")).toBe(`${dir}\n`);

  const guarded = await connect({ policy: { security: "allowlist", allow: ["pwd"] } });
  await expect(guarded.exec({ command: "pwd", shell: "main" })).rejects.toMatchObject({
    code: "invalid_workdir",
    message: expect.stringContaining("not UTF-8"),
  });
  await run(String.raw`rmdir $'caf\351'`);
});

testWith("bwrap")("where there is no bash, sh runs the commands and carries the directory and exports", () => {
  const dir = scratch({ "sub/file": "" });
  const commands = ["cd sub; export SHADE=teal; exit 3", "echo $0 $SHADE; pwd", "sh -c 'kill -9 $$'"];
  const script = `const hawser = await (await import(${JSON.stringify(LIBRARY)})).connect({ ephemeral: true });
    const results = [];
    for (const command of ${JSON.stringify(commands)}) results.push(await hawser.exec({ command, shell: "main" }));
    await hawser.close();
    console.log(JSON.stringify(results));`;
  const withoutBash = ["--dev-bind", "/", "/", "--ro-bind", "/dev/null", realpathSync(findProgram("bash"))];
  const node = [process.execPath, "--input-type=module", "-e", script];
  expect(JSON.parse(execFileSync("bwrap", [...withoutBash, ...node], { cwd: dir }))).toMatchObject([
    { exitCode: 3, output: "" },
    { output: `sh teal\n${dir}/sub\n` },
    { signal: "SIGKILL", output: "" },
  ]);
});

test("an unused shell is lost after a day, and its name is forgotten after a month", () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const shells = new Shells(new Store(IN_MEMORY), undefined, scratch());
  const open = (name) => shells.open({ scope: "s", reader: "r" }, name, {});
  const pass = (hours) => vi.setSystemTime(Date.now() + hours * 3_600_000);
  const [busy] = ["busy", "idle", "abandoned"].map(open);
  for (let day = 0; day < 40; day++) {
    pass(23);
    expect(open("busy")).toBe(busy);
    if (day === 1) expect(() => open("idle")).toThrow("lost its directory");
  }
  expect(open("abandoned").changes).toEqual({});
});

testWith("python3")("a Python environment that one command activates, a later one can deactivate", async () => {
  const { run, output, dir } = await namedShell();
  await run("python3 -m venv --without-pip venv && . venv/bin/activate");
  expect(await output("command -v python3")).toBe(`${dir}/venv/bin/python3\n`);
  await run("deactivate");
  expect(await output("echo $PATH")).toBe(`${process.env.PATH}\n`);
});
