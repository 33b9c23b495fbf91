import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import fc from "fast-check";
import { expect } from "vitest";
import { PROGRAMS } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { open, toolTest } from "./support.js";

const seed = Number(process.env.WARM_SEED ?? 7);
const EDITS = Number(process.env.WARM_EDITS ?? 120);

// A library of its own, so small that a whole check costs next to nothing.
const LIBRARY = `${["Boolean", "Function", "CallableFunction", "NewableFunction", "IArguments", "Number", "Object", "RegExp", "String"].map((name) => `interface ${name} {}`).join("\n")}
  interface Array<T> { [index: number]: T } interface ReadonlyArray<T> { readonly [index: number]: T }
  type Record<K extends string, T> = { [P in K]: T };`;
const SHAPES = `export interface A { a: 1 } export interface B { b: 1 } export interface Box<T> { item: T }
  export type Pair<T> = { left: T }; export type Either = A | B; export type Table = Record<"x" | "y" | "z", 1>;
  export declare function make(): B; export declare function wrap<T>(item: T): Box<T>;`;
const HEAD = `import { type A, type B, type Box, type Either, type Pair, type Table, make, wrap } from "./shapes";\n`;

const SOUND = [
  ...['"x"', '"y"', '"z"', '"other"', "1", "2", "make()", "wrap(make())"].map((value) => `{ const v = ${value}; }`),
  ...["A", "B", "Box<A>", "Box<B>", "Pair<A>", "Pair<B>", "A[]", "B[]", "[A]", "[B]", "Either", "Table"].map(
    (type) => `{ let v: ${type}; }`,
  ),
  "missing();",
];
const FAULTY = [
  ...['"x" | "y" | "z"', "1 | 2", "Either", "Box<A> | Box<B>", "Pair<A> | Pair<B>", "A[] | B[]", "[A] | [B]"].map(
    (type) => `{ const v: null = {} as ${type}; }`,
  ),
  "{ const v: Table = {}; }",
  "{ ({} as Either).c; }",
];

const some = (statements, length) => fc.array(fc.constantFrom(...statements), length).map((all) => all.join("\n"));
const edits = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(fc.constantFrom("a", "b", "d"), some(SOUND, { maxLength: 2 }), fc.boolean()) },
  { weight: 1, arbitrary: fc.tuple(fc.constantFrom("c", "e"), some(FAULTY, { minLength: 1, maxLength: 3 })) },
);

for (const typescript of ["typescript", "typescript-5"]) {
  toolTest(`${typescript} words an error about a union as a new program does, whatever is edited`, async () => {
    const options = { strict: true, noEmit: true, noLib: true, types: [], module: "preserve" };
    const dir = scratch({
      "tsconfig.json": JSON.stringify({ compilerOptions: options }),
      "library.d.ts": LIBRARY,
      "shapes.ts": SHAPES,
      "node_modules/.keep": "",
    });
    const installed = join(PROGRAMS, "node_modules", typescript);
    symlinkSync(installed, join(dir, "node_modules/typescript"));
    const edit = (name, body, typed = true) =>
      writeFileSync(join(dir, `${name}.ts`), `${HEAD}export function f()${typed ? ": void" : ""} {\n${body}\n}`);
    for (const name of "abd") edit(name, "");
    for (const name of "ce") edit(name, FAULTY.join("\n"));

    // Hundreds of fresh processes would take minutes, so the judge is the compiler's own API.
    const ts = createRequire(import.meta.url)(installed);
    function judge() {
      const config = ts.parseJsonConfigFileContent(JSON.parse(readFileSync(join(dir, "tsconfig.json"))), ts.sys, dir);
      const errors = ts.getPreEmitDiagnostics(ts.createProgram(config.fileNames, config.options));
      return ts.formatDiagnostics(errors, {
        getCurrentDirectory: () => dir,
        getCanonicalFileName: String,
        getNewLine: () => "\n",
      });
    }
    const session = open({ handler: "tsc" });
    const answers = new Set();
    for (const step of fc.sample(edits, { seed, numRuns: EDITS })) {
      edit(...step);
      const { stdout } = await session.run({ cwd: dir });
      expect(stdout, step.join(" ")).toBe(judge());
      answers.add(stdout);
    }
    expect(answers.size).toBeGreaterThan(20);
  });
}
