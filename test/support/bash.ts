import { spawnSync } from "node:child_process";
import { shellArgv } from "../../src/process/shell.js";

/** The bash that jobs run in, with nothing of Hawser's. */
export const plainBash = (script) => [shellArgv("")[0], "--norc", "-c", "--", script, "bash"];

/** All that can be seen of a run. The shell's own pid reads `PID`. */
export function outcomeOf([program, ...args], cwd, env = {}) {
  const options = {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 20_000,
    killSignal: "SIGKILL",
  };
  const { pid, status, signal, stdout, stderr } = spawnSync(program, args, options);
  const clean = (text) => text.replace(new RegExp(`\\b${pid}\\b`, "g"), "PID");
  return { status, signal, stdout: clean(stdout), stderr: clean(stderr) };
}

/** Scripts that look at their shell, or depend on how it runs them. */
export const SCRIPTS = [
  "",
  "# only a comment",
  'echo "$? $# $0 $- [$_] $LINENO ${FUNCNAME-none} ${BASH_SOURCE-none} $BASH_SUBSHELL $SHLVL ${!-none}"',
  "echo $LINENO\n\nf() {\n echo $LINENO $FUNCNAME ${#FUNCNAME[@]}\n}\nf\necho $LINENO; cd /absent",
  "echo one\necho (",
  "echo (",
  "echo one &&",
  'echo "one',
  "echo one\\",
  "cat <<END\nnever closed",
  "cat <<END\nclosed\nEND",
  "true\nabsent-program",
  "return 3",
  "exit 3",
  "(exit 3); exit",
  "true; false",
  "exec absent-program",
  "(exit 3) || exec /etc/passwd",
  "exec echo replaced",
  'set --; exec "$@"',
  "exec 3>/dev/null",
  "set -x; echo a; f() { : $(echo b); }; f",
  "set -euxo pipefail; echo a; false; echo unreached",
  "set -eo pipefail; (exit 4) | true; echo unreached",
  "set -eu; echo $NOPE; echo unreached",
  "set -eu; exit $NOPE",
  "set -eu; code=0; exit $code",
  "set -e; : ${NOPE:?is needed}",
  "set -u; echo $NOPE",
  "set -e; true",
  "set -e; false && true",
  "set -e\necho one\nif then",
  "set -o; shopt",
  "env | grep -v '^_=' | sort",
  "compgen -v | grep -v PIPESTATUS; alias; hash",
  "ls /dev/fd; true",
  "declare -F",
  "f() { :; }; declare -F; declare -f",
  "trap 'echo bye' EXIT; declare -F; type trap",
  "trap",
  "trap -p; echo $(trap -p EXIT)",
  "trap -l | head -1",
  "trap 'exit 9' ERR; trap - ERR; false; echo end",
  "trap 'echo failed $? at $LINENO: $BASH_COMMAND' ERR; false\n(exit 3)",
  "set -E; trap 'echo failed' ERR; f() { false; }; f",
  "trap 'echo failed' ERR; trap 'echo bye $?' EXIT; trap -p; set -e; false",
  "trap 'echo bye $?' EXIT; trap 'echo failed' ERR; set -e; false",
  "trap 'echo failed' err; old=$(trap -p ERR); trap - ERR; false; eval \"$old\"; false",
  "f() { trap - ERR; false; }; trap 'echo failed' ERR; f; false",
  "trap 'echo \"next: $BASH_COMMAND\"' DEBUG; echo a; trap - DEBUG; echo b",
  "trap 'echo step' DEBUG; echo a",
  "set -T; trap 'echo step' DEBUG; f() { echo a; }; f",
  "f() { trap 'echo left $FUNCNAME' RETURN; echo in; }; f; echo out; g() { :; }; g",
  "f() { trap 'echo left; trap - RETURN' RETURN; }; f; f; trap -p",
  "trap 'echo bye $? $# $FUNCNAME' EXIT; set -- a b; (trap 'echo inner' EXIT); exit 4",
  "set -e; trap 'echo bye $?' EXIT; f() { return 5; }; f",
  "trap 'exit 7' EXIT",
  "trap 'echo \"it'\\''s\" # a comment' 0; trap -p; trap -p EXIT INT; echo \"$(trap)\"",
  "trap -- 'echo a' exit INT; trap - EXIT; trap -p",
  "trap 'echo a' EXIT; trap EXIT; trap -p; trap 'echo b' EXIT INT; trap 0 2; trap -p",
  "trap '' EXIT HUP; trap -p",
  "trap 'echo a' EXIT; old=$(trap -p EXIT); trap 'echo b' EXIT; eval \"$old\"; trap -p",
  "set -x; trap 'echo bye' EXIT; trap -p; trap 'echo failed' ERR; false",
  "trap 'echo got' USR1; kill -USR1 $$; trap - USR1; trap -p; echo $_",
  "trap 'echo bye' EXIT; kill -TERM $$; echo unreached",
  "trap : ABSENT 2>/dev/null; echo $?",
  "echo 'trap -p; trap \"echo bye\" EXIT; trap -p' > lib; . ./lib",
  "echo 'trap \"exit 9\" ERR; trap - ERR' > lib; source ./lib; false; echo end",
];
