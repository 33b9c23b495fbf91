import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_WATCH, involves, mentionsIn, shellQuote } from "../../src/audit/programs.js";
import { splitCommands } from "../../src/audit/shell-words.js";

const watched = new Set(DEFAULT_WATCH);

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
  ["NODE=/bin/node; n\\ode \\\n -v", ["/bin/node", "node -v"]],
])("finds the whole words in %j", (script, expected) => {
  expect(mentionsIn(script, watched).map(({ program, args }) => [program, ...args()].join(" "))).toEqual(expected);
});

test("looks into the script of a shell, and into no other argument", () => {
  expect(involves(["/bin/bash", "-o", "pipefail", "-lc", "--", "node"], watched)).toBe(true);
  expect(involves(["grep", "-c", "node"], watched)).toBe(false);
  expect(involves(["sh", "node"], watched)).toBe(false);
});

const shellish = fc.string({ unit: fc.constantFrom(..."ab/ \n'\"\\;&|()`<>#$=2é") });

test("reads back any quoted words", () => {
  fc.assert(
    fc.property(fc.array(shellish, { minLength: 1 }), (words) => {
      expect(splitCommands(words.map(shellQuote).join(" "))).toEqual([words]);
    }),
    { seed: 1 },
  );
});

test("finds a launch whatever follows it", () => {
  fc.assert(
    fc.property(shellish, (rest) => mentionsIn(`node;${rest}`, watched)[0].program === "node"),
    { seed: 1, numRuns: 1000 },
  );
});
