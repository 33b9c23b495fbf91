import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { toolProject, toolTest } from "./support.js";

function project(files, options = {}) {
  const compilerOptions = { strict: true, noEmit: true, lib: ["es5"], types: [], skipLibCheck: true, ...options };
  return toolProject("tsc", { "tsconfig.json": JSON.stringify({ compilerOptions, include: ["*.ts"] }), ...files });
}

toolTest("an edit within one function that changes what another returns is seen by its importers", async () => {
  const make = (body) =>
    `export function make(s?: string) { let v = s; v ??= ""; function clear(): void {${body}} return { get: () => v, clear }; }`;
  const { run, write } = project({ "a.ts": make(""), "b.ts": 'import { make } from "./a"; make().get().length;' });
  const { exitCode, worker } = await run([]);
  expect(exitCode).toBe(0);
  write("a.ts", make("v = undefined"));
  expect(await run([])).toMatchObject({ stdout: expect.stringContaining("TS2532"), worker });
});

toolTest("what one check learnt of a file's symbols does not reach the next", async () => {
  const use = 'import { A } from "./a"; new A()["x"];';
  const { run, write } = project({ "a.ts": "export class A { private x = 1 }", "b.ts": use }, { noUnusedLocals: true });
  for (const comment of ["", "", "// edited"]) {
    write("b.ts", use + comment);
    expect((await run([])).stdout).toContain("TS6133");
  }
});

toolTest("a type that depends on the order of a union's members keeps its meaning", async () => {
  const tuple = `import "./a";
    type Both<U> = (U extends unknown ? (f: () => U) => void : never) extends (f: infer I) => void ? I : never;
    type Last<U> = Both<U> extends () => infer R ? R : never;
    type Tuple<U, L = Last<U>> = [U] extends [never] ? [] : [...Tuple<Exclude<U, L>>, L];
    export const order: Tuple<"one" | "two"> = ["two", "one"];`;
  const { run, write } = project({ "a.ts": 'export const a = "two";', "b.ts": tuple });
  for (const comment of ["", "// edited"]) {
    write("b.ts", tuple + comment);
    expect((await run([])).exitCode).toBe(0);
  }
});

toolTest("a name that holds a symbol's number has the number of a fresh compiler", async () => {
  const source = "class A { #x = 1 } class B { #x = 1 } declare const key: unique symbol; interface K { [key]: 1 }";
  const uses = "export const a: A = new B(); export const k: K = {}; export const all: Record<keyof K, 1> = {};";
  const { run, write } = project({}, { target: "es2022", lib: ["es2015"] });
  for (const comment of ["", "// edited"]) {
    write("a.ts", source + uses + comment);
    expect((await run([])).exitCode).toBe(2);
  }
});

toolTest("an earlier answer is not given once an import leads elsewhere, or a file has appeared", async () => {
  const { dir, run, write } = project({
    "a.ts": 'import { v } from "./link/v"; export const n: number = v;',
    "one/v.ts": "export const v = 1;",
    "two/v.ts": 'export const v = "2";',
  });
  expect((await run([])).stdout).toContain("TS2307");
  for (const [target, exitCode] of Object.entries({ two: 2, one: 0 })) {
    rmSync(join(dir, "link"), { force: true });
    symlinkSync(target, join(dir, "link"));
    for (const _ of [1, 2]) expect((await run([])).exitCode).toBe(exitCode);
  }
  write("new.ts", "missing;");
  expect((await run([])).stdout).toContain("TS2304");
});

toolTest("a command that emits does so each time", async () => {
  const { dir, session, write } = project({ "a.ts": "export const a = 1;" }, { noEmit: false, outDir: "out" });
  for (const _ of [1, 2, 3]) {
    write("out/a.js", "spoilt");
    await session.run({ cwd: dir });
    expect(readFileSync(join(dir, "out/a.js"), "utf8")).toContain("a = 1");
  }
});
