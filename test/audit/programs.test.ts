import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_WATCH, mentionsIn, mentionsOf } from "../../src/audit/programs.js";
import { splitCommands } from "../../src/audit/shell-words.js";
import { shellQuote } from "../../src/protocol/quote.js";

const watched = new Set(DEFAULT_WATCH);
const involves = (cmd, names) => mentionsOf(cmd, names).length > 0;

test.each([
  ["echo nodejs-like && nodemon --help", []],
  ["ls node_modules/.bin node.js my-npm # node", []],
  ["echo a > node", []],
  ["node -v; npm -v", ["node -v", "npm -v"]],
  ["cd x&&/usr/bin/node a 2>&1 >log b|cat", ["/usr/bin/node a b"]],
  ['"/opt/my tools/node" "a b"', ["/opt/my tools/node a b"]],
  ['echo "is $(./node -v)" `yarn`', ["./node -v", "yarn"]],
  ["sh -c 'exec /bin/node'", ["/bin/node"]],
  ["sh -c 'npx tool'", ["npx tool"]],
  ["cp a\u00a0/b x\f./c; node", ["node"]],
  ['cat <<< "$(/bin/node -v)" x > "`npm root`"', ["/bin/node -v", "npm root"]],
  ["$'/bin/node' $'it\\'s'; $\"npm\" x", ["/bin/node it's", "npm x"]],
  ['${NODE:-/bin/node} a; "${NPM-npm}" b', ["/bin/node a", "npm b"]],
  ["echo $(pwd)#a; /bin/node", ["/bin/node"]],
  ["NODE=/bin/node; n\\ode \\\n -v", ["/bin/node", "node -v"]],
])("finds the whole words in %j", (script, expected) => {
  expect(mentionsIn(script, watched).map(({ program, args }) => [program, ...args()].join(" "))).toEqual(expected);
});

test("looks into the script of a shell, and into no other argument", () => {
  expect(involves(["/bin/bash", "-o", "pipefail", "-lc", "--", "node"], watched)).toBe(true);
  expect(involves(["bash", "-c", "-eo", "pipefail", "+x", "node"], watched)).toBe(true);
  expect(involves(["bash", "build.sh", "-c", "node"], watched)).toBe(false);
  expect(involves(["grep", "-c", "node"], watched)).toBe(false);
  expect(involves(["sh", "node"], watched)).toBe(false);
});

test.each(["$(", "`$(", "<<a\n", "'\"", "a=\\ "])("a script of 20,000 times %j is read", (piece) => {
  expect(involves(["sh", "-c", `node; ${piece.repeat(20_000)}`], watched)).toBe(true);
});

/** Raise it to fuzz at length. */
const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 500) };
const SYNTAX = [..."ab/. \t\n\r\f\u00a0\u2028'\"\\;&|()`<>#$=2é{}", "${a:-", "$(", "<<", "node"];
const shellish = fc.string({ unit: fc.constantFrom(...SYNTAX), maxLength: 40, size: "max" });

test("reads back any quoted words", () => {
  fc.assert(
    fc.property(fc.array(shellish, { minLength: 1 }), (words) => {
      expect(splitCommands(words.map(shellQuote).join(" "))).toEqual([words]);
    }),
    RUNS,
  );
});

test("finds a launch whatever follows it", () => {
  fc.assert(
    fc.property(shellish, (rest) => mentionsIn(`node;${rest}`, watched)[0].program === "node"),
    RUNS,
  );
});

const SPELLINGS = ["/bin/node", "'/bin/node'", '/bin/"no"de', "/bin/n\\ode", "$'/bin/node'", "${N:-/bin/node}"];
const CONTEXTS = [
  (inner, word) => `echo ${shellQuote(word)}; ${inner}`,
  (inner, word) => `${inner}\necho ${shellQuote(word)}`,
  (inner, word) => `# ${word.replaceAll("\n", "")}\n${inner}`,
  (inner, word) => `cat <<'END'\n${word}\nEND\n${inner}`,
  (inner) => `if true; then ${inner}\nfi`,
  (inner) => `case a in a) ${inner}\n;; esac`,
  (inner) => `{ ${inner}\n} 2>&1 | cat`,
  (inner) => `x=$( ${inner}\n)`,
  (inner) => `echo "is $( ${inner}\n)"`,
  (inner) => `cat <<< "$( ${inner}\n)"`,
  (inner) => `cat <( ${inner}\n)`,
  (inner) => `bash -c ${shellQuote(inner)}`,
];

test("finds a launch by path however it is spelled and nested", () => {
  const layers = fc.array(fc.tuple(fc.constantFrom(...CONTEXTS), shellish), { maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom(...SPELLINGS), layers, (program, around) => {
      const script = around.reduce((inner, [context, word]) => context(inner, word), `${program} -v`);
      expect(
        mentionsIn(script, watched).map((mention) => mention.program),
        script,
      ).toContain("/bin/node");
    }),
    RUNS,
  );
});
