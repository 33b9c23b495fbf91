import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { findProgram, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { AUDIT, argvs, auditOne, BUN, start } from "./support.js";

const NODE = process.execPath;

const APP = `import { execSync, spawnSync } from "node:child_process";
const node = ${JSON.stringify(NODE)};
spawnSync("node", ["noop.js", "direct"]);
spawnSync(node, ["noop.js", "absolute"]);
spawnSync("node noop.js shell; " + node + " noop.js shell-absolute", { shell: true });
spawnSync("exec node noop.js exec", { shell: true });
spawnSync("dir=" + node.slice(0, -5) + "; $dir/node noop.js variable", { shell: true });
spawnSync("./noop.js", ["shebang"]);
spawnSync("sh", ["outer.sh"]);
spawnSync("perl", ["-e", "system(shift, 'noop.js', 'perl')", node]);
spawnSync("env", ["-i", node, "noop.js", "empty-environment"]);
execSync("ls " + node + "; echo node nodemon");
`;
const LAUNCHES = "direct absolute shell shell-absolute exec variable shebang grandchild perl empty-environment";

for (const [name, runtime] of Object.entries({ bun: BUN, node: NODE })) {
  testWith(
    name,
    "bwrap",
    "strace",
    "perl",
  )(`under ${name} it finds each launch that strace sees, once`, async () => {
    const cwd = scratch({
      "app.mjs": APP,
      "noop.js": "#!/usr/bin/env node\n",
      "outer.sh": `sh -c '${NODE} noop.js grandchild; :'; :`,
    });
    chmodSync(join(cwd, "noop.js"), 0o755);

    // The judge watches the program as it runs with no audit at all.
    const strace = ["strace", "-f", "-z", "-s", "999", "-e", "trace=execve", "-o", "log"];
    await start([...strace, runtime, "app.mjs"], cwd).ended;
    const seen = [...readFileSync(join(cwd, "log"), "utf8").matchAll(/execve\("(.*?)", (\[.*?\]), 0x/g)]
      .slice(1)
      .filter(([, file]) => basename(file) === "node")
      .map(([, , argv]) => ["node", ...JSON.parse(argv).slice(1)]);
    expect(seen.map((argv) => argv.at(-1))).toEqual(LAUNCHES.split(" "));

    for (const flags of [[], ["--pass-through"]]) {
      const { stdout } = await start([...AUDIT, "--mask", "--json", ...flags, "--", runtime, "app.mjs"], cwd).ended;
      expect(argvs(JSON.parse(stdout))).toEqual(seen);
    }
  });
}

testWith("bwrap", "npm")("a masked program that is passed through finds its own files", async () => {
  const npm = findProgram("npm");
  const result = await auditOne(`${npm} --version`, { mask: true, passThrough: true });
  expect(result.steps[0].stdout).toBe(execFileSync(npm, ["--version"], { encoding: "utf8" }));
  expect(argvs(result).map(([name]) => name)).toEqual(["npm", "node"]);
});

testWith("bwrap")("a masked Node launches itself through its stand-in, as the same user", async () => {
  const source = `console.log(process.getuid(), require("child_process").spawnSync(process.execPath).status)`;
  const result = await auditOne([NODE, "-e", source.replace(/\((.*)\)$/, "([$1].join())")], { mask: true });
  expect(result.steps[0].stdout).toBe(`${process.getuid()},127\n`);
  expect(result.attempts).toMatchObject([{ sentinel: { exe: NODE, ancestors: [{}] }, trace: { cmd: [NODE] } }]);
});

testWith("bwrap")("masks the shells themselves, without counting the step's own", async () => {
  const options = { mask: true, passThrough: true, watch: ["sh", "bash", "cat"] };
  const result = await auditOne("/bin/sh -c 'echo hi | /bin/cat'", options);
  expect(result.steps).toMatchObject([{ status: "passed", stdout: "hi\n" }]);
  expect(argvs(result).map(([name]) => name)).toEqual(["sh", "cat"]);
});

testWith("bwrap")("masks a copy that is named by its path, for the audit alone", async () => {
  const cwd = scratch({ "vendor/tool": "#!/bin/sh\necho real\n" });
  chmodSync(join(cwd, "vendor/tool"), 0o755);
  const result = await auditOne("vendor/tool x", { cwd, mask: true, watch: ["vendor/tool"] });
  expect(result).toMatchObject({ masked: [join(cwd, "vendor/tool")], attempts: [{ argv: ["tool", "x"] }] });
  expect(execFileSync(join(cwd, "vendor/tool"), { encoding: "utf8" })).toBe("real\n");
});

test("where masking cannot be done it is an error", async () => {
  const cwd = scratch({ "bin/bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1", "bin/busybox": "" });
  for (const name of ["bwrap", "busybox"]) chmodSync(join(cwd, "bin", name), 0o755);
  symlinkSync("busybox", join(cwd, "bin/applet"));
  mkdirSync(join(cwd, "empty"));
  const masked = (directory, watch) => auditOne(":", { cwd, mask: true, watch, env: { PATH: join(cwd, directory) } });
  await expect(masked("empty")).rejects.toThrow("bwrap on PATH");
  await expect(masked("bin")).rejects.toMatchObject({
    code: "sandbox_unavailable",
    message: expect.stringContaining("no namespaces"),
  });
  await expect(masked("bin", ["applet"])).rejects.toThrow("which is other programs too");
});

test("without masking, the report says what could not be seen", async () => {
  const result = await auditOne(`${NODE} -v`);
  expect(result).toMatchObject({ ok: true, notes: [expect.stringContaining("Nothing was masked")] });
});
