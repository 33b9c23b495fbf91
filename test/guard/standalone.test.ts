import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { audit } from "../../src/audit/index.js";
import { capture } from "../../src/capture/index.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { evaluator } from "../warm/support.js";

const stateWith = (settings) => scratch({ "config.json": JSON.stringify(settings) });
const allowing = (...allow) => stateWith({ policy: { security: "allowlist", allow } });
const stepsOf = (...commands) => commands.map((command, at) => ({ name: `step-${at}`, command }));
const sandbox = { name: "workspace" };

describe("an audit", () => {
  test("runs no step if the policy refuses one", async () => {
    const cwd = scratch();
    const refused = audit({ steps: stepsOf("touch mark", ["ls"]), cwd, stateDir: allowing("touch") });
    await expect(refused).rejects.toMatchObject({ code: "denied", message: expect.stringContaining("`ls`") });
    expect(existsSync(join(cwd, "mark"))).toBe(false);
  });

  test("does not ask a Bun that the policy refuses for its version", async () => {
    const cwd = scratch({ bun: '#!/bin/sh\ntouch "$0.ran"\n' });
    chmodSync(join(cwd, "bun"), 0o755);
    expect((await audit({ steps: stepsOf("echo ./bun"), cwd, stateDir: allowing("echo") })).ok).toBe(true);
    expect(existsSync(join(cwd, "bun.ran"))).toBe(false);
  });

  testWith("bwrap")("is confined by the sandbox, and still sees launches with their stacks", async () => {
    const outside = join(scratch(), "mark");
    const cwd = scratch({ "app.cjs": `require("child_process").execSync("touch ${outside}; git status; :");` });
    const options = { watch: ["git"], cwd, stateDir: stateWith({ sandbox }) };
    const { attempts } = await audit({ ...options, steps: stepsOf([process.execPath, "app.cjs"]) });
    expect(attempts).toMatchObject([{ argv: ["git", "status"], sentinel: { name: "git" } }]);
    expect(attempts[0].stack.join()).toContain("app.cjs:1");
    expect(existsSync(outside)).toBe(false);
    const masked = audit({ ...options, steps: stepsOf(":"), mask: true });
    await expect(masked).rejects.toMatchObject({ code: "sandbox_unavailable" });
  });
});

describe("a warm session", () => {
  test("starts no worker for a command that the policy refuses", async () => {
    const { session, run } = evaluator({ stateDir: allowing("ls") });
    await expect(run("")).rejects.toMatchObject({ code: "denied" });
    await expect(session.runFresh()).rejects.toMatchObject({ code: "denied" });
    expect(session.processId()).toBeUndefined();
  });

  test("keeps its worker for commands that the policy allows", async () => {
    const { session, pid } = evaluator({ stateDir: allowing(process.execPath) });
    expect([await pid(), await pid()]).toEqual([session.processId(), session.processId()]);
  });

  test("keeps hidden variables from a worker and a fresh process, unless the command passes them", async () => {
    vi.stubEnv("PRIVATE_SHADE", "teal");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { session } = evaluator({ stateDir: stateWith({ hideEnv: ["PRIVATE_*"] }) });
    const args = ["console.log(process.env.PRIVATE_SHADE + ' ' + process.env.PRIVATE_GIVEN)"];
    for (const method of ["run", "runFresh"]) {
      expect((await session[method]({ args, env: { PRIVATE_GIVEN: "yes" } })).stdout).toBe("undefined yes\n");
    }
  });

  testWith("bwrap")("runs cold within a sandbox", async () => {
    const outside = join(scratch(), "mark");
    const handler = join(scratch({ "cli.mjs": "export default ([code]) => eval(code);" }), "cli.mjs");
    const writable = [join(handler, "..")];
    const { session } = evaluator({ handler, stateDir: stateWith({ sandbox: { ...sandbox, writable } }) });
    const result = await session.run({ args: [`import("node:fs").then((fs) => fs.writeFileSync("${outside}", ""))`] });
    expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(outside) });
    expect([existsSync(outside), session.processId()]).toEqual([false, undefined]);
  });
});

testWith("bwrap")("a sandboxed capture with its own state directory cannot see the usual one", async () => {
  const root = scratch({ "usual/config.json": "{}" });
  vi.stubEnv("HAWSER_HOME", join(root, "usual"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const scenario = { command: "ls usual; echo end", workdir: root };
  expect((await capture(scenario, { root, sandbox, stateDir: scratch() })).transcript).toBe("end\n");
});
