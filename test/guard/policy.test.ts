import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { packageFile } from "../../src/protocol/package.js";
import { scratch } from "../support/scratch.js";
import { launchOf, runGuarded } from "./support.js";

const onMiss = { security: "allowlist", ask: "on-miss", allow: ["pwd"] };

test.each([
  [{}, "touch mark", "runs"],
  [{ ask: "on-miss" }, "touch mark", "runs"],
  [{ ask: "always" }, "pwd", "asks"],
  [onMiss, "pwd", "runs"],
  [onMiss, "touch mark", "asks"],
  [{ ...onMiss, ask: "always" }, "pwd", "asks"],
  [{ ...onMiss, ask: "off" }, "touch mark", "refuses"],
  [{ security: "allowlist" }, "pwd", "refuses"],
  [{ security: "deny", ask: "always", allow: ["pwd"] }, "pwd", "refuses"],
])("under %j, %j %s", async (policy, command, outcome) => {
  const approve = vi.fn(async () => "once");
  const result = await runGuarded(launchOf(command, scratch()), { policy, approve }).catch((error) => error);
  expect(result).toMatchObject(outcome === "refuses" ? { code: "denied" } : { status: 0 });
  expect(approve).toHaveBeenCalledTimes(outcome === "asks" ? 1 : 0);
});

test.each([
  ["nobody to ask", undefined, "there is nobody to ask"],
  ["a no", async () => "no", "approval was not given"],
  ["no answer", async () => undefined, "approval was not given"],
  ["an answer that is none of the three", async () => true, "approval was not given"],
  [
    "a failing callback",
    () => Promise.reject(new Error("window closed")),
    "asking for approval failed (window closed)",
  ],
])("with %s, nothing runs", async (_case, approve, cause) => {
  const dir = scratch();
  await expect(runGuarded(launchOf("touch mark", dir), { policy: onMiss, approve })).rejects.toThrow(
    `Denied by policy: \`touch mark\` is not in the allowlist, and ${cause}. Nothing was run.`,
  );
  expect(readdirSync(dir)).toEqual([]);
});

test("the approver sees the command, its directory, its variables and its input", async () => {
  const dir = scratch();
  const approve = vi.fn(async () => "once");
  const launch = launchOf(undefined, dir, { argv: ["echo", "it's", "a b"], explicitEnv: { MODE: "x" }, stdin: "text" });
  await runGuarded(launch, { policy: { ask: "always" }, approve });
  expect(approve).toHaveBeenCalledWith({
    command: "echo 'it'\\''s' 'a b'",
    cwd: dir,
    env: { MODE: "x" },
    stdin: "text",
    reason: "every command needs approval",
  });
});

test("once is asked again; always is remembered for that very launch alone", async () => {
  const dir = scratch();
  const approve = vi.fn(async () => "always").mockResolvedValueOnce("once");
  const guards = { policy: onMiss, approve, approved: new Set() };
  for (let round = 0; round < 4; round++) await runGuarded(launchOf("true", dir), guards);
  expect(approve).toHaveBeenCalledTimes(2);

  await runGuarded(launchOf("true again", dir), guards);
  await runGuarded(launchOf("true", scratch()), guards);
  await runGuarded(launchOf("true", dir, { explicitEnv: { MODE: "x" } }), guards);
  await runGuarded(launchOf("true", dir, { stdin: "text" }), guards);
  expect(approve).toHaveBeenCalledTimes(6);
});

test("the shell parser loads only for an allowlist", () => {
  const script = `
    const { guardLaunch } = await import(${JSON.stringify(packageFile("dist/guard/guard.js"))});
    const { instantiate } = WebAssembly;
    let loaded = false;
    WebAssembly.instantiate = (...args) => ((loaded = true), instantiate(...args));
    for (const policy of [undefined, { security: "full" }, { security: "allowlist", allow: ["pwd"] }]) {
      await guardLaunch(${JSON.stringify(launchOf("pwd", "/"))}, { policy, approved: new Set() });
      console.log(loaded);
    }`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe(
    "false\nfalse\ntrue\n",
  );
});
