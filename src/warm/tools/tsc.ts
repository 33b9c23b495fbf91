import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { compileFunction } from "node:vm";
import { spendWorker } from "../worker/reuse.js";
import { ROOT } from "./package-root.js";
import { IncrementalCheck } from "./tsc-check.js";
import { recordTypes } from "./tsc-type-order.js";
import type { Compiler, CreateProgram, Program, ProgramOptions, SourceFile } from "./typescript-api.js";

// The compiler's own command line runs. Its programs share their parsed files, and what has been checked.

const LAST_STATEMENT = "executeCommandLine(sys, noop, sys.args);";
const EXPORTS = `return { sys, executeCommandLine, forEachChild, skipTrivia, getSourceFileOfNode,
  createTypeChecker, objectAllocator,
  wrapCreateProgram(wrap) { createProgram = wrap(createProgram); } };`;
const KEPT_PROJECTS = 4;

interface Project {
  files: Map<string, SourceFile>;
  check: IncrementalCheck;
}

/** By directory and options, the one used last at the end. */
const projects = new Map<string, Project>();

const compiler = loadCompiler();
recordTypes(compiler);
compiler.sys.getCurrentDirectory = () => process.cwd();
compiler.wrapCreateProgram((createProgram) => (request) => createWarmProgram(createProgram, request));

export default function tsc(args: string[]): void {
  compiler.executeCommandLine(compiler.sys, () => {}, args);
}

/** The program exports nothing and runs as it loads, so its last statement is exchanged for one that exports. */
function loadCompiler(): Compiler {
  const filename = ["_tsc.js", "tsc.js"].map((name) => join(ROOT, "lib", name)).find(existsSync) ?? ROOT;
  const source = readFileSync(filename, "utf8").replace(/^#!.*/, "");
  const end = source.lastIndexOf(LAST_STATEMENT);
  if (end < 0) throw new Error(`${filename} is not the compiler as published, so it cannot be kept warm.`);
  const load = compileFunction(source.slice(0, end) + EXPORTS, ["module", "require", "__filename", "__dirname"], {
    filename,
  });
  return load({}, createRequire(filename), filename, dirname(filename));
}

function createWarmProgram(createProgram: CreateProgram, request: ProgramOptions): Program {
  const { options, host } = request;
  if (options.diagnostics || options.extendedDiagnostics || options.generateTrace) {
    // These report on the work itself, and leave the compiler's counters running.
    spendWorker();
    return createProgram(request);
  }
  const project = projectFor(JSON.stringify([process.cwd(), options]));
  const previous = project.files;
  project.files = new Map();
  const parse = host.getSourceFile;
  host.getSourceFile = (fileName, format, ...rest) => {
    // A program that is made again within a command must have the same files, whatever has been edited since.
    if (project.files.has(fileName)) return project.files.get(fileName);
    const known = previous.get(fileName);
    const unchanged = known?.impliedNodeFormat === format.impliedNodeFormat && known?.text === host.readFile(fileName);
    const file = known && unchanged ? known : parse(fileName, format, ...rest);
    if (file) project.files.set(fileName, file);
    return file;
  };
  const program = createProgram(request);
  // What is emitted depends on the order of checking, and `incremental` keeps its own account of what to check.
  const checksOnly = options.noEmit && !options.incremental && !options.composite && !options.traceResolution;
  if (checksOnly) project.check.attach(program, Boolean(options.declaration), () => createProgram(request));
  return program;
}

function projectFor(key: string): Project {
  const project = projects.get(key) ?? { files: new Map(), check: new IncrementalCheck(compiler) };
  projects.delete(key);
  projects.set(key, project);
  for (const old of [...projects.keys()].slice(0, -KEPT_PROJECTS)) projects.delete(old);
  return project;
}
