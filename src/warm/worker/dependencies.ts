import Module, { type ResolveFnOutput, type ResolveHookContext } from "node:module";
import { isAbsolute } from "node:path";
import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { type Dependency, type Detail, fingerprint } from "../fingerprint.js";
import { pathsBehindImport, substituteFor } from "./import-hooks.js";
import { intercept } from "./intercept.js";
import { pathsBehind } from "./resolution.js";

const seen = new Set<string>();
const paths = new Set<string>();
const unreported: Dependency[] = [];
let loaderThread: MessagePort | undefined;

/** Call it before the file is read: an edit in between then costs a worker, and never gives a stale answer. */
export function dependOn(path: string, detail: Detail = "content"): void {
  if (isNew(path, detail)) unreported.push(fingerprint(path, detail));
}

export function takeDependencies(): Dependency[] {
  drainLoaderThread();
  return unreported.splice(0);
}

/** The path of every dependency so far. */
export function allDependencies(): ReadonlySet<string> {
  drainLoaderThread();
  return paths;
}

function drainLoaderThread(): void {
  while (loaderThread) {
    const dependency: Dependency | undefined = receiveMessageOnPort(loaderThread)?.message;
    if (!dependency) break;
    if (isNew(dependency.path, dependency.detail)) unreported.push(dependency);
  }
}

function isNew(path: string, detail: Detail): boolean {
  const key = `${detail} ${path}`;
  paths.add(path);
  return !seen.has(key) && Boolean(seen.add(key));
}

/** Makes every module that is loaded from now on a dependency. */
export function watchModules(): void {
  intercept(Module, "_resolveFilename", (original, self, args) => {
    const [specifier, parent] = args as [string, { filename?: string } | undefined];
    let found: string | undefined;
    try {
      found = Reflect.apply(original, self, args) as string;
      return found;
    } finally {
      const file = found && isAbsolute(found) ? found : undefined;
      for (const path of pathsBehind(specifier, parent?.filename ?? undefined, file)) dependOn(path);
    }
  });

  const registerHooks = Reflect.get(Module, "registerHooks");
  if (registerHooks) {
    registerHooks({ resolve });
  } else {
    const { port1, port2 } = new MessageChannel();
    loaderThread = port1;
    Module.register("./import-hooks.js", import.meta.url, { data: port2, transferList: [port2] });
  }
}

function resolve(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string, context: ResolveHookContext) => ResolveFnOutput,
): ResolveFnOutput {
  const { parentURL } = context;
  let resolved: ResolveFnOutput | undefined;
  try {
    resolved = next(substituteFor(specifier, parentURL), context);
    return resolved;
  } finally {
    for (const path of pathsBehindImport(specifier, parentURL, resolved?.url)) dependOn(path);
  }
}
