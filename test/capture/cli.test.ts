import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, world } from "../support/hawser.js";
import { scratch } from "../support/scratch.js";

test("compare exits with 0, 1 and 2, and report writes both formats", async () => {
  const { cli, read } = world({ "cut.yaml": "command: echo one\nlimits: { outputBytes: 2 }" });
  expect(await cli(["capture", "-o", "a.json", "--", "echo", "one"])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Saved a.json: exit code 0/),
  });
  await cli(["capture", "-o", "b.json", "--", "echo", "--help"]);
  await cli(["capture", "cut.yaml", "-o", "c.json"]);
  const results = await Promise.all(
    ["a.json", "b.json", "c.json"].map((other) => cli(["compare", "a.json", other, "--json"])),
  );
  expect(results.map(({ code, stdout }) => [code, JSON.parse(stdout).verdict])).toEqual([
    [0, "unchanged"],
    [1, "changed"],
    [2, "unknown"],
  ]);

  await Promise.all([cli(["report", "a.json", "b.json", "-o", "r.html"]), cli(["report", "a.json", "-o", "r.cast"])]);
  expect(read("r.html")).toContain("<title>changed: echo one</title>");
  expect(read("r.cast")).toContain('"o","one\\r\\n"]');
});

test("capture says that files were not watched, and --watch, --presets and --baseline work without a scenario", async () => {
  const { cli, read } = world({ "out/kept": "" });
  const record = (name, text, ...flags) =>
    cli(["capture", "-o", name, ...flags, "--", "sh", "-c", `echo ${text} > out/$$`]);
  expect((await record("a.json", "1ms")).stderr).toContain("files: not watched");
  await record("base.yaml", "2ms", "--watch", "out", "--baseline");
  await record("run.json", "3ms", "--watch", "out");
  expect(read("base.yaml")).toContain("path: out/<pid>");
  expect(await cli(["compare", "base.yaml", "run.json"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("[durations]"),
  });
  expect(await cli(["compare", "base.yaml", "run.json", "--presets", "durations"])).toMatchObject({ code: 0 });
});

test("Ctrl-C saves the partial capture, and leaves nothing behind", async () => {
  const { dir, env, read } = world({
    "s.yaml": "fixture: sample\ninheritEnv: [MARK]\ncommand: echo seen; touch $MARK; sleep 20",
    "sample/file": "",
  });
  const [MARK, TMPDIR] = [join(dir, "mark"), scratch()];
  const child = spawn(process.execPath, [CLI, "capture", "s.yaml", "-o", "a.json"], {
    cwd: dir,
    env: { ...env, MARK, TMPDIR },
  });
  await expect.poll(() => existsSync(MARK)).toBe(true);
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  expect(JSON.parse(read("a.json"))).toMatchObject({
    failure: { code: "cancelled" },
    partialObservation: { transcript: { status: "available", value: "seen\n" } },
    cleanup: { processTree: { status: "cleaned" } },
  });
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test.each([
  ["s.yaml", "is also an input"],
  [".", "it is a directory"],
])("saving to %s is refused before anything runs", async (output, message) => {
  const { cli, dir } = world({ "s.yaml": "command: touch mark" });
  expect(await cli(["capture", "s.yaml", "-o", output])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining(message),
  });
  expect(readdirSync(dir)).toEqual(["s.yaml"]);
});
