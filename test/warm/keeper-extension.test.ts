import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { plainCall } from "../../src/warm/plain-call.js";
import { gone, world } from "../support/hawser.js";
import { PROGRAMS, testWith } from "../support/programs.js";

const env = { PATH: `${join(PROGRAMS, "node_modules/.bin")}:${process.env.PATH}` };

testWith("prettier")("the warm setting serves plain calls as ordinary jobs, and says so", async () => {
  const hawser = await world({ "a.js": "a( 1 )" }).connect({ warm: ["prettier"] });
  const first = await hawser.exec({ command: "prettier 'a.js'", env });
  expect(first).toMatchObject({
    exitCode: 0,
    output: expect.stringContaining("a(1);"),
    note: expect.stringContaining("warm"),
  });
  const second = await hawser.exec({ command: "prettier --parser=babel", stdin: "b( 2 )", env });
  expect(second).toMatchObject({ pid: first.pid, output: expect.stringContaining("b(2);") });
  expect((await hawser.job(first.jobId).log()).output).toContain("a(1);");
  expect((await hawser.exec({ command: "prettier a.js | cat", env })).note).toBeUndefined();

  await hawser.exec({ command: "mkdir sub; cd sub", shell: "s", env });
  expect((await hawser.exec({ command: "prettier ../a.js", shell: "s", env })).note).toMatch(
    /^Served by a warm worker.$/,
  );
  expect((await hawser.exec({ command: "pwd", shell: "s" })).output).toContain("/sub");
});

testWith("prettier")("a warm job can time out and be killed", async () => {
  const { connect, dir } = world({ "a.js": "" });
  writeFileSync(join(dir, "prettier.config.mjs"), "for (;;);");
  const hawser = await connect({ warm: ["prettier"] });
  const late = await hawser.exec({ command: "prettier a.js", timeoutSec: 1, env });
  expect(late.exitReason).toBe("timeout");
  const { jobId, pid } = await hawser.exec({ command: "prettier a.js", background: true, env });
  expect((await hawser.job(jobId).kill()).exitReason).toBe("manual-cancel");
  await Promise.all([gone(pid), gone(late.pid)]);
});

testWith("prettier", "bwrap")("a sandboxed job is never served warm", async () => {
  const hawser = await world().connect({ warm: ["prettier"], sandbox: { name: "workspace" } });
  expect((await hawser.exec({ command: "prettier --version", env })).note ?? "").not.toContain("warm");
});

test("a plain call has literal words and nothing else", async () => {
  expect(await plainCall(` eslint --max-warnings 0 "a b" --rule='c: 2' ''\n`)).toEqual([
    "eslint",
    "--max-warnings",
    "0",
    "a b",
    "--rule=c: 2",
    "",
  ]);
  const others = [
    "tsc *.ts",
    "tsc $A",
    'tsc "$A"',
    "tsc ~",
    "A=1 tsc",
    "tsc > a",
    "tsc &",
    "tsc; ls",
    "tsc\nls",
    "tsc {a,b}",
    "tsc '",
  ];
  for (const command of others) expect(await plainCall(command), command).toBeUndefined();
});
