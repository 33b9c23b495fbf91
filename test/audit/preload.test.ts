import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { writePreloads } from "../../src/audit/preload/write.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { argvs, auditOne, BUN } from "./support.js";

const RUNTIMES = { node: process.execPath, bun: BUN };

/** Each line launches `npm N`, where N is its own number. */
async function expectEachLineBlamed(runtime, file, header, lines) {
  const source = [header, ...lines.map((line, at) => line.replace("N", at + 2))].join("\n");
  const { attempts, steps } = await auditOne([runtime, file], { files: { [file]: source } });
  expect(steps).toMatchObject([{ status: "passed" }]);
  const blamed = attempts.map(({ argv, stack }) => [argv.join(" "), /app\.\w+:(\d+)/.exec(stack.join("\n"))?.[1]]);
  expect(blamed.sort()).toEqual(lines.map((_, at) => [`npm ${at + 2}`, `${at + 2}`]).sort());
  expect(attempts.filter(({ sentinel }) => !sentinel)).toEqual([]);
}

/** Runs a program with the preload alone. `before` runs ahead of the preload. */
function preloaded(runtime, source, { before = "", file = "traces", flags = [], watch = ["npm", "node"] } = {}) {
  const cwd = scratch({ "before.cjs": before, "app.cjs": source });
  const preloads = writePreloads(cwd, { file, watch });
  const args = [...flags, "-r", "./before.cjs", "-r", preloads[runtime === BUN ? "bun" : "node"], "app.cjs"];
  const stdout = execFileSync(runtime, args, { cwd, encoding: "utf8" });
  const written = readdirSync(cwd).find((name) => name.startsWith("traces"));
  const lines = written && readFileSync(join(cwd, written), "utf8").trim().split("\n");
  return { cwd, stdout, records: lines?.map((line) => JSON.parse(line)) };
}

describe.each(Object.keys(RUNTIMES))("under %s", (name) => {
  const runtime = RUNTIMES[name];
  const test = testWith(name);
  const NAMES = "{ spawn, spawnSync, exec, execSync, execFile, execFileSync }";
  const CALLS = [
    'spawn("npm", ["N"]);',
    'spawnSync("npm", ["N"], { argv0: "other" });',
    'exec("npm N", () => {});',
    'execSync("true; npm N || true", { stdio: "ignore" });',
    'execFile("npm", ["N"], () => {});',
    'try { execFileSync("npm", ["N"], { stdio: "ignore" }); } catch {}',
    'spawnSync("exec npm N", { shell: true });',
  ];

  test("blames the line of each call of a required child_process", () =>
    expectEachLineBlamed(runtime, "app.cjs", `const ${NAMES} = require("child_process");`, CALLS));

  test("blames the line of each call of a named import", () =>
    expectEachLineBlamed(runtime, "app.mjs", `import ${NAMES} from "node:child_process";`, CALLS));

  test("sees a launch by absolute path, also one that fails", async () => {
    const source = `const { spawnSync } = require("child_process");
      spawnSync(${JSON.stringify(process.execPath)}, ["-v"]); spawnSync("/absent/npm");`;
    const result = await auditOne([runtime, "-e", source]);
    expect(argvs(result)).toEqual([["node", "-v"], ["npm"]]);
    expect(result.attempts.map(({ trace }) => trace)).toMatchObject([
      { childPid: expect.any(Number) },
      { childPid: null, errorCode: "ENOENT" },
    ]);
  });

  test("takes the time before the call, and records after it", () => {
    const { records, stdout, cwd } = preloaded(
      runtime,
      `const child = require("child_process").spawnSync("sh", ["-c", ": npm; sleep 0.01; date +%s%3N; ls"]);
      console.log(JSON.stringify([process.pid, child.pid, String(child.stdout)]));`,
    );
    const [pid, childPid, printed] = JSON.parse(stdout);
    expect(records).toMatchObject([{ pid, ppid: process.pid, childPid, cwd }]);
    expect(records[0].ts).toBeLessThan(Number.parseInt(printed, 10));
    expect(printed).not.toContain("traces");
  });

  test("leaves no record and no file for words that only resemble a watched name", () => {
    const source = `require("child_process").spawnSync("echo nodejs-like && nodemon --help", { shell: true });`;
    expect(preloaded(runtime, source).records).toBeUndefined();
  });

  test("records a name that is quoted or not ASCII, though the program has faked its files and leaves abruptly", () => {
    const source = `const { spawnSync } = require("child_process"), fs = require("fs");
      for (const name of Object.keys(fs)) if (name.endsWith("Sync")) Reflect.set(fs, name, () => {});
      spawnSync(": n'p'm", { shell: true }); spawnSync("/absent/outil-é"); process.reallyExit(0);`;
    expect(preloaded(runtime, source, { watch: ["npm", "outil-é"] }).records).toHaveLength(2);
  });

  test("a failure to record is not the program's failure", () => {
    const source = `console.log(String(require("child_process").execSync("echo npm")), Error.stackTraceLimit);`;
    expect(preloaded(runtime, source, { file: "absent/traces" }).stdout).toMatch(/^npm\n .*10/);
  });
});

testWith("bun")("blames the line of each of Bun's own calls", () =>
  expectEachLineBlamed(BUN, "app.ts", 'import { $, spawn } from "bun";', [
    'await Bun.spawn(["npm", "N"]).exited;',
    'await spawn({ cmd: ["npm", "N"] }).exited;',
    'Bun.spawnSync(["npm", "N"], { cwd: "/" });',
    'Bun.spawnSync({ cmd: ["sh", "-c", "npm N"] });',
    "await $`npm N 2>&1`.nothrow();",
    'await Bun.$`echo | ${["npm", N]}`.nothrow();',
    "await new $.Shell().nothrow()`npm N`;",
  ]),
);

testWith("bun")("the original gets the same arguments and receiver, once, and its outcome comes back as it was", () => {
  const before = `Object.assign(globalThis, { calls: [], result: { pid: 7 }, error: Object.assign(new Error(), { code: "EACCES" }) });
    Bun.spawn = function (...args) { calls.push([this, ...args]); return result; };
    Bun.spawnSync = () => { throw error; };`;
  const source = `const sent = [{}, ["npm"], { cwd: "/x" }];
    console.log(Bun.spawn.call(...sent) === result, calls.length, calls[0].every((one, at) => one === sent[at]));
    try { Bun.spawnSync({ cmd: ["node"] }); } catch (caught) { console.log(caught === error); }`;
  const { stdout, records } = preloaded(BUN, source, { before });
  expect(stdout.replace(/\x1b\[\d+m/g, "")).toBe("true 1 true\ntrue\n");
  expect(records).toMatchObject([
    { cmd: ["npm"], cwd: "/x", childPid: 7 },
    { cmd: ["node"], childPid: null, errorCode: "EACCES" },
  ]);
});

testWith("node")("raises no deprecation in a Node that is strict about them", () => {
  const flags = ["--pending-deprecation", "--throw-deprecation"];
  const { records } = preloaded(process.execPath, 'require("child_process").execSync(": npm")', { flags });
  expect(records).toHaveLength(1);
});

testWith("bun")("Bun's shell keeps its settings and helpers", () => {
  const source = `const { $ } = Bun;
    $.cwd("/").env({ SHADE: "teal" }).nothrow();
    $\`pwd; echo $SHADE; exit 1\`.text().then((text) => console.log(text + $.escape("a b")));`;
  expect(preloaded(BUN, source).stdout).toBe('/\nteal\n"a b"\n');
});
