// What setup plans where the process says that it is on a Mac. Nothing that it writes is run.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { gemini } from "../../src/setup/hosts/gemini.js";
import { opencode } from "../../src/setup/hosts/opencode.js";
import { thisInstallation } from "../../src/setup/installation.js";
import { proposeSetup } from "../../src/setup/setup.js";
import { scratch } from "../support/scratch.js";

function processHas(name, value) {
  const original = Object.getOwnPropertyDescriptor(process, name);
  Object.defineProperty(process, name, { ...original, value });
  onTestFinished(() => void Object.defineProperty(process, name, original));
}

function filesWritten(host, files, env) {
  processHas("platform", "darwin");
  const home = scratch(files);
  return proposeSetup(host, { home, env }).differences.map(({ file }) => file.slice(home.length + 1));
}

test.for([
  [{ ".bashrc": "" }, ".bash_profile"],
  [{ ".profile": "" }, ".profile"],
  [{ ".profile": "", ".bash_profile": "" }, ".bash_profile"],
])("with %j, the gemini function goes in %s, which a login shell reads", ([files, profile]) => {
  const written = filesWritten(gemini, files, { SHELL: "/bin/bash" });
  expect(written.filter((file) => !file.startsWith(".gemini"))).toEqual([profile]);
});

test("opencode keeps zsh for a user of fish", () => {
  expect(filesWritten(opencode, {}, { SHELL: "/opt/homebrew/bin/fish" })).toContain(".config/opencode/hawser/zsh");
});

test("Homebrew's Node is named by the link that outlasts an upgrade", () => {
  const brew = scratch({ "Cellar/node@22/22.1.0/bin/node": "" });
  const real = join(brew, "Cellar/node@22/22.1.0/bin/node");
  processHas("execPath", real);
  expect(thisInstallation({}).node).toBe(real);
  mkdirSync(join(brew, "opt"));
  symlinkSync("../Cellar/node@22/22.1.0", join(brew, "opt/node@22"));
  expect(thisInstallation({}).node).toBe(join(brew, "opt/node@22/bin/node"));
});
