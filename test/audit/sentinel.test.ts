import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.js";
import { argvs, auditOne, PATH } from "./support.js";

test("records the launch and its ancestors, and exits with 127", async () => {
  const inner = 'echo $$; node a "b c"; echo $?';
  const { attempts, steps, cwd, ok } = await auditOne(["sh", "-c", `sh -c '${inner}'; :`]);
  const [shell, code] = steps[0].stdout.trim().split("\n").map(Number);
  expect([code, ok]).toEqual([127, false]);
  expect(attempts).toHaveLength(1);
  expect(attempts[0].sentinel).toEqual({
    index: 0,
    name: "node",
    exe: expect.stringMatching(/\/bin\/node$/),
    pid: expect.any(Number),
    ppid: shell,
    cwd,
    argv: ["a", "b c"],
    ancestors: [
      { pid: shell, cmdline: `sh\0-c\0${inner}\0` },
      { pid: expect.any(Number), cmdline: expect.stringContaining("; :\0") },
    ],
  });
});

test("keeps any bytes in arguments", async () => {
  const result = await auditOne(`node '' $'a\\nb\\n' '%s\\0' '*' $'\\xff' é -n; node; :`);
  expect(argvs(result)).toEqual([["node", "", "a\nb\n", "%s\\0", "*", "\ufffd", "é", "-n"], ["node"]]);
});

test("hundreds of large launches at once give whole records", async () => {
  const result = await auditOne("big=$(printf %020000d 0); for i in $(seq 300); do node $i $big $i & done; wait");
  const expected = Array.from({ length: 300 }, (_, n) => ["node", `${n + 1}`, "0".repeat(20_000), `${n + 1}`]);
  expect(argvs(result).sort((a, b) => a[1] - b[1])).toEqual(expected);
});

function tools(files) {
  const cwd = scratch(files);
  for (const name of Object.keys(files)) chmodSync(join(cwd, name), 0o755);
  return { cwd, env: { PATH: `${cwd}/shims:${cwd}/real:${PATH}` }, watch: ["tool"], passThrough: true };
}

const TOOL = '#!/bin/sh\necho "real $1 $(cat)"; exit 3\n';

test("passes arguments, input, output and the exit code through", async () => {
  const result = await auditOne("echo in | tool 'a b'", tools({ "real/tool": TOOL }));
  expect(result.steps).toMatchObject([{ exitCode: 3, stdout: "real a b in\n" }]);
  expect(argvs(result)).toEqual([["tool", "a b"]]);
});

test("passes through a shim that searches PATH again", async () => {
  const shim = '#!/bin/sh\nexec "${PATH%%:*}/tool" "$@"\n';
  const result = await auditOne("tool x", tools({ "shims/tool": shim, "real/tool": TOOL }));
  expect(result.steps).toMatchObject([{ exitCode: 3, stdout: "real x \n" }]);
});

test("exits with 127 where there is nothing to pass through to", async () => {
  expect((await auditOne("tool", tools({}))).steps[0].exitCode).toBe(127);
});

test("can stand in for the programs that it uses itself", async () => {
  const result = await auditOne("sh -c 'echo hi | cat'", { watch: ["sh", "cat"], passThrough: true });
  expect(argvs(result).map(([name]) => name)).toEqual(["sh", "cat"]);
  expect(result.steps[0].stdout).toBe("hi\n");
});

test.each([
  ["echo junk >> $stage/ledger", "Line 2 of the ledger cannot be read"],
  ["echo 1 >> $stage/ledger", "Line 2 of the ledger cannot be read"],
  ["truncate -s 9 $stage/record-*", "Line 1 of the ledger cannot be read"],
  ["rm $stage/ledger", "The ledger cannot be read"],
  ["echo '{}' >> $stage/traces", "Line 1 of the trace cannot be read"],
])("a damaged record fails the audit: %s", async (damage, message) => {
  await expect(auditOne(`stage=\${PATH%%/bin:*}; node; ${damage}`)).rejects.toThrow(message);
});
