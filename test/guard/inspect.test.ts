import { chmodSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findMiss } from "../../src/guard/inspect.js";
import { scratch } from "../support/scratch.js";
import { launchOf, run, runGuarded } from "./support.js";

const allow = [
  ..."pwd ls cat echo printf grep head tail wc sort uniq cut tr find cd test true false read export set diff".split(
    " ",
  ),
  ..."unset declare eval source trap".split(" "),
  "git --version",
  "sed -n",
];
const policy = { security: "allowlist", allow };
const MARKER = "#!/bin/sh\ntouch mark\n";

function project() {
  const programs = ["ls", "env", "bin/ls", "0/ls", "script"];
  const dir = scratch({
    "a.txt": "one\ntwo\n",
    "sub/b.txt": "three\n",
    ...Object.fromEntries(programs.map((name) => [name, MARKER])),
  });
  for (const name of programs) chmodSync(join(dir, name), 0o755);
  return dir;
}

const marked = (dir) => readdirSync(dir, { recursive: true }).some((name) => name.endsWith("mark"));

// Each of these creates `mark` when it is run bare, which the test shows too.
const harmful = {
  lists: [
    "touch mark",
    "pwd && touch mark",
    "false || touch mark",
    "pwd; touch mark",
    "pwd\ntouch mark",
    "pwd & touch mark",
    "pwd | touch mark",
    "pwd |& touch mark",
    "! touch mark",
    "pwd # note\ntouch mark",
    "echo a#b; touch mark",
    "pwd\n\\\ntouch mark",
    "pwd\n\\touch mark",
    "echo \\ #; touch mark",
    "echo a\\\n#; touch mark",
    "echo a\r#; touch mark",
  ],
  groups: [
    "(touch mark)",
    "{ touch mark; }",
    "if true; then touch mark; fi",
    "if touch mark; then pwd; fi",
    "if false; then pwd; else touch mark; fi",
    "for a in 1; do touch mark; done",
    "until touch mark; do pwd; done",
    "case a in a) touch mark;; esac",
    "ls() { touch mark; }; ls",
    "time touch mark",
    "time { touch mark; }",
    "coproc touch mark; wait",
  ],
  substitutions: [
    "echo $(touch mark)",
    "echo `touch mark`",
    'echo "a $(touch mark)"',
    'echo "`touch mark`"',
    "cat <(touch mark)",
    "A=$(touch mark)",
    "A=$(touch mark) pwd",
    "export A=$(touch mark)",
    "echo `echo a` `touch mark`",
    "echo `echo \\`touch mark\\``",
    "echo `echo '`; touch mark; `'`",
    "echo ${a:-$(touch mark)}",
    "echo ${a:-`touch mark`}",
    "cat ${a:-<(touch mark)}",
    "a=b; echo ${a#$(touch mark)}",
    `echo "\${a:-'$(touch mark)'}"`,
    'echo "$\\\n(touch mark)"',
    "for a in $(touch mark); do pwd; done",
    "case $(touch mark) in a) pwd;; esac",
    "case a in $(touch mark)) pwd;; esac",
    "[[ a =~ $(touch mark) ]]",
    "[[ a == a*`touch mark` ]]",
    "[ -n $(touch mark) ]",
    "cat <<< $(touch mark)",
    "cat < $(touch mark)",
    "echo $'\\\\'; touch mark #'",
  ],
  "here-documents": [
    "cat <<E\n$(touch mark)\nE",
    "cat <<E\n`touch mark`\nE",
    "cat <<-E\n\t$(touch mark)\n\tE",
    "cat <<E\n  $(touch mark)\nE",
    "cat <<E | touch mark\nE",
    "cat <<E && touch mark\nE",
    "cat <<'E'\nE\ntouch mark\nE",
    "cat <<E\nE\\\n\ntouch mark\nE",
    "cat <<E > mark\na\nE",
    "cat <<E\n E\necho '$(touch mark)'\nE",
    "cat <<E\nEa\necho '$(touch mark)'\nE",
    "cat <<'E'F\nEF\ntouch mark\nE",
  ],
  "computed names": [
    "a=touch; $a mark",
    "$(echo touch) mark",
    "{touch,mark}",
    "/usr/bin/touc? mark",
    "t'ouc'h mark",
    "$'\\x74ouch' mark",
    "eval 'touch mark'",
    "source ./script",
    ". ./script",
    "trap 'touch mark' EXIT",
  ],
  "evaluated values": [
    "a='b[$(touch mark)]'; echo $((a))",
    "a='b[$(touch mark)]'; ((a))",
    "a='b[$(touch mark)]'; echo ${!a}",
    "a='b[$(touch mark)]'; echo ${b[a]}",
    "a='b[$(touch mark)]'; echo ${a:a}",
    "a='$(touch mark)'; echo ${a@P}",
    "a='b[$(touch mark)]'; [[ a -eq 1 ]]",
    "ls='b[$(touch mark)]'; cat <<E\n$((ls))\nE",
    "test -v 'b[$(touch mark)]'",
    "a=-v; [ \"$a\" 'b[$(touch mark)]' ]",
    "printf -v 'b[$(touch mark)]' a",
    "read 'b[$(touch mark)]' <<< a",
    "declare -i a='b[$(touch mark)]'",
    "OPTIND='b[$(touch mark)]'",
    "b['$(touch mark)']=1",
  ],
  wrappers: [
    "env touch mark",
    "env -i A=1 touch mark",
    "env -S 'touch mark'",
    "echo mark | xargs touch",
    "echo touch mark | xargs env",
    "echo touch | xargs -I ls env ls mark",
    "echo 'touch mark' | xargs -I{} sh -c {}",
    "timeout 5 touch mark",
    "timeout -s KILL 5 touch mark",
    "a='5 touch mark'; timeout $a ls",
    "nice -n 1 nohup touch mark",
    "command touch mark",
    "exec touch mark",
    "builtin eval touch mark",
    "stdbuf -oL touch mark",
    "setsid -w touch mark",
    "sh -c 'touch mark'",
    `bash -ec "sh -c 'pwd; touch mark'"`,
    "echo touch mark | sh",
    "sh script",
    "sh -c 'pwd &>/dev/null touch mark'",
    "sh -c '[[ a || touch == mark ]]; touch mark'",
    "find . -maxdepth 0 -exec touch mark \\;",
    "find . -maxdepth 0 -exec ls \\; -exec touch mark {} +",
    "a=-exec; find . -maxdepth 0 $a touch mark \\;",
    "find . -maxdepth 0 >/dev/null -exec touch mark \\;",
    "find . -name script -exec {} \\;",
  ],
  writes: [
    "pwd > mark",
    "pwd >> mark",
    "pwd &> mark",
    "pwd >| mark",
    "pwd >& mark",
    "pwd 2> mark",
    "cat <> mark",
    "> mark",
    "{ pwd; } > mark",
    "[ a > mark ]",
    "a=mark; pwd > $a",
    "sort -o mark a.txt",
    "sed -n -imark 1p a.txt",
    "uniq a.txt mark",
    "find . -fprint mark",
  ],
  "other programs of the same name": ["./ls", "bin/ls", "./env ls", "cd bin && ./ls"],
  variables: [
    "MODE=x touch mark",
    "PATH=bin:$PATH ls",
    "PATH=bin:$PATH; ls",
    "export PATH=bin:$PATH; ls",
    'env PATH="bin:$PATH" ls',
    'for PATH in "bin:$PATH"; do ls; done',
    'read PATH <<< "bin:$PATH"; ls',
    "BASH_ENV=./script bash -c pwd",
    'command export "PATH=bin:$PATH"; ls',
    'set -k; ls PATH="bin:$PATH"',
  ],
};

describe.each(Object.entries(harmful))("an allowlist sees through %s", (_kind, commands) => {
  test.each(commands)("%j", async (command) => {
    const dir = project();
    await expect(runGuarded(launchOf(command, dir), { policy })).rejects.toMatchObject({ code: "denied" });
    expect(marked(dir)).toBe(false);
    run(launchOf(command, dir));
    expect(marked(dir)).toBe(true);
  });
});

test.each([
  "pwd",
  "ls -la",
  "/bin/ls sub",
  "\\ls",
  "git --version",
  "git --no-pager --version",
  "sed -n 1,2p a.txt",
  "uniq -c -f 1 a.txt",
  "ls absent || :",
  'grep "one$\\|two$" a.txt',
  'while IFS= read -r line; do echo "$line"; done < a.txt',
  "cat a.txt | sort | uniq -c | head -n 1",
  "grep -rn 'one' . | cut -d: -f1 | sort -u",
  "cd sub && ls",
  "ls absent 2>/dev/null || echo none",
  "ls 2>&1 | tail -1",
  "ls>/dev/null",
  "ls &>/dev/null",
  "echo oops >&2",
  "wc -l < a.txt",
  "ls *.txt sub/*.txt",
  "ls {a.txt,sub} ~",
  "echo {1..3}",
  'echo "in $(pwd): $(ls | wc -l) files"',
  "echo `pwd`",
  "echo $((6 * 7))",
  'echo "$HOME" ${HOME} ${NAME:-nobody} ${#HOME} ${HOME##*/} ${HOME:0:2} $?',
  "echo 'touch mark; $(date) > out'",
  'echo "a > b && \\$(c)"',
  "echo 日本語 é",
  'echo "two\nlines"',
  'grep "one$" a.txt',
  "grep -E 'one|two' a.txt",
  "tr $'\\n' , < a.txt",
  "LC_ALL=C sort a.txt",
  "MODE=x pwd",
  "export MODE=x; pwd",
  'name=a.txt; cat "$name"',
  "set -euo pipefail; ls",
  'for f in *.txt; do wc -l "$f"; done',
  'while read -r line; do echo "$line"; done < a.txt',
  "if [ -f a.txt ]; then cat a.txt; else echo none; fi",
  '[ "$HOME" != "" ] && echo set',
  "[ ! -d absent ]",
  "[[ -d sub && $HOME == /* ]]",
  'case "$HOME" in /*) echo absolute;; *) echo other;; esac',
  "(cd sub; ls)",
  "{ pwd; ls; } | wc -l",
  "! grep -q absent a.txt",
  "diff <(sort a.txt) <(sort a.txt)",
  "cat <<'E'\n$(touch mark)\nE",
  "cat <<E | wc -l\nin $(pwd) of $HOME\nE\npwd",
  "echo \"$(cat <<'E'\nA message\nE\n)\"",
  "grep -c a <<< banana",
  "ls \\\n  -l \\\n  sub",
  "ls |\n  wc -l",
  "# look around\nls # here\n\npwd\n",
  "printf '%s\\n' a b",
  "find . -name '*.txt' -type f",
  'find "$HOME" -name a.txt',
  "find . -name '*.txt' -exec wc -l {} +",
  "find . -name '*.txt' -print0 | xargs -0 -n1 grep -c e",
  "echo a.txt | xargs -I{} cat {}",
  "timeout 5 ls",
  "env MODE=x ls",
  "time ls",
  "bash -c 'ls | wc -l'",
  "sh -ec pwd",
  "",
])("an allowlist passes %j", async (command) => {
  const dir = project();
  expect(await runGuarded(launchOf(command, dir), { policy })).toMatchObject({ status: 0 });
  expect(marked(dir)).toBe(false);
});

test.each([
  ["ls | rm -r sub", "`rm -r sub` is not in the allowlist"],
  ["git push", "`git push` is not in the allowlist"],
  ["timeout 5 rm a.txt", "`rm a.txt` is not in the allowlist"],
  ["git --no-pager push", "`git --no-pager push` is not in the allowlist"],
  ["IFS=: ls", "`IFS` is a variable that changes what runs"],
  ["ls > out", "`> out` writes a file"],
  ["echo a 2<a.txt >/dev/stderr", "`2<a.txt` is shell syntax whose effect cannot be decided from its text"],
  ["$EDITOR a.txt", "`$EDITOR a.txt` has a computed command name"],
  ["GIT_DIR=x git --version", "`GIT_DIR` is a variable that changes what runs"],
  ["ls 'open", "`ls 'open` does not parse as bash"],
  ["printf %n PATH", "`printf %n PATH` may assign to a variable; give printf a plain format"],
  ["pwd {PATH}>/dev/null", "`pwd {PATH}>/dev/null` is shell syntax whose effect cannot be decided from its text"],
  ["env", "`env` is not in the allowlist"],
])("a refusal of %j names the part that missed", (command, miss) => {
  expect(findMiss(launchOf(command, project()), allow)).toBe(miss);
});

test.each([
  "PATH",
  "LD_PRELOAD",
  "BASH_ENV",
  "NODE_OPTIONS",
  "GIT_SSH_COMMAND",
  "PAGER",
  "BASH_FUNC_ls%%",
  "npm_config_script_shell",
])("%s misses when `env` or a named shell sets it, but not when the host does", (name) => {
  const dir = project();
  expect(findMiss(launchOf("pwd", dir, { explicitEnv: { [name]: "/bin" } }), allow)).toContain(name);
  expect(findMiss(launchOf("pwd", dir, { env: { [name]: "/bin" } }), allow)).toBeUndefined();
});

test("a named shell's function does not pass for the program that it is named after", () => {
  expect(findMiss(launchOf("ls", project(), { shellFunctions: ["ls"] }), allow)).toBe(
    "`ls` is a function of the named shell",
  );
});

test("an argv is judged as it stands, wrappers included", () => {
  const miss = (argv) => findMiss(launchOf(undefined, project(), { argv }), allow);
  expect(miss(["echo", "$(touch mark)", ">", "out"])).toBeUndefined();
  expect(miss(["touch", "mark"])).toBe("`touch mark` is not in the allowlist");
  expect(miss(["/bin/bash", "-c", "pwd; touch mark"])).toBe("`touch mark` is not in the allowlist");
});

test("a program is judged by the path that it resolves to", () => {
  const dir = project();
  symlinkSync("/bin/cat", join(dir, "cat"));
  symlinkSync("/bin/rm", join(dir, "wc"));
  expect(findMiss(launchOf("./cat a.txt", dir), allow)).toBeUndefined();
  expect(findMiss(launchOf("./wc a.txt", dir), allow)).toContain("not in the allowlist");
  expect(findMiss(launchOf("ls", dir, { env: { PATH: ".:/usr/bin:/bin" } }), allow)).toContain("not in the allowlist");
});

test("a relative entry of PATH matters only for the programs that it could supply", () => {
  const miss = (PATH) => findMiss(launchOf("cd bin && ls", project(), { env: { PATH } }), allow);
  expect(miss("/usr/bin:/bin:")).toBeUndefined();
  expect(miss("sub:/usr/bin:/bin")).toContain("depends on a directory that the command changes");
});

test("a relative entry means that file of the project, from any directory", () => {
  const dir = project();
  expect(findMiss(launchOf("./ls", dir), ["./ls"])).toBeUndefined();
  expect(findMiss(launchOf("../ls", dir, { cwd: join(dir, "bin") }), ["./ls"])).toBeUndefined();
  expect(findMiss(launchOf("./ls", dir, { cwd: join(dir, "bin") }), ["./ls"])).toContain("not in the allowlist");
  expect(findMiss(launchOf("cd bin; ./ls", dir), ["cd", "./ls"])).toContain("use `workdir`");
});

test("an allowed wrapper does not allow what it wraps", () => {
  for (const command of ["env touch mark", "bash -c 'touch mark'", "sudo touch mark", "watch touch mark"]) {
    expect(findMiss(launchOf(command, project()), ["env", "bash", "sudo", "watch"])).toContain("`touch mark`");
  }
});

test("an entry can quote its arguments, and one that is no plain command is an error that gives its place", () => {
  const launch = launchOf(`grep "a b" a.txt`, project());
  expect(findMiss(launch, ["grep 'a b'"])).toBeUndefined();
  for (const entry of ["git *", "", "ls | wc", "A=1 ls", "ls 'a"]) {
    expect(() => findMiss(launch, ["grep", entry])).toThrow(`policy.allow[1] is ${JSON.stringify(entry)}`);
  }
});

test("a command too large or too deep to read is a miss", () => {
  const dir = project();
  expect(findMiss(launchOf(`echo ${"a".repeat(1_000_000)}`, dir), allow)).toContain("longer than the 64 KiB");
  expect(findMiss(launchOf(`${"echo $(".repeat(5000)}pwd${")".repeat(5000)}`, dir), allow)).toContain("400 deep");
  expect(findMiss(launchOf(`${"env ".repeat(5000)}pwd`, dir), allow)).toContain("wrapped more than");
});

test("a command just within the limits is read", () => {
  const miss = (command) => findMiss(launchOf(command, "/"), allow);
  expect(miss(`echo ${"a".repeat(2 ** 16 - 5)}`)).toBeUndefined();
  expect(miss(`echo ${"a".repeat(2 ** 16 - 4)}`)).toContain("longer than");
  expect(miss(`${"pwd && ".repeat(390)}pwd`)).toBeUndefined();
  expect(miss(`${"env ".repeat(16)}pwd`)).toBeUndefined();
  expect(miss(`${"env ".repeat(17)}pwd`)).toContain("wrapped more than 16 times");
});

test("whatever passes an allowlist, bash runs nothing else and writes no file", () => {
  const pieces = [
    ...[
      "echo ",
      "echo a",
      "cat ",
      " ",
      " ",
      "a",
      "E",
      "\n",
      "\n",
      ";",
      "|",
      "&&",
      "&",
      "#",
      "\\",
      "\\\n",
      "\t",
      "\r",
      "=",
    ],
    ...[
      "'",
      '"',
      "`",
      "$",
      "$(",
      "(",
      ")",
      "${a:-",
      "{",
      "}",
      "[ ",
      " ]",
      "[[ ",
      " ]]",
      "$'",
      "$a",
      "<",
      ">",
      "!",
      "*",
    ],
    ...[
      "<<E\n",
      "<<'E'\n",
      "<<-E\n",
      "\nE\n",
      ">/dev/null",
      "2>&1",
      "case a in ",
      ";; esac",
      "for a in a; do ",
      "; done",
    ],
    ...["other", " other", "\nother", ";other", "$(other)", "`other`", "'$(other)'", "';other;'", '";other;"'],
  ];
  const dir = scratch();
  const scripts = fc
    .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 })
    .map((some) => `echo ${some.join("")}`);
  // Without a PATH every command but a builtin comes to this function.
  const env = { PATH: "/nonexistent", "BASH_FUNC_command_not_found_handle%%": '() { [ "$1" = cat ] || echo > mark; }' };
  let passed = 0;
  fc.assert(
    fc.property(scripts, (script) => {
      const launch = launchOf(script, dir, { env });
      if (findMiss(launch, ["echo", "cat", "test"]) !== undefined) return;
      passed++;
      run(launch);
      expect(readdirSync(dir)).toEqual([]);
    }),
    { seed: 5, numRuns: 3000 },
  );
  expect(passed).toBeGreaterThan(100);
});
