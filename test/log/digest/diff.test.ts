import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.js";
import { digest, lines, nameOf } from "./support.js";

/** Two trees, `a` and `b`, from each file's text as a function of the version. */
function trees(files) {
  const cwd = scratch();
  for (const [version, tree] of ["a", "b"].entries()) {
    mkdirSync(join(cwd, tree));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, tree, name), text(version));
  }
  return cwd;
}

const large = (count) => (version) => lines(count, (n) => `"${nameOf(n % 10_000)}": "1.${n}.${version}",`);
const small = (version) => `const retries = ${3 + version};\n`;

test.each([
  ["git", ["diff", "--no-index", "--color", "a", "b"], 600],
  ["git", ["diff", "--no-index", "a", "b"], 12_000],
  ["diff", ["-ru", "a", "b"], 600],
])(
  "%s %j with %i lines in each large file names every file, and shows the small change",
  async (program, args, count) => {
    const files = {
      "data.json": large(count),
      "package-lock.json": large(count),
      "retry.js": small,
      "table.json": large(count),
    };
    const { output } = await digest(spawnSync(program, args, { cwd: trees(files), maxBuffer: 2 ** 26 }).stdout);
    for (const name of Object.keys(files)) expect(output).toContain(`b/${name}`);
    expect(output).toContain("-const retries = 3;\n+const retries = 4;\n");
    expect(output.length).toBeGreaterThan(15_000);
    expect(output).toMatch(/b\/package-lock.json\n\[\.\.\. lines/);
  },
);

test("a diff of more files than can be named says so", async () => {
  const cwd = trees(Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`${nameOf(n)}.js`, small])));
  const { note } = await digest(execFileSync("sh", ["-c", "diff -ru a b; true"], { cwd }), 1024);
  expect(note).toContain("There is no room to name every file");
});
