// Commands whose every effect must be the same with the shim and without it. Each runs in bash and in zsh, where many
// are errors, which must be the same errors. None prints what differs between any two runs, such as a pid.
import fc from "fast-check";

const lines = (text: TemplateStringsArray) =>
  text.raw[0].trim().replaceAll("$\\{", "${").replaceAll("\\`", "`").split("\n");

const WRITTEN = lines`
true
false
exit 255
exit 256
exit 125
exit 75
echo hi
printf no-newline
printf 'a\r\nb\rc\n\n\n'
printf '\0\1\177\377\376'
printf 'é漢🙂\n'
printf '\033[31mred\033[0m\033[2K\n'
printf 'sk-'
printf 'ghp_'; sleep 0.1; echo short
printf 'Password: '
echo '[REDACTED:env] is only text'
echo out; echo err >&2
echo err >&2; exit 3
exec 2>&1; echo a; echo b >&2
exec >&-; echo closed
exec 2>&-; ls /nowhere
exec 3>made; echo x >&3; cat made
exec > >(cat) 2>&1; echo through; sleep 0.1; exit 1
exec echo replaced
seq 1 1500
for i in $(seq 300); do echo out $i; echo err $i >&2; done
head -c 9000 /dev/zero | tr '\0' x
yes | head -3
yes | head -1; echo $\{PIPESTATUS[@]} $pipestatus
set -o pipefail; false | true
set -e; false; echo no
set -u; echo $unset_name
set -x; echo traced
no-such-program
./no-such-file
/tmp
touch plain; ./plain
printf 'echo no shebang' > s; chmod +x s; ./s
if then
echo "unclosed
echo )
fi
# only a comment
echo a # and a comment
echo trailing \
echo a &&
echo $0 $# "$@"
echo $-
echo $LINENO; echo $LINENO
echo $SHLVL
echo $?
echo $BASH_SUBSHELL $ZSH_SUBSHELL
shopt; set -o
setopt
alias
declare -F
trap
trap 'echo bye' EXIT; echo hi
trap 'echo caught' TERM; kill $$; echo after
trap '' HUP; kill -HUP $$; echo after
kill -TERM $$
kill -INT $$
kill -HUP $$
kill -KILL $$
kill -PIPE $$
kill -USR1 $$
kill -ALRM $$
sh -c 'kill -TERM $$' 2>/dev/null; echo $?
grep -E '^Sig(Blk|Ign)' /proc/self/status
grep -E '^(NoNewPrivs|Cap|Cpus_allowed|Groups)' /proc/self/status
ls /proc/self/fd | grep -Ex '.{1,2}'
env | sort
export -p
printenv NODE_OPTIONS NODE_PATH ODD BASH_ENV ZDOTDIR PAGER GIT_EDITOR LANG TERM COLUMNS
echo "$ODD"
exported_function
env -i env
A=1 B='x y' sh -c 'echo $A $B'
export A=1; sh -c 'echo $A'
pwd; pwd -P; echo $PWD $OLDPWD
cd /; pwd
cd /nowhere
mkdir -p a/b && cd a/b && touch c && ls -R ../..
mkdir d; ln -s d link; cd link; pwd; pwd -P
umask
touch f; mkdir d; stat -c %a f d
umask 077; touch f; stat -c %a f
ulimit -Sn; ulimit -Hn; ulimit -c; ulimit -s; ulimit -f; ulimit -u
nice
id
test -t 0; echo $?; test -t 1; echo $?; tty
test -c /dev/stdin; echo $?
echo x > /dev/tty
cat
wc -c
read line; echo "$? $line"
read a; read b; echo "$b $a"
head -c 3 >/dev/null; echo read
cat <<< 'here string'
cat <(echo one) <(echo two)
diff <(echo a) <(echo b)
echo $(echo nested $(echo deeper)) \`echo ticks\`
echo 'it'"'"'s' "a \"b\"" \$c $'tab\there' !bang
echo ~ ~root {a,b}{1..3} $((6 * 7))
echo *.none
touch a.x b.x .c.x; echo *.x
a=(1 2 3); echo $\{a[1]} $\{#a[@]}
v='a b'; for w in $v; do echo $w; done
f() { return 4; }; f
f() { local x=1; echo $1 $x; }; f arg
case abc in a*) echo yes;; esac
[[ abc =~ b ]] && echo matches
(exit 9); echo $?
(cd /; pwd); pwd
sleep 0.05 & wait $!; echo $?
(sleep 0.05; echo late) & wait
eval 'echo evaluated; exit 6'
echo 'echo sourced; return 2' > s; . ./s
bash -c 'echo inner; exit 5'
bash -c 'seq 30000' > big; wc -l < big
zsh -c 'seq 30000' | wc -l
sh -c 'bash -c "seq 30000" > big; cksum big'
echo API_TOKEN=Vt7rKq2mXw9zLb4dAb12 > kept
pgrep -f 'no such proces[s]'
pgrep -fc hawser-absent-name
timeout 0.05 sleep 5
echo b a | tr ' ' '\n' | sort | xargs -n1 echo
awk 'BEGIN { print 1 / 4; exit 2 }'
git init -q . && git status --short && git log
perl -e 'die "gone\n"'
echo ' && pwd -P >| /dev/null'
true && eval 'echo x' < /dev/null && pwd -P >| where
`;

const SCRIPTS = [
  "",
  " \n\t",
  "cat <<E\n$HOME `echo x` \\$\nE",
  "cat <<'E' > f\n$HOME 'q' \"d\"\nE\ncat f",
  "cat <<E\nnever closed",
  "echo one\nno-such-program\necho three\nfi",
  "echo crlf\r\necho more\r\n",
  "echo a\n)\n__code=$?\nexit $__code",
  'while read -r line; do\n  echo "<$line>"\ndone',
  `echo ${"x".repeat(60_000)} | wc -c`,
];

const piece = fc.constantFrom(
  ...["echo a", "printf b", "echo c >&2", "false", "true", "cat", "pwd", "cd ..", "echo $?", "seq 400", "ls", "nope"],
  ...["exit 7", "x=1", "echo $x", "echo d > f", "cat f", "set -e", "wc -l", 'echo "it\'s"'],
);
const { compound } = fc.letrec((tie) => ({
  compound: fc.oneof(
    { maxDepth: 3 },
    piece,
    fc
      .tuple(tie("compound"), fc.constantFrom("; ", " && ", " || ", "\n"), tie("compound"))
      .map((parts) => parts.join("")),
    fc
      .tuple(fc.constantFrom("( % )", "{ %; } 2>&1", "{ %; } | cat", 'echo "$( % )"', "! { %; }"), tie("compound"))
      .map(([form, inner]) => form.replace("%", () => inner)),
  ),
}));
const generated = fc.sample(
  compound.filter((text) => text.length > 20),
  { seed: 7, numRuns: 70 },
);

export const COMMANDS = [...WRITTEN, ...SCRIPTS, ...generated];
