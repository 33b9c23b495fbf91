import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { audit } from "../../src/audit/index.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { auditOne } from "./support.js";

const sandbox = { name: "workspace" };

test("hideEnv keeps variables from the steps, from the settings file and as an option, which adds to it", async () => {
  vi.stubEnv("PRIVATE_NOTE", "note");
  vi.stubEnv("OTHER_NOTE", "other");
  onTestFinished(() => void vi.unstubAllEnvs());
  const files = { "config.json": '{ "hideEnv": ["PRIVATE_*"] }' };
  const printed = async (options) => (await auditOne("echo $PRIVATE_NOTE,$OTHER_NOTE", options)).steps[0].stdout;
  expect(await printed({ files })).toBe(",other\n");
  expect(await printed({ files, hideEnv: ["OTHER_NOTE"] })).toBe(",\n");
});

test("a hidden variable's secret is still redacted", async () => {
  vi.stubEnv("DEMO_TOKEN", "fake-7c1e90-0b2d");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { steps } = await auditOne("cat saved", { files: { saved: "fake-7c1e90-0b2d" }, hideEnv: ["DEMO_TOKEN"] });
  expect(steps[0].stdout).toBe("[REDACTED:env]");
});

test("a policy can be given as an option, with someone to ask", async () => {
  const policy = { security: "allowlist", ask: "on-miss", allow: [] };
  await expect(auditOne("ls", { policy })).rejects.toMatchObject({ code: "denied" });
  const approve = vi.fn(async () => "always");
  const options = { policy, approve, cwd: scratch() };
  expect([(await auditOne("ls", options)).ok, (await auditOne("ls", options)).ok]).toEqual([true, true]);
  expect(approve.mock.calls).toMatchObject([[{ command: "ls", cwd: options.cwd }]]);
});

test("cancelling while approval is awaited starts nothing", async () => {
  const [abort, cwd] = [new AbortController(), scratch()];
  const approve = () => new Promise(() => abort.abort());
  const audited = auditOne("touch mark", { cwd, policy: { ask: "always" }, approve, signal: abort.signal });
  await expect(audited).rejects.toMatchObject({ code: "cancelled" });
  expect(existsSync(join(cwd, "mark"))).toBe(false);
});

test("a host's own sandbox, which could hide the sentinels, is refused", async () => {
  const own = { name: "own", prepare: (request) => request };
  await expect(auditOne("node", { sandbox: own })).rejects.toMatchObject({ code: "invalid_settings" });
});

testWith("bwrap")("sandboxed steps whose processes have the same pids keep their own stacks", async () => {
  const launch = `require("child_process").spawnSync("git status; :", { shell: true });`;
  const cwd = scratch({
    "server.cjs": `console.log("up"); require("fs").readFileSync("ask"); ${launch} require("fs").writeFileSync("answer", "");`,
    "client.cjs": `${launch} require("fs").writeFileSync("ask", ""); require("fs").readFileSync("answer");`,
  });
  const steps = [
    { name: "prepare", command: "mkfifo ask answer" },
    { name: "serve", command: [process.execPath, "server.cjs"], background: true, untilOutput: "up" },
    { name: "use", command: [process.execPath, "client.cjs"] },
  ];
  const { attempts } = await audit({ steps, watch: ["git"], sandbox, cwd, stateDir: scratch() });
  expect(attempts.map(({ step, stack }) => [step, /\w+\.cjs/.exec(stack.join())?.[0]])).toEqual([
    ["use", "client.cjs"],
    ["use", "server.cjs"],
  ]);
});

test("waiting for a port that the sandbox would hide is refused at once", async () => {
  const steps = [{ name: "serve", command: ":", background: true, untilPort: 3000 }];
  await expect(auditOne(":", { steps, sandbox })).rejects.toThrow("Set sandbox.network");
});
