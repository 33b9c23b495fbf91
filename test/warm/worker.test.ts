import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.js";
import { evaluator } from "./support.js";

const ON_ONE_WORKER = [
  "console.log(process.argv.slice(1), process.cwd(), process.exitCode, process.env.LEAK); return 3",
  "process.env.LEAK = '1'; process.chdir('/'); process.exitCode = 300",
  "console.log(process.cwd(), process.exitCode, process.env.LEAK)",
  "console.log('before'); process.exit(5); console.log('after')",
  "try { process.exit(2) } catch { console.log('caught'); process.exit(9) }",
  "setInterval(() => globalThis.next?.(), 1); await fs.promises.stat('.'); process.exit()",
  "setInterval(() => globalThis.next?.(), 1).unref()",
  "globalThis.next = () => console.log('stray'); setTimeout(() => { console.log('late'); process.exitCode = 6 }, 20)",
  "fs.promises.readdir('.').then(console.log)",
  "process.on('exit', (code) => { console.log('exit', code); process.exitCode = 8 }); return 1",
  "process.once('beforeExit', () => setTimeout(() => console.log('more'), 5))",
  "process.on('uncaughtException', (error) => console.log(error.message)); setTimeout(() => { throw Error('mine') })",
  "fs.writeSync(1, 'a'); fs.writeSync(2, 'b'); cp.execSync('echo c; echo d >&2', { stdio: 'inherit' })",
  "cp.spawn('sh', ['-c', 'sleep 0.05; echo child'], { stdio: 'inherit' })",
  "process.stdout.write('é'.repeat(500_000))",
  "for await (const chunk of process.stdin) process.stdout.write(chunk)",
  "console.log((await import('node:os')).EOL)",
  "console.log(process.stdin.isTTY)",
  "console.group('a'); console.log('b'); console.groupEnd()",
  "keptStdin.pipe(process.stdout)",
  "for await (const line of (await import('node:readline')).createInterface(keptStdin)) console.log(line)",
  "console.log(fs.readFileSync(0, 'utf8'))",
  "cp.execSync('cat', { stdio: 'inherit' })",
];

test("each command gives what a fresh process gives, all on one worker", async () => {
  const { session, dir, pid } = evaluator({ prelude: "console.error('banner'); globalThis.keptStdin = process.stdin" });
  const first = await pid();
  for (const [index, code] of ON_ONE_WORKER.entries()) {
    const command = { args: [code], cwd: dir, stdin: `input ${index}` };
    const [warm, fresh] = await Promise.all([session.run(command), session.runFresh(command)]);
    expect(warm, code).toEqual(fresh);
    expect(session.processId(), code).toBe(first);
  }
});

test("has real pipes, takes large input, and streams the exact bytes", async () => {
  const { run } = evaluator();
  const stdin = Buffer.alloc(3 << 20, Buffer.from([0, 255, 254, 10, 128]));
  const chunks = [];
  await run("fs.writeFileSync('/dev/stdout', fs.readFileSync('/dev/stdin'))", {
    stdin,
    onOutput: (c) => chunks.push(c),
  });
  expect(Buffer.concat(chunks).equals(stdin)).toBe(true);
  await run("", { stdin });
  expect((await run("console.log(fs.readFileSync('/dev/stdin').length)", { stdin: "" })).stdout).toBe("0\n");
  expect((await run("for await (const _ of process.stdin) return 1")).exitCode).toBe(0);
});

test("the end of the input is seen where the pipe itself never reports it, as on macOS", async () => {
  const { run } = evaluator();
  const holdOpen = "fs.openSync('/dev/stdin', fs.constants.O_RDWR);";
  const count = "let n = 0; for await (const chunk of process.stdin) n += chunk.length; console.log(String(n))";
  for (const stdin of ["", "abc", "x".repeat(1 << 20)]) {
    expect((await run(holdOpen + count, { stdin })).stdout).toBe(`${stdin.length}\n`);
  }
});

test.each(["console.group('a'); process.exit()", "console.count()", "console.time()"])(
  "the console does not remember `%s` from the command before",
  async (code) => {
    const { session, run } = evaluator();
    await run(code);
    expect(await run(code)).toEqual(await session.runFresh({ args: [code] }));
  },
);

test("nothing after process.exit changes a file", async () => {
  const { run, dir } = evaluator();
  await run("try { process.exit() } finally { fs.writeFileSync('after', '') }");
  expect(existsSync(join(dir, "after"))).toBe(false);
});

test.each([
  "cp.spawn('sh', ['-c', 'sleep 0.1; echo stray'], { stdio: 'inherit' }).unref()",
  "cp.execSync('(sleep 0.1; echo stray) &', { stdio: 'inherit' })",
  "(await import('node:timers/promises')).setTimeout(100).then(() => console.log('stray')); process.exit()",
])("what `%s` leaves behind never reaches the next command", async (code) => {
  const { run } = evaluator();
  expect((await run(code)).exitCode).toBe(0);
  expect(await run("setTimeout(() => console.log('own'), 300)")).toEqual({ exitCode: 0, stdout: "own\n", stderr: "" });
});

test.each([
  ["an ES module", "import v from './v.mjs'", "v.mjs", (n) => `export default ${n}`],
  ["a CommonJS module", "import v from './middle.cjs'", "v.cjs", (n) => `module.exports = ${n}`],
  [
    "a file read while loading",
    "const v = Number(fs.readFileSync(new URL('v.txt', import.meta.url)))",
    "v.txt",
    String,
  ],
])("sees each edit to %s, however soon it comes", async (_, load, name, source) => {
  const files = { "middle.cjs": "module.exports = require('./v.cjs')" };
  const { run, dir } = evaluator({ prelude: `${load}; globalThis.v = v;`, files });
  for (const value of [1, 2, 3]) {
    writeFileSync(join(dir, name), source(value));
    expect((await run("return v")).exitCode).toBe(value);
  }
});

test("sees a package that is installed, or linked to another version", async () => {
  const prelude = "globalThis.load = () => import('dep').then((dep) => dep.default, () => 9)";
  const files = Object.fromEntries(
    [1, 2].flatMap((n) => [
      [`store/${n}/package.json`, "{}"],
      [`store/${n}/index.js`, `module.exports = ${n}`],
    ]),
  );
  const { run, dir } = evaluator({ prelude, files });
  expect((await run("return load()")).exitCode).toBe(9);
  mkdirSync(join(dir, "node_modules"));
  for (const version of [1, 2]) {
    rmSync(join(dir, "node_modules/dep"), { force: true });
    symlinkSync(`../store/${version}`, join(dir, "node_modules/dep"));
    expect((await run("return load()")).exitCode).toBe(version);
  }
});

test("a handler that notes its directory as it loads is loaded again for another", async () => {
  const { run } = evaluator({ prelude: "globalThis.root = process.cwd()" });
  for (const cwd of [scratch(), scratch()]) expect((await run("console.log(root)", { cwd })).stdout).toBe(`${cwd}\n`);
});
