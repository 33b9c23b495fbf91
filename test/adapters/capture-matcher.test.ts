import { execFile } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageFile } from "../../src/protocol/package.js";
import { scratch } from "../support/scratch.js";

const USERS_TEST = `
import { expect, test } from "vitest";
import { capture } from ${JSON.stringify(packageFile("dist/capture/index.js"))};
import ${JSON.stringify(packageFile("dist/adapters/vitest.js"))};
test("greets", async () => expect(await capture({ command: "echo $WORD $$" })).toMatchCapture("captures/greeting.json"));
`;

test("toMatchCapture saves, matches, fails with the diff, and updates with -u; in CI it saves nothing new", async () => {
  const cwd = scratch({ "greet.test.mjs": USERS_TEST, "node_modules/.keep": "" });
  symlinkSync(packageFile("node_modules/vitest"), join(cwd, "node_modules/vitest"));
  const vitest = (variables, ...args) =>
    new Promise((resolve) => {
      const env = { PATH: process.env.PATH, HAWSER_HOME: join(cwd, "state"), NO_COLOR: "1", ...variables };
      execFile(
        process.execPath,
        [packageFile("node_modules/vitest/vitest.mjs"), "run", ...args],
        { cwd, env },
        (error, stdout, stderr) => resolve({ passed: !error, output: stdout + stderr }),
      );
    });

  expect(await vitest({ WORD: "hello", CI: "1" })).toMatchObject({
    passed: false,
    output: expect.stringContaining("does not exist"),
  });
  expect(existsSync(join(cwd, "captures"))).toBe(false);
  expect(await vitest({ WORD: "hello" })).toMatchObject({ passed: true });
  expect(await vitest({ WORD: "hallo" })).toMatchObject({
    passed: false,
    output: expect.stringContaining("- hello <pid>\n+ hallo <pid>"),
  });
  expect(await vitest({ WORD: "hallo" }, "-u")).toMatchObject({ passed: true });
  expect(await vitest({ WORD: "hallo", CI: "1" })).toMatchObject({ passed: true });
});
