// Each way in which Node and Bun can start a program, held against what strace sees with no audit at all.
import { chmodSync, copyFileSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import { describe, expect } from "vitest";
import { findProgram, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { AUDIT, PATH, start } from "./support.js";

/** In each, TOOL is the watched program, by name and again by path, and WAY is an argument that tells the launches apart. */
const EVERYWHERE = {
  spawn: 'await once(cp.spawn("TOOL", ["WAY"]), "exit")',
  spawnSync: 'cp.spawnSync("TOOL", ["WAY"], { argv0: "other" })',
  exec: 'await once(cp.exec("TOOL WAY"), "exit")',
  execSync: 'cp.execSync("true && TOOL WAY | cat")',
  execFile: 'await promisify(cp.execFile)("TOOL", ["WAY"])',
  execFileSync: 'cp.execFileSync("TOOL", ["WAY"])',
  shell: 'cp.spawnSync("TOOL WAY", { shell: "bash" })',
  detached: 'await once(cp.spawn("TOOL", ["WAY"], { detached: true, stdio: "ignore" }), "exit")',
  class:
    'const child = new cp.ChildProcess(); child.spawn({ file: "TOOL", args: ["x", "WAY"], envPairs: [`PATH=${process.env.PATH}`] }); await once(child, "exit")',
  launcher: 'cp.spawnSync("timeout", ["9", "TOOL", "WAY"])',
  ownPath: 'cp.spawnSync("TOOL", ["WAY"], { env: OWN })',
  shellWithOwnPath: 'cp.execSync("TOOL WAY", { env: OWN })',
  launcherWithOwnPath: 'cp.spawnSync("env", ["A=1", "TOOL", "WAY"], { env: OWN })',
  shebang: 'cp.spawnSync(script("#!" + ("TOOL" === "tool" ? "/usr/bin/env tool" : "TOOL")), ["WAY"])',
  shebangWithOwnPath: 'cp.spawnSync(script("#!/usr/bin/env tool"), ["WAY"], { env: OWN })',
  link: 'cp.spawnSync("./alias", ["WAY"])',
  fork: 'await once(cp.fork("child.cjs", ["TOOL", "WAY"]), "exit")',
  cluster: 'cluster.setupPrimary({ exec: "child.cjs", args: ["TOOL", "WAY"] }); await once(cluster.fork(), "exit")',
  worker: 'await once(new threads.Worker("./child.cjs", { argv: ["TOOL", "WAY"] }), "exit")',
  evalWorker: `await once(new threads.Worker('require("child_process").spawnSync("TOOL", ["WAY"])', { eval: true }), "exit")`,
  itself: 'cp.spawnSync(process.execPath, ["child.cjs", "TOOL", "WAY"])',
  script: 'cp.spawnSync(script("#!/bin/sh\\nTOOL WAY; :"))',
  shellSetsPath: "cp.execSync(`PATH=${OWN.PATH}; TOOL WAY`)",
  commandSetsPath: "cp.execSync(`PATH=${OWN.PATH}:$PATH TOOL WAY`)",
  launcherSetsPath: 'cp.spawnSync("env", ["-i", `PATH=${OWN.PATH}`, "TOOL", "WAY"])',
  launchersWithOptions: 'cp.execSync("command /usr/bin/env -u CI timeout -s KILL 9 TOOL WAY", { env: OWN })',
  emptyEnvironment: 'cp.spawnSync(process.execPath, ["child.cjs", "TOOL", "WAY"], { env: OWN })',
};
const EXECVE = {
  execve: `cp.spawnSync(process.execPath, ["-e", 'process.execve(process.env.REAL, ["other", "WAY"])'])`,
  execveShell: `cp.spawnSync(process.execPath, ["-e", 'process.execve("/bin/sh", ["sh", "-c", "TOOL WAY"], process.env)'])`,
};
const runScript = (command) => `packageScript("TOOL WAY"); cp.spawnSync(process.execPath, ["${command}", "it"])`;
const NODE = {
  testRunner: `cp.spawnSync(process.execPath, ["--test", script('require("child_process").spawnSync("TOOL", ["WAY"])')])`,
  workerWithOwnOptions:
    'await once(new threads.Worker("./child.cjs", { argv: ["TOOL", "WAY"], execArgv: [] }), "exit")',
  workerWithOwnEnvironment:
    'await once(new threads.Worker("./child.cjs", { argv: ["TOOL", "WAY"], env: OWN }), "exit")',
};
const BUN = {
  bunSpawn: 'await Bun.spawn(["TOOL", "WAY"]).exited',
  bunSpawnSync: 'Bun.spawnSync({ cmd: ["TOOL", "WAY"], env: OWN })',
  bunTerminal: 'await Bun.spawn(["TOOL", "WAY"], { terminal: { data() {} } }).exited',
  bunShell: "await Bun.$`TOOL WAY`",
  bunNewShell: "await new Bun.$.Shell()`echo $(TOOL WAY)`.quiet()",
  bunShellWithOwnPath: "await Bun.$`TOOL WAY`.env(OWN)",
  webWorker: 'await once(new Worker("./child.cjs", { argv: ["TOOL", "WAY"] }), "close")',
  packageScript: runScript("run"),
  bunExec: 'cp.spawnSync(process.execPath, ["exec", "TOOL WAY"])',
  ffi: 'dlopen("libc.so.6", { system: { args: ["ptr"] } }).symbols.system(Buffer.from("TOOL WAY\\0"))',
};

/** Neither a sentinel on PATH nor a traced call is in the way of these. docs/reference/audit.md lists them. */
const NEED_MASK = [
  "script-path",
  "packageScript-path",
  "bunExec-path",
  "ffi-path",
  "shellSetsPath-name",
  "bunShellWithOwnPath-name",
  ...["emptyEnvironment", "workerWithOwnEnvironment"].flatMap((way) => [`${way}-name`, `${way}-path`]),
];

const HEADER = `import cp from "node:child_process";
import cluster from "node:cluster";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import threads from "node:worker_threads";
const { dlopen } = globalThis.Bun ? await import("bun:ffi") : {};
const OWN = { PATH: process.env.OWN_PATH };
let count = 0;
function script(text) {
  writeFileSync(\`script-\${++count}.cjs\`, \`\${text}\\n\`, { mode: 0o755 });
  return \`./script-\${count}.cjs\`;
}
const packageScript = (it) => writeFileSync("package.json", JSON.stringify({ scripts: { it } }));
`;
const CHILD = 'require("child_process").spawnSync(process.argv.at(-2), process.argv.slice(-1)); process.exit();';

describe.each([
  ["node", process.execPath, { ...EVERYWHERE, ...NODE }],
  ["node24", findProgram("node24"), { ...EVERYWHERE, ...NODE, ...EXECVE, packageScript: runScript("--run") }],
  ["bun", findProgram("bun"), { ...EVERYWHERE, ...EXECVE, ...BUN }],
])("under %s", (name, runtime, ways) => {
  testWith(
    name,
    "strace",
    "bwrap",
  )("the audit finds each launch that strace sees, once", async () => {
    const cwd = scratch({ "bin/tool": "", "child.cjs": CHILD });
    const tool = join(cwd, "bin/tool");
    copyFileSync("/bin/true", tool);
    chmodSync(tool, 0o755);
    symlinkSync(tool, join(cwd, "alias"));
    const launches = Object.entries(ways).flatMap(([way, code]) =>
      Object.entries({ name: "tool", path: tool }).map(([by, program]) => [
        `${way}-${by}`,
        `{ ${code.replaceAll("TOOL", program).replaceAll("WAY", `${way}-${by}`)} }`,
      ]),
    );
    writeFileSync(join(cwd, "app.mjs"), HEADER + launches.map(([, code]) => code).join("\n"));
    const path = [join(cwd, "bin"), PATH].join(delimiter);
    const run = (argv) => start([...argv, runtime, "app.mjs"], cwd, { PATH: path, OWN_PATH: path, REAL: tool }).ended;

    // A file for each process, so that no call is cut in two by another's.
    await run(["strace", "-ff", "--seccomp-bpf", "-z", "-s", "999", "-e", "trace=execve", "-o", "trace"]);
    const log = readdirSync(cwd)
      .filter((file) => file.startsWith("trace."))
      .map((file) => readFileSync(join(cwd, file), "utf8"));
    const seen = [...log.join("").matchAll(/execve\("(.*?)", (\[.*?\]), 0x/g)]
      .filter(([, file]) => runsTool(resolve(cwd, file), tool))
      .map(([, , argv]) => JSON.parse(argv).at(-1));
    expect(seen.sort()).toEqual(launches.map(([way]) => way).sort());

    const audited = async (...flags) => {
      const { stdout } = await run([...AUDIT, "--json", "--watch", "tool", "--pass-through", ...flags, "--"]);
      const result = JSON.parse(stdout);
      expect(result.steps).toMatchObject([{ status: "passed" }]);
      return { ...result, found: result.attempts.map(({ argv }) => argv.at(-1)).sort() };
    };
    expect((await audited("--mask")).found).toEqual(seen);
    const { found, notes } = await audited();
    expect(found).toEqual(seen.filter((way) => !NEED_MASK.includes(way)));
    expect(notes.join("\n")).toMatch(/A shell command has tool in it, but no sentinel ran \(at .*app\.mjs:\d+/);
  });
});

/** The kernel starts the program of a `#!` line within the script's own call. */
function runsTool(file, tool) {
  return (
    realpathSync(file) === tool ||
    (basename(file).startsWith("script-") && readFileSync(file, "utf8") === `#!${tool}\n`)
  );
}
