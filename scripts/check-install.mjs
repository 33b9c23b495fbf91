// Installs Hawser in each way that the docs offer, outside the checkout and with no compiler, and runs the main job.
// Usage: node scripts/check-install.mjs [NODE_MAJOR…]. It installs from the committed HEAD and needs the npm registry.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const MAX_INSTALLED_MB = 55;

const checkout = resolve(import.meta.dirname, "..");
const work = mkdtempSync(join(tmpdir(), "hawser-install-"));
const environment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
);
Object.assign(environment, { HAWSER_HOME: join(work, "state"), CC: "false", CXX: "false" });

const MAIN_JOB = `
import assert from "node:assert/strict";
import { connect, type JobResult } from "hawser";
import { audit } from "hawser/audit";
import { capture, compare } from "hawser/capture";
import { createWarmSession } from "hawser/warm";

const hawser = await connect();
const result: JobResult = await hawser.exec({ command: "echo hi; exit 3" });
assert.deepEqual([result.output, result.exitCode], ["hi\\n", 3]);
const job = hawser.job((await hawser.exec({ command: "read -p '> ' it; echo $((it * 7)); read", pty: true })).jobId);
assert.match((await job.submit({ data: "6" })).output ?? "", /42/);
assert.ok((await job.screen({ image: true })).image);
assert.equal((await job.kill()).exitReason, "manual-cancel");
await hawser.close();

const guarded = await connect({ policy: { security: "allowlist", allow: ["pwd"] } });
await assert.rejects(guarded.exec({ command: "pwd && touch mark" }), { code: "denied" });
await guarded.close();

const scenario = { argv: ["echo", "hi"] };
assert.equal((await compare(await capture(scenario), await capture(scenario))).verdict, "unchanged");
assert.equal((await audit({ watch: ["curl"], steps: [{ name: "fetch", command: "curl --version" }] })).ok, false);
assert.equal(typeof createWarmSession, "function");
`;

function withNode(node) {
  return { ...environment, PATH: `${dirname(node)}:${environment.PATH}` };
}

function run(program, args, cwd, node = process.execPath) {
  const env = withNode(node);
  return execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
}

function project(name) {
  const dir = join(work, name);
  mkdirSync(dir);
  writeFileSync(join(dir, "package.json"), JSON.stringify({ private: true, type: "module" }));
  return dir;
}

async function callOverMcp(bin, node, call) {
  const client = new Client({ name: "check", version: "1" });
  await client.connect(new StdioClientTransport({ command: bin, args: ["mcp"], cwd: work, env: withNode(node) }));
  return client.callTool(call).finally(() => client.close());
}

async function checkCli(bin, node) {
  try {
    assert.equal(run(bin, ["exec", "echo hi"], work, node), "hi\n");
    assert.equal(
      JSON.parse(run(bin, ["keeper", "status", "--json"], work, node)).backend,
      process.platform === "linux" ? "linux" : "portable",
    );
    const answer = await callOverMcp(bin, node, { name: "exec", arguments: { command: "echo hi" } });
    assert.equal(answer._meta["hawser/result"].output, "hi\n");
  } finally {
    run(bin, ["keeper", "stop", "--force"], work, node);
  }
}

/** Compiles the main job against the installed types, and runs it on each host. */
async function checkLibrary(dir, nodes) {
  writeFileSync(join(dir, "main.ts"), MAIN_JOB);
  const types = ["--types", "node", "--typeRoots", join(checkout, "node_modules/@types")];
  run(join(checkout, "node_modules/.bin/tsc"), ["main.ts", "--strict", "--module", "nodenext", ...types], dir);
  const bun = join(checkout, "test/programs/node_modules/.bin/bun");
  for (const [host, node] of [...nodes.map((it) => [it, it]), ...(existsSync(bun) ? [[bun, process.execPath]] : [])]) {
    try {
      run(host, ["main.js"], dir, node);
    } finally {
      await checkCli(join(dir, "node_modules/.bin/hawser"), node);
    }
    console.log(`  runs on ${host === bun ? "Bun " : "Node "}${run(host, ["--version"], dir).trim()}`);
  }
}

function installNode(major) {
  const dir = project(`node-${major}`);
  const name = `node-${process.platform}-${process.arch}`;
  run("npm", ["install", `${name}@${major}`], dir);
  return join(dir, "node_modules", name, "bin/node");
}

try {
  const nodes = [process.execPath, ...process.argv.slice(2).map(installNode)];
  const [{ filename }] = JSON.parse(run("npm", ["pack", "--json", "--pack-destination", work], checkout));
  for (const [name, source] of Object.entries({ packed: join(work, filename), git: `git+file://${checkout}` })) {
    const dependent = project(name);
    run("npm", ["install", source], dependent);
    const megabytes = Number.parseInt(run("du", ["-sk", "node_modules"], dependent), 10) * 0.001024;
    console.log(`${name}, as a dependency: ${megabytes.toFixed(1)} MB on disk`);
    assert.ok(megabytes <= MAX_INSTALLED_MB, `The install is over ${MAX_INSTALLED_MB} MB.`);
    await checkLibrary(dependent, nodes);

    const prefix = join(work, `${name}-global`);
    run("npm", ["install", "--global", "--prefix", prefix, source], work);
    for (const node of nodes) await checkCli(join(prefix, "bin/hawser"), node);
    console.log(`${name}, globally: the CLI runs`);
  }
} finally {
  rmSync(work, { recursive: true, force: true });
}
