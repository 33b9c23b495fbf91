import { join } from "node:path";
import { expect, test } from "vitest";
import { FifoPool } from "../../src/jobs/fifo.js";
import { parseReport } from "../../src/jobs/shell-report.js";
import { needsRestoring, shellScript } from "../../src/jobs/shell-script.js";
import { shellArgv } from "../../src/process/shell.js";
import { outcomeOf, plainBash, SCRIPTS } from "../support/bash.js";
import { scratch } from "../support/scratch.js";

const FRESH = { functions: Buffer.alloc(0), options: [], rawVariables: new Map() };

function inNamedShell(script, dir, state = FRESH) {
  const fifo = new FifoPool(join(scratch(), "it's a $fifo")).take();
  const outcome = outcomeOf(shellArgv(shellScript(script, state, fifo.path)), dir);
  return { outcome, report: parseReport(fifo.take()) };
}

test.for(SCRIPTS)("a named shell runs %j as plain bash does", (script) => {
  const dir = scratch();
  expect(inNamedShell(script, dir).outcome).toEqual(outcomeOf(plainBash(script), dir));
});

test.for([
  "true",
  "exit 3",
  "set -e; false",
  "kill -TERM $$",
  "trap 'echo bye' EXIT; exit 3",
  "trap - EXIT; exit 3",
  "trap 'exit 9' ERR; false",
  "trap 'echo bye' EXIT; trap 'echo failed' ERR; set -e; false",
  "trap 'echo failed' ERR; trap 'echo bye' EXIT; false",
  "trap 'echo step' DEBUG",
  "trap -p; exit 3",
  "trap : ERR; trap -p",
  "trap : EXIT; declare -F",
  "echo 'trap : EXIT' > lib; . ./lib; exit 3",
])("the state is reported after %j", (ending) => {
  const { report } = inNamedShell(`export SHADE=teal; greet() { :; }; shopt -s nullglob; ${ending}`, scratch());
  expect(report).toMatchObject({ functionNames: ["greet"], options: expect.arrayContaining(["nullglob"]) });
  expect(String(report.variables.get("SHADE"))).toBe("teal");
});

test("the variables that macOS keeps from its own programs are reported and restored by the shell itself", () => {
  const { report } = inNamedShell("export DYLD_LIBRARY_PATH=/lib; DYLD_UNEXPORTED=1", scratch());
  const rawVariables = new Map([...report.variables].filter((variable) => needsRestoring(...variable)));
  expect([...rawVariables.keys()]).toEqual(["DYLD_LIBRARY_PATH"]);
  expect(inNamedShell("echo $DYLD_LIBRARY_PATH", scratch(), { ...FRESH, rawVariables }).outcome.stdout).toBe("/lib\n");
});
