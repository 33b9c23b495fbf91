// Code that stays loaded may remember whatever it has seen. So while a handler loads, and whenever a tool's plugins
// and configuration run, each file that is read becomes a dependency of the worker, and a look at the directory or the
// arguments binds the worker to them. What cannot be watched makes the command the worker's last.

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Detail } from "../fingerprint.js";
import { callerOf, OWN_CODE } from "./caller.js";
import { allDependencies, dependOn } from "./dependencies.js";
import { beforeCalls, beforeLaunches, intercept } from "./intercept.js";
import { bindWorker, boundAspects, retireWorker, whyRetired } from "./reuse.js";

const withSync = (...names: string[]): string[] => names.flatMap((name) => [name, `${name}Sync`]);

const READS = [...withSync("readFile"), "stat", "lstat", "createReadStream"];
const PROBES = withSync("access", "exists", "realpath", "readlink");
/** The fields of a file's status that an edit changes. */
const EDITED_FIELD = /^(size|blocks|ino|mode|nlink)$|time/;
/** The compiler's library copies them for a command line that it does not run, and this parser asks if there are any. */
const IGNORES_ARGUMENTS = /\/lib\/typescript\.js$|\/typescript-estree\/.*\/inferSingleRun\.js$/;

let loading = false;
/** Set by a tool's handler: whether a file is the tool's own code, which keeps nothing from one command to the next. */
let isTrusted: ((file: string) => boolean) | undefined;
let observing = false;
let foreignCode = false;
let pluginsAtWork = false;
/** How many of the dependencies are known to be no such code. Those from loading the handler are the tool's. */
let pathsChecked = 0;

export async function observeLoad<T>(load: () => Promise<T>): Promise<T> {
  beforeCalls(fs.realpathSync, ["native"], ([target]) => observe(() => noteRead(target, "presence")));
  for (const api of [fs, fs.promises]) {
    beforeCalls(api, READS, ([target]) => observe(() => noteRead(target, "content")));
    beforeCalls(api, PROBES, ([target]) => observe(() => noteRead(target, "presence")));
    beforeCalls(api, withSync("open"), ([target, flags]) => {
      if (!/[wa]/.test(typeof flags === "string" ? flags : "")) observe(() => noteRead(target, "content"));
    });
    beforeCalls(api, withSync("readdir", "opendir"), ([target, options]) =>
      observe(() => noteListing(target, options)),
    );
  }
  for (const name of ["statSync", "lstatSync"]) intercept(fs, name, observeStatus);
  beforeCalls(process, ["cwd"], () => observe(noteDirectory));
  syncBuiltinESMExports();

  loading = true;
  const result = await load();
  loading = false;
  pathsChecked = allDependencies().size;
  return result;
}

/** Keeps watch during commands too, on all code but that of the tool itself. */
export function observePlugins(trusted: (file: string) => boolean): void {
  isTrusted = trusted;
  // What another process or native code reads cannot be seen, and what is printed once would be missing next time.
  const spendIfForeign = (deed: string) => () =>
    observe(() => isForeign(caller()) && retireWorker(`a plugin or its configuration ${deed}`));
  beforeLaunches(spendIfForeign("starts a process"));
  for (const stream of [process.stdout, process.stderr]) beforeCalls(stream, ["write"], spendIfForeign("prints"));
  beforeCalls(process, ["dlopen"], () => retireWorker("a plugin loads native code"));
  process.on("worker", () => retireWorker("a plugin starts a thread"));
  process.on("warning", () => retireWorker("Node prints a warning, once in each process"));
  process.on("exit", () => mayHaveForeignCode() && bindWorker("configuration"));
  observeArguments();
  syncBuiltinESMExports();
}

/** For a stage in which the tool reads nothing for itself. What its code does read there, a plugin has asked it for. */
export function whilePluginsWork<T>(work: () => T): T {
  const before = pluginsAtWork;
  pluginsAtWork = true;
  try {
    return work();
  } finally {
    pluginsAtWork = before;
  }
}

export function isObserving(): boolean {
  return isTrusted !== undefined;
}

/** The observer's own calls are not observed, and nothing is in a worker that has no next command. */
function observe(note: () => void): void {
  if (observing || !(loading || isTrusted) || whyRetired()) return;
  observing = true;
  try {
    note();
  } finally {
    observing = false;
  }
}

/** The path, if it has become a dependency. */
function noteRead(target: unknown, detail: Detail): string | undefined {
  const isPath = typeof target === "string" || Buffer.isBuffer(target);
  const path = target instanceof URL ? fileURLToPath(target) : isPath ? target.toString() : undefined;
  // Even the tools remember a package.json.
  if (path === undefined || (basename(path) !== "package.json" && !isPluginsRead())) return undefined;
  if (!isAbsolute(path)) noteDirectory();
  dependOn(resolve(path), detail);
  return resolve(path);
}

/** A resolver asks only whether a file is there, so an edit to the file counts only once its size or time is read. */
function observeStatus(stat: (...args: unknown[]) => unknown, self: unknown, args: unknown[]): unknown {
  let path: string | undefined;
  observe(() => {
    path = noteRead(args[0], "presence");
  });
  const status = Reflect.apply(stat, self, args);
  if (path === undefined || !status) return status;
  return new Proxy(status, {
    get(fields, key) {
      // `isFile` and its kin read the mode, so they are given the fields themselves.
      const value = Reflect.get(fields, key);
      if (path !== undefined && EDITED_FIELD.test(String(key))) dependOn(path, "content");
      return typeof value === "function" && key !== "constructor" ? value.bind(fields) : value;
    },
  });
}

function noteListing(target: unknown, options: unknown): void {
  if (Object(options).recursive && isPluginsRead()) retireWorker("loaded code lists a whole tree");
  else noteRead(target, "entries");
}

function noteDirectory(): void {
  const file = boundAspects().has("directory") ? undefined : caller();
  // That much-used package asks as it loads, but keeps up with `chdir`.
  if (isForeign(file) && !file?.includes("/graceful-fs/")) bindWorker("directory");
}

/** Asking for a flag binds a worker no further, since the flags are part of its configuration. Any other look does. */
function observeArguments(): void {
  const note = (): void => {
    const file = boundAspects().has("arguments") ? undefined : caller();
    if (isForeign(file) && !IGNORES_ARGUMENTS.test(file ?? "")) bindWorker("arguments");
  };
  process.argv = new Proxy(process.argv, {
    get(argv, key) {
      if (key === "includes" || key === "indexOf") {
        return (word: string, from?: number) => {
          const result = argv[key](word, from);
          const showsPosition = from !== undefined || (key === "indexOf" && result !== -1);
          if (showsPosition || !String(word).startsWith("-")) observe(note);
          return result;
        };
      }
      if (key !== "0" && key !== "1") observe(note);
      return Reflect.get(argv, key);
    },
  });
}

function isPluginsRead(): boolean {
  const file = caller();
  return pluginsAtWork ? file !== undefined : isForeign(file);
}

function isForeign(file: string | undefined): boolean {
  return file !== undefined && !isTrusted?.(file);
}

/** Nothing where it can only be the tool itself, which spares most commands their stack traces. */
function caller(): string | undefined {
  return loading || mayHaveForeignCode() ? callerOf(observe) : undefined;
}

function mayHaveForeignCode(): boolean {
  const paths = allDependencies();
  if (!foreignCode && paths.size > pathsChecked) {
    foreignCode = [...paths].slice(pathsChecked).some(mayBeForeignCode);
    pathsChecked = paths.size;
  }
  return foreignCode;
}

function mayBeForeignCode(path: string): boolean {
  return isForeign(path) && !path.startsWith(OWN_CODE) && basename(path) !== "package.json";
}
