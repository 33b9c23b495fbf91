import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createWarmSession } from "../../src/warm/index.js";
import { PROGRAMS, testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

const { dependencies } = JSON.parse(readFileSync(join(PROGRAMS, "package.json"), "utf8"));

/** For a test of the tools in `test/programs`. One of the same name on `PATH` is another version, and will not do. */
export function toolTest(name, body, ...programs) {
  if (Object.keys(dependencies).every((dependency) => existsSync(join(PROGRAMS, "node_modules", dependency)))) {
    testWith(...programs)(name, body);
  } else test.skip(`${name} (needs test/programs)`, body);
}

export function open(options) {
  const session = createWarmSession(options);
  onTestFinished(() => session.close());
  return session;
}

/** A small project with all of `test/programs` installed, and a session of one of its tools. */
export function toolProject(handler, files, options = {}) {
  const dir = scratch({ "package.json": '{ "type": "module" }', ...files });
  symlinkSync(join(PROGRAMS, "node_modules"), join(dir, "node_modules"));
  const session = open({ handler, ...options });
  return {
    dir,
    session,
    write(name, text) {
      mkdirSync(dirname(join(dir, name)), { recursive: true });
      writeFileSync(join(dir, name), text);
    },
    /** Runs a command warm, and checks it against a fresh process. */
    async run(args, cwd = ".") {
      const command = { args, cwd: join(dir, cwd) };
      const warm = await session.run(command);
      expect(warm).toEqual(await session.runFresh(command));
      return { ...warm, worker: session.processId() };
    },
  };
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
