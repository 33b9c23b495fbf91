import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { callerOf, OWN_CODE } from "./caller.js";
import { allDependencies, dependOn } from "./dependencies.js";
import { beforeCalls, beforeLaunches } from "./intercept.js";
import { spendWorker } from "./reuse.js";

// Code that stays loaded may remember whatever it has seen. So while a handler loads, and whenever a tool's plugins
// and configuration run, each file that is read becomes a dependency of the worker.

const LOOKS = ["readFile", "stat", "lstat", "access", "exists", "realpath", "readlink", "createReadStream"];
const LISTINGS = ["readdir", "opendir"];

let loading = false;
/** Set by a tool's handler: whether a file is the tool's own code, which keeps nothing from one command to the next. */
let isTrusted: ((file: string) => boolean) | undefined;
let directoryKnown = false;
let observing = false;
let foreignCode = false;
/** How many of the dependencies are known to be no such code. Those from loading the handler are the tool's. */
let pathsChecked = 0;

export async function observeLoad<T>(load: () => Promise<T>): Promise<T> {
  const withSync = (names: string[]) => names.flatMap((name) => [name, `${name}Sync`]);
  for (const api of [fs, fs.promises]) {
    beforeCalls(api, withSync(LOOKS), ([target]) => observe(() => noteRead(target, false)));
    beforeCalls(api, withSync(["open"]), ([target, flags]) => {
      if (!/[wa]/.test(typeof flags === "string" ? flags : "")) observe(() => noteRead(target, false));
    });
    beforeCalls(api, withSync(LISTINGS), ([target, options]) => observe(() => noteListing(target, options)));
  }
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
  const spendIfForeign = () => observe(() => isForeign(caller()) && spendWorker());
  beforeLaunches(spendIfForeign);
  beforeCalls(process, ["dlopen"], spendWorker);
  for (const stream of [process.stdout, process.stderr]) beforeCalls(stream, ["write"], spendIfForeign);
  process.on("worker", spendWorker).on("warning", spendWorker);
  syncBuiltinESMExports();
}

export function isObserving(): boolean {
  return isTrusted !== undefined;
}

export function knowsDirectory(): boolean {
  return directoryKnown;
}

/** The observer's own calls are not observed. */
function observe(note: () => void): void {
  if (observing || !(loading || isTrusted)) return;
  observing = true;
  try {
    note();
  } finally {
    observing = false;
  }
}

function noteRead(target: unknown, listed: boolean): void {
  const isPath = typeof target === "string" || Buffer.isBuffer(target);
  const path = target instanceof URL ? fileURLToPath(target) : isPath ? target.toString() : undefined;
  if (path === undefined) return;
  // Even the tools remember these.
  if (basename(path) !== "package.json" && !isForeign(caller())) return;
  if (!isAbsolute(path)) noteDirectory();
  dependOn(resolve(path), listed);
}

function noteDirectory(): void {
  const file = directoryKnown ? undefined : caller();
  // That much-used package asks as it loads, but keeps up with `chdir`.
  if (isForeign(file) && !file?.includes("/graceful-fs/")) directoryKnown = true;
}

function noteListing(target: unknown, options: unknown): void {
  if (Object(options).recursive && isForeign(caller())) spendWorker();
  else noteRead(target, true);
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
