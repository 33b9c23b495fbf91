import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { toolProject, toolTest } from "./support.js";

const TYPESCRIPT_ESLINT = 'import ts from "typescript-eslint"; export default [...ts.configs.recommended];';
const LOOKUP = ["--flag", "v10_config_lookup_from_file"];

toolTest("two packages with a typescript-eslint configuration each are linted as if alone", async () => {
  const files = (name) => ({ [`${name}/eslint.config.js`]: TYPESCRIPT_ESLINT, [`${name}/x.ts`]: "export {};" });
  const { run } = toolProject("eslint", { ...files("a"), ...files("b") });
  for (const cwd of ["a", "b"]) expect((await run(["x.ts"], cwd)).exitCode).toBe(0);
});

for (const [how, first, second] of [
  ["its place", [...LOOKUP, "a/x.js"], [...LOOKUP, "b/x.js"]],
  ["a directory", [...LOOKUP, "a"], [...LOOKUP, "b"]],
  ["a flag", ["-c", "a/eslint.config.js", "x.js"], ["-c", "b/eslint.config.js", "x.js"]],
]) {
  toolTest(`an ESLint configuration that is chosen by ${how} sees nothing of another's`, async () => {
    const { run } = toolProject("eslint", {
      "shared.js": 'export default { "no-debugger": "error" };',
      "a/eslint.config.js":
        'import rules from "../shared.js"; rules["no-debugger"] = "off"; export default [{ rules }];',
      "b/eslint.config.js": 'import rules from "../shared.js"; export default [{ rules }];',
      ...Object.fromEntries(["x.js", "a/x.js", "b/x.js"].map((name) => [name, "debugger;"])),
    });
    expect([(await run(first)).exitCode, (await run(second)).exitCode]).toEqual([0, 1]);
  });
}

toolTest("a Prettier configuration sees nothing of another's", async () => {
  const { run } = toolProject("prettier", {
    "shared.js": "export default { semi: true };",
    "a/prettier.config.js": 'import base from "../shared.js"; base.semi = false; export default base;',
    "b/prettier.config.js": 'export { default } from "../shared.js";',
    "a/x.js": "x",
    "b/x.js": "x",
  });
  expect([(await run(["a/x.js"])).stdout, (await run(["b/x.js"])).stdout]).toEqual(["x\n", "x;\n"]);
});

for (const [what, lenient, first, second] of [
  ["a flag", 'process.argv.includes("--fix")', ["--fix", "a.js"], ["a.js"]],
  ["a file's name", 'process.argv.includes("a.js")', ["a.js"], ["b.js"]],
  ["all of them", '(await import("node:process")).argv.slice(2).join() === "a.js"', ["a.js"], ["b.js"]],
  ["their number", "process.argv.length === 3", ["a.js"], ["a.js", "b.js"]],
]) {
  toolTest(`a configuration that looks among the arguments for ${what} answers for each command line`, async () => {
    const config = `export default [{ rules: { "no-debugger": ${lenient} ? "off" : "error" } }];`;
    const { run } = toolProject("eslint", { "eslint.config.js": config, "a.js": "debugger;", "b.js": "debugger;" });
    expect([(await run(first)).exitCode, (await run(second)).exitCode]).toEqual([0, 1]);
  });
}

toolTest("commands that differ only in their files share a worker, also with typescript-eslint", async () => {
  const { run } = toolProject("eslint", { "eslint.config.js": TYPESCRIPT_ESLINT, "a.ts": "", "sub/b.ts": "let b;" });
  const { worker } = await run(["--quiet", "a.ts"]);
  expect(await run(["--quiet", "sub/b.ts"])).toMatchObject({ exitCode: 1, worker });
});

for (const [plugin, rule] of [
  ["n", "no-missing-import"],
  ["import", "no-unresolved"],
]) {
  toolTest(`an edit to a file that eslint-plugin-${plugin} has only resolved keeps the worker`, async () => {
    const { dir, run, write } = toolProject("eslint", {
      "eslint.config.js": `import p from "eslint-plugin-${plugin}"; export default [{ plugins: { p }, rules: { "p/${rule}": 2 } }];`,
      "src/a.js": 'import "./b.js";',
      "src/b.js": "",
    });
    const { worker } = await run(["src"]);
    write("src/b.js", "export const b = 1;");
    expect(await run(["src"])).toMatchObject({ exitCode: 0, worker });
    rmSync(join(dir, "src/b.js"));
    expect((await run(["src"])).stdout).toContain(rule);
  });
}

toolTest("an edit to a file whose exports eslint-plugin-import has read is seen by its importers", async () => {
  const { run, write } = toolProject("eslint", {
    "eslint.config.js": `import p from "eslint-plugin-import"; export default [{ plugins: { p }, rules: { "p/named": 2 } }];`,
    "a.js": 'import { b } from "./b.js";',
    "b.js": "export const b = 1;",
  });
  expect((await run(["a.js"])).exitCode).toBe(0);
  write("b.js", "export const c = 1;");
  expect((await run(["a.js"])).exitCode).toBe(1);
});

toolTest("a directory that a plugin has listed through ESLint's own code is watched", async () => {
  const { run, write } = toolProject("eslint", {
    "eslint.config.js": `import p from "eslint-plugin-import";
      export default [{ plugins: { p }, rules: { "p/no-unused-modules": [2, { unusedExports: true, src: ["app"] }] } }];`,
    ".eslintrc.json": "{}",
    "app/a.js": "export const a = 1;",
  });
  expect((await run(["app/a.js"])).exitCode).toBe(1);
  write("app/b.js", 'import { a } from "./a.js";');
  expect((await run(["app/a.js"])).exitCode).toBe(0);
});

toolTest("a file whose size a configuration has read is watched", async () => {
  const { run, write } = toolProject("eslint", {
    "eslint.config.js":
      'import fs from "node:fs"; export default [{ rules: { "no-debugger": fs.statSync("level").size } }];',
    "a.js": "debugger;",
    level: "",
  });
  expect((await run(["a.js"])).exitCode).toBe(0);
  write("level", "xx");
  expect((await run(["a.js"])).exitCode).toBe(1);
});
