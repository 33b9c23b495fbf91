import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { locate } from "../../src/client/locate.js";
import { readSettings } from "../../src/settings/read-settings.js";
import { world } from "../support/hawser.js";
import { scratch } from "../support/scratch.js";

const read = (saved, given) => readSettings(scratch({ "config.json": JSON.stringify(saved) }), undefined, given);

test.each([
  [{ allow: ["ls"] }, "allowlist"],
  [{ allow: [] }, "allowlist"],
  [{ ask: "on-miss" }, "allowlist"],
  [{ allow: ["ls"], ask: "on-miss" }, "allowlist"],
  [{ allow: ["ls"], security: "full" }, "full"],
  [{ allow: ["ls"], security: "deny" }, "deny"],
  [{ ask: "off" }, undefined],
])("the policy %j has the security %s, in the file and in code", (policy, security) => {
  expect([read({ policy }).policy.security, read({}, { policy }).policy.security]).toEqual([security, security]);
});

test("a file with comments and only an allow list guards a real job", async () => {
  const { cli, env } = world({
    "config.json": `{
      "policy": { "allow": ["echo"] }, /* no more */
      "hideEnv": [
        // the deploy target
        "TARGET",
      ],
      "redact": { "values": [
        // the door
        "open sesame"
      ] }
    }`,
  });
  const exec = (command) => cli(["exec", "--config", "config.json", command], { env: { ...env, TARGET: "prod" } });
  expect((await exec('echo "open sesame <$TARGET>"')).stdout).toBe("[REDACTED:value] <>\n");
  expect(await exec("date")).toMatchObject({ code: 125, stderr: expect.stringContaining("not in the allowlist") });
});

test("settings in code drop no guard of the file's that they do not name", () => {
  const saved = {
    policy: { allow: ["ls"] },
    hideEnv: ["A"],
    redact: { values: ["one"], patterns: ["p"] },
    sandbox: { name: "workspace" },
  };
  const given = { policy: { ask: "always" }, hideEnv: ["B"], redact: { values: ["two"] }, sandbox: undefined };
  expect(read(saved, given)).toMatchObject({
    policy: { security: "allowlist", allow: ["ls"], ask: "always" },
    hideEnv: ["A", "B"],
    redact: { values: ["one", "two"], patterns: ["p"] },
    sandbox: { name: "workspace" },
  });
  expect(read(saved, { policy: { security: undefined }, redact: true })).toMatchObject(saved);
  const off = { policy: { security: "full" }, redact: false };
  expect(read(saved, off)).toMatchObject(off);
});

test.each([
  ...["$TOKEN", "A,B", "A B", "TOKEN ", "TOKEN=x", "^AWS_", "AWS_.*", ".*_KEY", "AWS_?", "{A,B}_KEY", "A\u200b"].map(
    (name) => [{ hideEnv: [name] }, "hideEnv[0]: must be one variable's name"],
  ),
  [{ redact: { values: ["$API_TOKEN"] } }, "redact.values[0]: variables are not expanded"],
  [{ redact: { values: [`\${env:token}`] } }, "redact.values[0]: variables are not expanded"],
  [{ redact: { patterns: ["/acme_\\w+/gi"] } }, "without the slashes"],
  [{ redact: { patterns: ["\bacme"] } }, "For a word boundary, write \\\\b"],
  [{ redact: { patterns: ["acme\n"] } }, "has a line break"],
])("%j could never match, and is refused", (settings, message) => {
  expect(() => read(settings)).toThrow(message);
});

test("entries that only resemble a slip are taken", () => {
  const settings = {
    hideEnv: ["AWS_*", "spring.*", "npm_config_//host/:_authToken"],
    redact: { values: ["$ecret123", "$2b$10$abc"], patterns: ["/srv/keys/", "[/]home/\\w+/"] },
  };
  expect(read(settings)).toEqual(settings);
});

test("space around a secret value is not part of it", () => {
  expect(read({ redact: { values: [" open sesame\n"] } }).redact.values).toEqual(["open sesame"]);
});

test.each(["config.jsonc", "config.yaml"])("%s in the state directory is not silently ignored", (name) => {
  const stateDir = scratch({ [name]: "{}" });
  expect(() => readSettings(stateDir)).toThrow(`The settings belong in ${stateDir}/config.json`);
  expect(readSettings(stateDir, join(stateDir, name))).toEqual({});
});

test("an empty path for the settings file is refused", () => {
  expect(() => locate({ config: "" })).toThrow("The path of the settings file is empty.");
});

test("a ~ that no shell has expanded still leads to the user's settings", () => {
  expect(locate({ stateDir: "~/state", config: "~/policy.json" })).toMatchObject({
    stateDir: join(homedir(), "state"),
    settingsFile: join(homedir(), "policy.json"),
  });
});
