import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { createWarmExtension } from "../../src/warm/keeper-extension.js";
import { freshArgv } from "../../src/warm/plan.js";
import { gone, world } from "../support/hawser.js";
import { PROGRAMS } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { EVALUATOR, toolTest } from "./support.js";

const WARM = "Served by a warm worker.";
const env = {
  PATH: `${join(PROGRAMS, "node_modules/.bin")}:${process.env.PATH}`,
  npm_config_update_notifier: "false",
  npm_config_offline: "true",
};

async function project(files = {}, options = {}) {
  const place = world({ "package.json": "{}", "a.js": "a( 1 )", ...files });
  symlinkSync(join(PROGRAMS, "node_modules"), join(place.dir, "node_modules"));
  const hawser = await place.connect({ warm: ["prettier", "eslint", "tsc"], ...options });
  const exec = (command, params = {}) => hawser.exec({ command, ...params, env: { ...env, ...params.env } });
  return { ...place, hawser, exec };
}

/** Prints the pid of the process that loads it into a file, and then runs `code`. */
const configThat = (code) =>
  `import fs from "node:fs"; import cp from "node:child_process";
  fs.writeFileSync("pid", String(process.pid)); ${code}; export default {};`;

for (const command of [
  "npm run lint",
  "npx eslint . 2>&1 | tail -n 5",
  "cd src && npx eslint .",
  "eslint src/*.js > out; code=$?; cat out; exit $code",
  "sh -c 'ls src/*.js | xargs eslint'",
]) {
  toolTest(`\`${command}\` is served warm, with the result that it has cold`, async () => {
    const { exec, dir, connect } = await project({
      "package.json": '{ "scripts": { "lint": "eslint ." } }',
      "src/package.json": "{}",
      "eslint.config.mjs": 'export default [{ rules: { "no-debugger": 2 } }];',
      "src/b.js": "",
    });
    expect((await exec(command)).note).toMatch(/^eslint ran cold: no worker was ready.*The next run is warm/);
    writeFileSync(join(dir, "src/b.js"), "debugger;");
    const { exitCode, output } = await (await connect()).exec({ command, env });
    expect(output).toContain("no-debugger");
    expect(await exec(command)).toMatchObject({ exitCode, output, note: WARM });
  });
}

toolTest("a tool is served warm in a named shell, which keeps nothing of how", async () => {
  const { exec, connect } = await project();
  await exec("mkdir sub; cd sub; f() { prettier ../a.js; }; f", { shell: "s" });
  expect(await exec("f", { shell: "s" })).toMatchObject({ output: "a(1);\n", note: WARM });
  const plain = await connect();
  expect((await plain.exec({ command: "env", shell: "s" })).output).not.toMatch(/HAWSER_WARM|preload/);
});

toolTest("a tool gets the input that it reads, and leaves alone the input that it does not", async () => {
  const { exec } = await project({ "b.js": "b( 2 )" });
  await exec("prettier a.js");
  const loop = "printf 'a.js\\nb.js\\n' | while read -r name; do prettier $name; done";
  expect(await exec(loop)).toMatchObject({ output: "a(1);\nb(2);\n", note: WARM });
  const long = "yes '// line' | head -n 40000 | prettier --parser=babel | wc -l";
  expect((await exec(long)).output.trim()).toBe("40000");
  expect(await exec("prettier --parser=babel", { stdin: "c( 3 )" })).toMatchObject({ output: "c(3);\n", note: WARM });
  expect((await exec("prettier --parser=babel < b.js")).output).toBe("b(2);\n");
});

toolTest("stdout and stderr go where the command sends them, and a reader may leave early", async () => {
  const { exec, read } = await project({ "bad.js": "(", "long.js": "// line\n".repeat(40_000) });
  expect((await exec("prettier a.js bad.js > out 2> err")).exitCode).toBe(2);
  expect([read("out"), read("err")]).toEqual(["a(1);\n", expect.stringContaining("SyntaxError")]);
  expect(await exec("prettier long.js | head -n 1")).toMatchObject({ output: "// line\n", note: WARM });
});

toolTest("a cold run of a warm tool says why", async () => {
  const { exec, dir } = await project({
    "prettier.config.mjs": "export default {};",
    "tsconfig.json": '{ "include": ["a.ts"], "compilerOptions": { "lib": ["es5"], "types": [] } }',
    "a.ts": "export {};",
    "eslint.config.mjs": `import ts from "typescript-eslint";
      export default [ts.configs.base, { files: ["*.ts"], languageOptions: { parserOptions: { project: true } } }];`,
  });
  for (const _ of [1, 2]) {
    expect(await exec("eslint a.ts")).toMatchObject({
      exitCode: 0,
      note: "eslint ran cold: it lints with type information.",
    });
  }
  await exec("prettier a.js");
  writeFileSync(join(dir, "prettier.config.mjs"), 'import "./a.ts.mjs"; export default {};');
  for (const text of ["", "// edited"]) {
    writeFileSync(join(dir, "a.ts.mjs"), text);
    const { note } = await exec("prettier a.js");
    expect(note).toContain(text ? "prettier ran cold: a.ts.mjs has changed" : "prettier ran cold: no worker was ready");
  }
  for (const [command, params, why] of [
    ["tsc --build --dry", {}, "no worker serves --build"],
    ["prettier --config <(echo '{}') a.js", {}, "no worker serves /dev/fd/"],
    ["prettier a.js", { pty: true }, "it has a terminal"],
    ["node --no-warnings node_modules/.bin/prettier a.js", {}, "Node was given --no-warnings"],
    ["prettier a.js", { env: { NODE_OPTIONS: "--require=node:os" } }, "Node was given --require"],
    ["nice prettier a.js", {}, "it has other limits than the keeper"],
  ]) {
    expect(await exec(command, params), command).toMatchObject({ exitCode: 0, note: expect.stringContaining(why) });
  }
});

toolTest("a formatter's totals do not reach the next run", async () => {
  const { exec } = await project({
    "eslint.config.mjs": "export default [{}];",
    "total.cjs": "let total = 0; module.exports = (results) => `${(total += results.length)} linted`;",
  });
  for (const flag of ["-f ", "-f ", "--format=", "--format="]) {
    const note = expect.stringContaining("no worker serves --format ./total.cjs");
    expect(await exec(`eslint ${flag}./total.cjs a.js`)).toMatchObject({ output: "1 linted\n", note });
  }
});

toolTest("a tool that the setting does not name, and any other Node program, run as ever", async () => {
  const { exec } = await project({ "eslint.js": "console.log(require.main === module)" }, { warm: ["tsc"] });
  for (const [command, output] of Object.entries({ "prettier a.js": "a(1);\n", "node eslint.js": "true\n" })) {
    const result = await exec(command);
    expect([result.output, result.note]).toEqual([output, undefined]);
  }
});

toolTest("a warm tool sees the job's own NODE_OPTIONS, and nothing of the preload", async () => {
  const print = 'fs.writeFileSync("seen", JSON.stringify([process.env.NODE_OPTIONS, process.env.HAWSER_WARM]))';
  const { exec, read } = await project({ "prettier.config.mjs": configThat(print) });
  await exec("prettier a.js", { env: { NODE_OPTIONS: "--max-old-space-size=900" } });
  expect(read("seen")).toBe('["--max-old-space-size=900",null]');
});

toolTest("a job's timeout and kill end the worker that serves it", async () => {
  const { exec, hawser, read } = await project({ "prettier.config.mjs": configThat('console.log("up"); for (;;);') });
  const { jobId } = await exec("prettier a.js", { background: true, untilOutput: "up" });
  expect((await hawser.job(jobId).kill()).exitReason).toBe("manual-cancel");
  await gone(Number(read("pid")));
  expect((await exec("prettier a.js", { timeoutSec: 1 })).exitReason).toBe("timeout");
  await gone(Number(read("pid")));
});

toolTest("a tool that dies of a signal does so in the job too", async () => {
  const { exec } = await project({ "prettier.config.mjs": configThat('process.kill(process.pid, "SIGKILL")') });
  expect((await exec("prettier a.js")).signal).toBe("SIGKILL");
});

toolTest("a process that a warm tool leaves behind ends with its worker", async () => {
  const leave = 'cp.execSync("sleep 600 > /dev/null 2>&1 & echo $! > left")';
  const { exec, read } = await project({ "prettier.config.mjs": configThat(leave) });
  expect((await exec("prettier a.js")).note).toContain("starts a process");
  await gone(Number(read("left")));
});

toolTest("six tools are served at once, and the next runs cold", async () => {
  const { exec } = await project({
    "wait/prettier.config.mjs": configThat('console.log("up"); fs.readFileSync(0)'),
    "wait/a.js": "",
  });
  const start = () => exec("prettier wait/a.js", { background: true, untilOutput: "up" });
  await Promise.all(Array.from({ length: 6 }, start));
  expect(await exec("prettier a.js")).toMatchObject({
    output: "a(1);\n",
    note: "prettier ran cold: all 6 workers were busy.",
  });
});

toolTest(
  "no worker takes a tool out of a sandbox, be it Hawser's or the command's own",
  async () => {
    const { exec } = await project({ "prettier.config.mjs": configThat("") });
    const confined = await exec("bwrap --ro-bind / / --dev /dev --proc /proc prettier a.js");
    expect(confined).toMatchObject({
      output: expect.stringContaining("EROFS"),
      note: expect.stringContaining("other namespaces"),
    });
    const boxed = await project({}, { sandbox: { name: "workspace" } });
    expect((await boxed.exec("echo $HAWSER_WARM")).output).toBe("\n");
  },
  "bwrap",
);

test("a worker is retired five minutes after its last command, and a withdrawn offer gets none", async () => {
  const cwd = scratch({ "cli.mjs": EVALUATOR });
  const handler = join(cwd, "cli.mjs");
  const extension = await createWarmExtension(join(scratch(), "a state directory: with a long name".repeat(3)));
  onTestFinished(() => vi.useRealTimers() && extension.close());
  const offer = extension.offer({}, [handler]);
  async function serve() {
    const [node, ...args] = freshArgv(handler, ["console.log(`${process.pid}`)"], cwd);
    const running = promisify(execFile)(node, args, { cwd, env: offer.env });
    const pid = Number.parseInt((await running).stdout, 10);
    return pid === running.child.pid ? "cold" : pid;
  }

  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const pid = await serve();
  expect(pid).not.toBe("cold");
  for (const _ of [1, 2]) {
    vi.advanceTimersByTime(5 * 60_000 - 1);
    expect(await serve()).toBe(pid);
  }
  vi.advanceTimersByTime(5 * 60_000);
  vi.useRealTimers();
  await gone(pid);
  offer.withdraw();
  expect(await serve()).toBe("cold");
  await extension.close();
  expect(await serve()).toBe("cold");
});

test("the warm setting names the handlers that there are", async () => {
  await expect(world().connect({ warm: ["eslnt"] })).rejects.toThrow(/warm.*"eslint"/);
});
