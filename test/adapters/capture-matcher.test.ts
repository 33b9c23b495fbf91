import { execFile } from "node:child_process";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { capture, readCapture, writeCapture } from "../../src/capture/index.js";
import { packageFile } from "../../src/protocol/package.js";
import { scratch } from "../support/scratch.js";

const USERS_TEST = `
import { expect, test } from "vitest";
import { capture } from ${JSON.stringify(packageFile("dist/capture/index.js"))};
import ${JSON.stringify(packageFile("dist/adapters/vitest.js"))};
const run = await capture({ command: "echo hello $$" });
test.each(["same", "other", "absent", "newer"])("%s", (name) => expect(run).toMatchCapture("saved/" + name + ".json"));
`;
const NEWER = '{ "schemaVersion": 99 }';

/** Runs the user's tests, each against a saved capture that is as its name says. */
async function vitest(variables, ...args) {
  const cwd = scratch({ "greet.test.mjs": USERS_TEST, "node_modules/.keep": "" });
  const saved = (name) => join(cwd, `saved/${name}.json`);
  const stateDir = join(cwd, "state");
  symlinkSync(packageFile("node_modules/vitest"), join(cwd, "node_modules/vitest"));
  writeCapture(saved("same"), await capture({ command: "echo hello $$" }, { stateDir }));
  writeCapture(saved("other"), await capture({ command: "echo hallo $$" }, { stateDir }));
  writeFileSync(saved("newer"), NEWER);

  const env = { PATH: process.env.PATH, HAWSER_HOME: stateDir, NO_COLOR: "1", ...variables };
  const argv = [packageFile("node_modules/vitest/vitest.mjs"), "run", "--reporter=json", ...args];
  const report = await new Promise((resolve) =>
    execFile(process.execPath, argv, { cwd, env }, (_, out) => resolve(out)),
  );
  const failed = JSON.parse(report).testResults[0].assertionResults.filter(({ status }) => status !== "passed");
  return {
    saved,
    failures: Object.fromEntries(failed.map(({ title, failureMessages }) => [title, failureMessages[0]])),
  };
}

test("toMatchCapture saves a new capture, passes a match, and fails with the diff", async () => {
  const { saved, failures } = await vitest({});
  expect(Object.keys(failures)).toEqual(["other", "newer"]);
  expect(failures.other).toContain("- hallo <pid>\n+ hello <pid>");
  expect(readCapture(saved("absent")).transcript).toBe("hello <pid>\n");
  expect(readFileSync(saved("absent"), "utf8")).toContain('"output": [\n    "hello <pid>",\n');
  expect(readCapture(saved("other")).transcript).toBe("hallo <pid>\n");
});

test("in CI it saves nothing new", async () => {
  const { saved, failures } = await vitest({ CI: "1" });
  expect([failures.absent, existsSync(saved("absent"))]).toEqual([expect.stringContaining("does not exist"), false]);
});

test("-u updates a capture, but not one of a newer format", async () => {
  const { saved, failures } = await vitest({}, "-u");
  expect(failures).toEqual({ newer: expect.stringContaining("Upgrade Hawser") });
  expect(readCapture(saved("other")).transcript).toBe("hello <pid>\n");
  expect(readFileSync(saved("newer"), "utf8")).toBe(NEWER);
});
