import { execFileSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/protocol/package.js";
import { gone, world } from "../support/hawser.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { EVALUATOR } from "./support.js";

test("hawser warm passes input, output and exit code through one worker that the keeper holds", async () => {
  const { cli, killKeeper } = world({ "cli.mjs": EVALUATOR });
  const args = [
    "warm",
    "./cli.mjs",
    "--",
    "console.log(`${process.pid}`); console.error(`${fs.readFileSync(0)}`); return 3",
  ];
  const first = await cli(args, { input: "one" });
  expect(first).toMatchObject({ code: 3, stderr: "one\n" });
  expect(await cli(args, { input: "two" })).toEqual({ ...first, stderr: "two\n" });
  await killKeeper();
  await gone(Number(first.stdout));
});

test("hawser warm says why a module is no handler", async () => {
  const { cli } = world({ "named.mjs": "export const main = 1" });
  expect(await cli(["warm", "named.mjs"])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("no default export"),
  });
});

test("hawser warm says where a handler's own flags go", async () => {
  expect((await world().cli(["warm", "eslint", "--fix", "src"])).stderr).toContain("come after --");
});

test("--verify gives the result where warm and cold agree, and the difference where they do not", async () => {
  const { cli } = world({ "cli.mjs": EVALUATOR });
  const code = "console.log(`${fs.readFileSync(0)} ${globalThis.n = (globalThis.n ?? 0) + 1}`)";
  const verify = () => cli(["warm", "--verify", "cli.mjs", "--", code], { input: "run" });
  expect(await verify()).toEqual({ code: 0, stdout: "run 1\n", stderr: "" });
  expect(await verify()).toMatchObject({ code: 125, stderr: expect.stringContaining("-run 1\n+run 2") });
});

testWith("bwrap")("hawser warm works in the sandbox when Hawser is installed in a directory that it replaces", () => {
  const installed = scratch();
  for (const name of ["dist", "package.json"]) cpSync(packageFile(name), join(installed, name), { recursive: true });
  symlinkSync(packageFile("node_modules"), join(installed, "node_modules"));
  const { dir, env } = world({ "cli.mjs": EVALUATOR, "box.json": '{ "sandbox": { "name": "workspace" } }' });
  const args = ["warm", "--config", "box.json", "cli.mjs", "--", "console.log('inside')"];
  const cli = join(installed, "dist/cli/hawser.cjs");
  expect(execFileSync(process.execPath, [cli, ...args], { cwd: dir, env, encoding: "utf8" })).toBe("inside\n");
});
