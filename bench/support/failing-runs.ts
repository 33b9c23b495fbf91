import { join } from "node:path";

/** A real tool on a generated project with a planted fault, and what a reader needs to learn from its output. */
export interface FailingRun {
  name: string;
  files: Record<string, string>;
  command: string;
  facts: string[];
}

const programs = join(import.meta.dirname, "../../test/programs/node_modules/.bin");
const MODULES = "account basket catalog coupon delivery export gateway history invoice ledger mailer order".split(" ");
const CASES = ["loads", "saves", "merges", "sorts", "filters", "renders", "parses", "counts"].flatMap((verb) =>
  ["empty", "single", "nested", "large", "unicode", "sorted", "frozen"].map((input) => `${verb}_${input}`),
);

/** A file for each module, with a line for each case. One module has `fault` in its middle, at line 30. */
function project(file: (module: string) => string, first: string, line: (name: string) => string, fault: string) {
  const textOf = (module: string): string =>
    [first, ...CASES.map(line).toSpliced(CASES.length / 2, 0, module === "export" ? fault : ""), ""].join("\n");
  return Object.fromEntries(MODULES.map((module) => [file(module), textOf(module)]));
}

export const FAILING_RUNS: FailingRun[] = [
  {
    name: "gcc",
    files: project(
      (module) => `${module}.c`,
      "struct card { int month; };",
      (name) => `int ${name}(int a, unsigned b) { return a < b; }`,
      "int charge(struct card *c) { return c->expiry; }",
    ),
    command: "LC_ALL=C gcc -Wextra -fsyntax-only *.c",
    facts: ["export.c:30", "no member named 'expiry'"],
  },
  {
    name: "tsc",
    files: project(
      (module) => `${module}.ts`,
      "export {};",
      (name) => `function ${name}(input) {}`,
      'const total: number = "12";',
    ),
    command: `${programs}/tsc --strict --noEmit *.ts`,
    facts: ["TS7006", "export.ts(30", "Type 'string' is not assignable to type 'number'"],
  },
  {
    name: "ESLint",
    files: project(
      (module) => `${module}.js`,
      "",
      (name) => `var ${name};`,
      "subtotl();",
    ),
    command: `${programs}/eslint --no-config-lookup --rule 'no-unused-vars: 1' --rule 'no-undef: 2' .`,
    facts: ["export.js", "'subtotl' is not defined", "1 error"],
  },
  {
    name: "node --test",
    files: project(
      (module) => `${module}.test.cjs`,
      'const { test } = require("node:test"), assert = require("node:assert");',
      (name) => `test("${name}", () => {});`,
      'test("writes a header", () => assert.strictEqual("id;name", "id,name"));',
    ),
    command: "node --test --test-reporter=tap",
    facts: ["writes a header", "id;name", "id,name", "export.test.cjs:30", "fail 1"],
  },
  {
    name: "unittest",
    files: project(
      (module) => `test_${module}.py`,
      "class Test(__import__('unittest').TestCase):",
      (name) => `    def test_${name}(self): pass`,
      "    def test_rounding(self): self.assertEqual(round(2.5), 3)",
    ),
    command: "python3 -m unittest -v",
    facts: ["test_rounding", "2 != 3", 'test_export.py", line 30', "failures=1"],
  },
  {
    name: "a server",
    files: {
      "server.mjs": `import { createServer } from "node:http";
const owner = (id) => (id === "310" ? undefined : { name: "a" }).name;
const server = createServer(({ url }, response) => {
  try { owner(url.slice(7)); } catch (error) { console.log(error); response.statusCode = 500; }
  console.log(new Date().toISOString(), "GET", url, response.statusCode);
  response.end();
}).listen(0, "127.0.0.1", async () => {
  for (let id = 0; id < 800; id++) await fetch(\`http://127.0.0.1:\${server.address().port}/items/\${id}\`);
  process.exit();
});`,
    },
    command: "node server.mjs > log; cat log",
    facts: ["reading 'name'", "server.mjs:2", "/items/310 500"],
  },
];
