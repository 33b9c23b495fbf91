import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, vi } from "vitest";
import { PROGRAMS } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { layOutRxjs, TSCONFIG } from "./project.js";
import { open, toolTest } from "./support.js";

// Fresh processes are the judge. Each edit is made once, in an order that the seed decides.
const seed = Number(process.env.WARM_SEED ?? 7);
vi.setConfig({ testTimeout: 600_000 });

function project(handler, typescript) {
  const dirs = { warm: scratch(), cold: scratch() };
  const both = (change) => Object.values(dirs).forEach(change);
  both((dir) => layOutRxjs(dir, typescript));
  const session = open({ handler });
  const write = (name, text) =>
    both((dir) => {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), text);
    });
  const change = (name, edit) => write(name, edit(readFileSync(join(dirs.cold, name), "utf8")));
  const remove = (name) => both((dir) => rmSync(join(dir, name)));
  const judge = open({ handler });

  async function compare(label, args, { cwd = ".", stdin } = {}) {
    const [warm, cold] = await Promise.all([
      session.run({ args, stdin, cwd: join(dirs.warm, cwd) }),
      judge.runFresh({ args, stdin, cwd: join(dirs.cold, cwd) }),
    ]);
    const seen = (result, dir) => ({ ...JSON.parse(JSON.stringify(result).replaceAll(dir, "")), files: filesOf(dir) });
    expect(seen(warm, dirs.warm), `${label}: ${args.join(" ")}`).toEqual(seen(cold, dirs.cold));
    return warm;
  }
  return { session, write, change, remove, compare };
}

function filesOf(dir) {
  return readdirSync(dir, { withFileTypes: true })
    .filter(({ name }) => name !== "node_modules")
    .map((entry) => {
      const path = join(dir, entry.name);
      return [entry.name, entry.isDirectory() ? filesOf(path) : readFileSync(path, "utf8")];
    });
}

async function inSeededOrder(steps) {
  const entries = Object.entries(steps);
  const [order] = fc.sample(fc.shuffledSubarray(entries, { minLength: entries.length }), { seed, numRuns: 1 });
  for (const [label, step] of order) await step(label);
}

toolTest("warm prettier answers as a fresh one through a run of edits", async () => {
  const { session, write, change, remove, compare } = project("prettier");
  const plugin = (word) => `export const languages = [{ name: "shout", parsers: ["shout"], extensions: [".shout"] }];
    export const parsers = { shout: { parse: (text) => ({ text }), astFormat: "shout", locStart: () => 0, locEnd: () => 0 } };
    export const printers = { shout: { print: ({ node }) => "${word}" + node.text } };`;
  const check = (label) => compare(label, ["--check", "src/internal/util"]);
  const after = (edit) => (label) => Promise.resolve(edit()).then(() => check(label));
  await check("start");
  const worker = session.processId();
  change("src/internal/util/pipe.ts", (text) => `${text}const   ugly=1`);
  expect((await check("source")).stderr).toContain("pipe.ts");
  await compare("another directory", ["-l", "util"], { cwd: "src/internal" });
  expect(session.processId()).toBe(worker);

  await inSeededOrder({
    configuration: after(() => change(".prettierrc", (text) => text.replace("140", "100"))),
    "ignore file": after(() => write(".prettierignore", "pipe.ts\nis*.ts\n")),
    editorconfig: after(() => write(".editorconfig", "[a*.ts]\nindent_style = tab\n")),
    "new file": after(() => write("src/internal/util/new.ts", "let = = 1")),
    "deleted file": after(() => remove("src/internal/util/noop.ts")),
    "two edits at once": after(() => ["a  ;\n", "a();\n"].map((text) => write("src/internal/util/not.ts", text))),
    writing: (label) => compare(label, ["--write", "-l", "lib/internal/util"]),
    colour: (label) => compare(label, ["--color", "--check", "lib/index.js"]),
    stdin: (label) => compare(label, ["--stdin-filepath", "a.ts"], { stdin: 'const  a = "b"' }),
    async "deprecated option"(label) {
      write("old/.prettierrc", '{ "jsxBracketSameLine": true }');
      write("old/a.js", "a");
      for (const _ of [1, 2]) await compare(label, ["old/a.js"]);
    },
    async "an unknown option, which is named for each file"(label) {
      write("odd/.prettierrc", '{ "semicolons": false }');
      for (const name of ["a", "b"]) write(`odd/${name}.js`, name);
      expect((await compare(label, ["odd/a.js", "odd/b.js"])).stderr.match(/semicolons/g)).toHaveLength(2);
    },
    async "a configuration with a timer"(label) {
      write("late/prettier.config.js", 'setTimeout(() => console.log("late"), 200); export default {};');
      write("late/a.js", "a");
      expect((await compare(label, ["late/a.js"])).stdout).toContain("late");
    },
    async plugin(label) {
      write("p/a.shout", "text");
      write("p/prettier.config.js", 'export default { plugins: ["./plugin.js"] };');
      for (const word of ["one", "two"]) {
        write("p/plugin.js", plugin(word));
        expect((await compare(label, ["p/a.shout"])).stdout).toBe(`${word}text`);
      }
    },
  });
});

toolTest("warm eslint answers as a fresh one through a run of edits", async () => {
  const { session, write, change, remove, compare } = project("eslint");
  const plugin = (word) => `import { readFileSync } from "node:fs";
    const banned = readFileSync(new URL("banned.txt", import.meta.url), "utf8");
    export default { rules: { ban: { create: (context) => ({
      Identifier: (node) => node.name === banned && context.report({ node, message: "${word}" }) }) } } };`;
  write("plugin.js", plugin("one"));
  write("banned.txt", "args");
  write("ignored.txt", "nothing");
  write(
    "eslint.config.js",
    `import { readFileSync } from "node:fs"; import js from "@eslint/js"; import own from "./plugin.js";
    export default [{ ignores: [readFileSync(new URL("ignored.txt", import.meta.url), "utf8")] }, js.configs.recommended,
      { plugins: { own }, rules: { "own/ban": "warn", curly: "off" } }];`,
  );
  const lint = (label, ...flags) => compare(label, [...flags, "lib/internal/util"]);
  const after = (edit) => (label) => Promise.resolve(edit()).then(() => lint(label));
  await lint("start");
  const worker = session.processId();
  change("lib/internal/util/pipe.js", (text) => `${text}\nlet unused; // eslint-disable-line\ndebugger;`);
  expect((await lint("source")).stdout).toContain("no-debugger");
  await lint("remembered");
  expect(session.processId()).toBe(worker);

  await inSeededOrder({
    configuration: after(() => change("eslint.config.js", (text) => text.replace('"off"', '"warn"'))),
    "ignore file": after(() => write("ignored.txt", "**/pipe.js")),
    plugin: after(() => write("plugin.js", plugin("two"))),
    "a plugin's data": after(() => write("banned.txt", "value")),
    "new file": after(() => write("lib/internal/util/new.js", "let = = 1")),
    "deleted file": after(() => remove("lib/internal/util/noop.js")),
    "two edits at once": after(() => ["aa;", "bb;"].map((text) => write("lib/internal/util/not.js", text))),
    "another directory": (label) => compare(label, ["util"], { cwd: "lib/internal" }),
    async "suppressed findings"(label) {
      for (const _ of [1, 2]) await lint(label, "--format", "json");
    },
    quiet: (label) => lint(label, "--quiet"),
    fixing: (label) => lint(label, "--fix", "--rule", "quotes: error"),
    "no such file": (label) => compare(label, ["absent.js"]),
    stdin: (label) => compare(label, ["--stdin"], { stdin: "debugger" }),
    async "a configuration that prints"(label) {
      write("loud.config.js", 'console.log("loading"); export default [{}];');
      for (const _ of [1, 2]) await lint(label, "-c", "loud.config.js");
    },
  });
});

toolTest("warm tsc of version 5 answers as a fresh one through a run of edits", async () => {
  const { session, write, change, remove, compare } = project("tsc", "typescript-5");
  // A corner of the project and all that it imports, to keep the fresh runs short.
  const configure = (options) => {
    const compilerOptions = { ...TSCONFIG.compilerOptions, lib: ["es2022"], skipLibCheck: true, ...options };
    write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["app", "src/internal/operators/map.ts"] }));
  };
  configure({});
  write("app/timers.d.ts", "declare function setTimeout(...args: any[]): any; declare const clearTimeout: any;");
  write("app/box.ts", "export class Box { private size = 1; }");
  write("app/globals.d.ts", "declare const LIMIT: number;");
  write("app/value.ts", "export const value = 1;");
  write(
    "app/main.ts",
    `import { Box } from "./box"; import { value } from "./value"; import { noop } from "../src/internal/util/noop";
      export const numbers: number[] = [new Box()["size"], LIMIT, value]; noop();`,
  );
  const after = (edit) => (label) => Promise.resolve(edit()).then(() => compare(label, []));
  expect(await compare("start", [])).toEqual({ exitCode: 0, stdout: "", stderr: "" });
  const worker = session.processId();

  await inSeededOrder({
    body: after(() => change("src/internal/util/identity.ts", (text) => text.replace("return x", "return y"))),
    export: after(() => change("src/internal/util/noop.ts", (text) => text.replace("noop()", "noop(a: number)"))),
    "private member": after(() => write("app/box.ts", "export class Box { private size = '1'; }")),
    global: after(() => write("app/globals.d.ts", "declare const LIMIT: string;")),
    "deleted file": after(() => remove("app/value.ts")),
    "two edits at once": after(() => ["aa;", "bb;"].map((text) => write("app/two.ts", `export {}; ${text}`))),
    configuration: after(() => configure({ noUnusedLocals: true, declaration: true })),
    async "the order of a union"(label) {
      write("app/a.ts", 'export const a = "y";');
      write("app/b.ts", 'declare const b: "x" | "y"; export const c: 1[] = [b];');
      await compare(label, []);
      await after(() => change("app/b.ts", (text) => `\n${text}`))(label);
      remove("app/b.ts");
    },
    emitting: (label) => compare(label, ["--noEmit", "false", "--rootDir", ".", "--outDir", "out", "--pretty"]),
    "bad flag": (label) => compare(label, ["--nonsense"]),
  });
  expect(session.processId()).toBe(worker);
});

toolTest("flags that a handler cannot serve run cold", async () => {
  const { session, compare } = project("tsc");
  await compare("build", ["--build", "--clean"]);
  expect(session.processId()).toBeUndefined();
});

toolTest("a tool that is linked to another version answers in that version", async () => {
  const cwd = scratch({ "node_modules/.keep": "" });
  const session = open({ handler: "tsc" });
  for (const [installed, version] of [
    ["typescript-5", /^Version 5/],
    ["typescript", /^Version 6/],
  ]) {
    rmSync(join(cwd, "node_modules/typescript"), { force: true });
    symlinkSync(join(PROGRAMS, "node_modules", installed), join(cwd, "node_modules/typescript"));
    expect((await session.run({ args: ["--version"], cwd })).stdout).toMatch(version);
  }
});
