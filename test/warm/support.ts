import { existsSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { createWarmSession } from "../../src/warm/index.js";
import { PROGRAMS } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

/** For a test of the tools in `test/programs`. One of the same name on `PATH` is another version, and will not do. */
export const toolTest = existsSync(join(PROGRAMS, "node_modules/.bin/tsc"))
  ? test
  : (name, body) => test.skip(`${name} (needs test/programs)`, body);

export function open(options) {
  const session = createWarmSession(options);
  onTestFinished(() => session.close());
  return session;
}

/** A handler that runs its first argument as the body of `main`. */
export const EVALUATOR = `
  import fs from "node:fs";
  import cp from "node:child_process";
  const AsyncFunction = (async () => {}).constructor;
  export default ([code]) => AsyncFunction("fs", "cp", code)(fs, cp);
`;

export function evaluator({ prelude = "", files = {}, ...options } = {}) {
  const dir = scratch({ "cli.mjs": `${prelude}\n${EVALUATOR}`, ...files });
  const session = open({ handler: join(dir, "cli.mjs"), ...options });
  const run = (code, command = {}) => session.run({ args: [code], cwd: dir, ...command });
  const pid = async (command = {}) => Number((await run("console.log(String(process.pid))", command)).stdout);
  return { dir, session, run, pid };
}
