import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createWarmSession } from "../../src/warm/index.js";
import { scratch } from "../support/scratch.js";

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
