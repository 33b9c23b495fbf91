// The compiler's own command line runs, and makes a new program and checker from the files each time. Only the
// compiler's code stays loaded. An earlier answer is given again if the disk still answers all that led to it alike.

import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { compileFunction } from "node:vm";
import { dependOn } from "../worker/dependencies.js";
import { beforeCalls } from "../worker/intercept.js";
import { retireWorker } from "../worker/reuse.js";
import { DiskLog, loggedFs } from "./disk-log.js";
import { ROOT } from "./package-root.js";

interface Compiler {
  sys: { getCurrentDirectory(): string; write(text: string): void; exit(code?: number): void };
  run(args: string[]): void;
}

interface Run {
  disk: DiskLog;
  output: string[];
  exitCode?: number;
}

const LAST_STATEMENT = "executeCommandLine(sys, noop, sys.args);";
/** The counters that number nodes and symbols. A number can show in a name, and decide an order. */
const COUNTER = /^var (next\w+Id = \d+;)$/gm;
const TIMINGS = /^Total time:/m;
const KEPT_RUNS = 8;

/** By directory and arguments, the one used last at the end. */
const runs = new Map<string, Run>();
let current: Run = { disk: new DiskLog(), output: [] };

const compiler = loadCompiler();
compiler.sys.getCurrentDirectory = () => process.cwd();
beforeCalls(compiler.sys, ["write"], ([text]) => current.output.push(String(text)));
beforeCalls(compiler.sys, ["exit"], ([code]) => {
  current.exitCode = Number(code ?? 0);
  // Such a report is of this run alone, and it leaves the compiler's clocks running.
  if (current.output.some((text) => TIMINGS.test(text))) retireWorker("it reports on its own work");
});

export default function tsc(args: string[]): number | undefined {
  const key = JSON.stringify([process.cwd(), args]);
  const earlier = runs.get(key);
  const holds = earlier?.exitCode !== undefined && earlier.disk.stillHolds();
  current = holds ? earlier : { disk: new DiskLog(), output: [] };
  runs.delete(key);
  runs.set(key, current);
  for (const old of [...runs.keys()].slice(0, -KEPT_RUNS)) runs.delete(old);

  if (holds) process.stdout.write(current.output.join(""));
  else compiler.run(args);
  return current.exitCode;
}

/** The program exports nothing and runs as it loads, so its last statement is exchanged for one that exports. */
function loadCompiler(): Compiler {
  const filename = ["_tsc.js", "tsc.js"].map((name) => join(ROOT, "lib", name)).find(existsSync) ?? ROOT;
  dependOn(filename);
  const source = readFileSync(filename, "utf8").replace(/^#!.*/, "");
  const end = source.lastIndexOf(LAST_STATEMENT);
  if (end < 0) throw new Error(`${filename} is not the compiler as published, so it cannot be kept warm.`);
  const resets = [...source.matchAll(COUNTER)].map(([, reset]) => reset).join(" ");
  const exports = `return { sys, run(args) { ${resets} executeCommandLine(sys, noop, args); } };`;
  const load = compileFunction(source.slice(0, end) + exports, ["module", "require", "__filename", "__dirname"], {
    filename,
  });
  const require = createRequire(filename);
  const fs = loggedFs(() => current.disk);
  return load({}, (name: string) => (name === "fs" ? fs : require(name)), filename, dirname(filename));
}
