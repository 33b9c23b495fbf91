// Every Bun process of an audit loads this before its own code. Bun starts in a few milliseconds, so all else waits.
import { shellQuote } from "../../protocol/quote.js";
import { BUN_SHELL } from "../records.js";
import type { Spawn } from "./recorder.js";
import { settings } from "./settings.js";
import { leaveMirror, traceExecve, tracer } from "./tracer.js";

type SpawnOptions = { cwd?: string; env?: NodeJS.ProcessEnv };
type SpawnArguments = [cmd: unknown[], options?: SpawnOptions] | [options: SpawnOptions & { cmd: unknown[] }];
type Workers = { Worker: new (source: unknown, options?: { preload?: string | string[] }) => object };
type ShellArguments = [strings: TemplateStringsArray, ...values: unknown[]];
type Shell = (...args: ShellArguments) => unknown;

interface Writer {
  write(text: string): unknown;
  flush(): unknown;
}

declare const Bun: {
  spawn(...args: SpawnArguments): unknown;
  spawnSync(...args: SpawnArguments): unknown;
  $: Shell & { Shell: new () => Shell };
  file(path: string): { writer(): Writer };
  randomUUIDv7(): string;
};

// Taken before the program runs, which may replace them with fakes. By then `node:fs` may be one too.
const { file, randomUUIDv7 } = Bun;
// Bun gives a child the environment that it started with itself, unless it is told otherwise.
const { PATH } = process.env;
let writer: Writer | undefined;

const loader = import.meta as unknown as { require<Module>(path: string): Module };
const trace = tracer((call) =>
  loader.require<typeof import("./recorder.js")>(settings.recorder).record(call, settings, write),
);

leaveMirror();
try {
  // Bun's `node:child_process` goes through `Bun.spawn`, but its shell does not.
  Bun.spawn = trace(Bun.spawn, describeSpawn);
  Bun.spawnSync = trace(Bun.spawnSync, describeSpawn);
  const Shell = new Proxy(Bun.$.Shell, { construct: (...args) => trace(Reflect.construct(...args), describeShell) });
  Bun.$ = trace(withOwnShell(Bun.$, Shell), describeShell);
  traceExecve(trace);
  preloadInWorkers(globalThis as unknown as Workers);
  preloadInWorkers(loader.require<Workers>("node:worker_threads"));
} catch {
  // A runtime that refuses the hooks still runs, and the sentinels still see its launches.
}

/** Bun's writer cannot append, so this process has a file to itself. */
function write(line: string): void {
  writer ??= file(`${settings.file}-${randomUUIDv7()}`).writer();
  writer.write(line);
  writer.flush();
}

/** Bun runs the preloads of `BUN_OPTIONS` on the main thread alone. */
function preloadInWorkers(scope: Workers): void {
  scope.Worker = new Proxy(scope.Worker, {
    construct(target, [source, options]: ConstructorParameters<Workers["Worker"]>, newTarget) {
      const preload = [settings.bunPreload, options?.preload ?? []].flat();
      return Reflect.construct(target, [source, { ...options, preload }], newTarget);
    },
  });
}

/** `$.Shell` can be neither replaced nor hidden by a proxy, so this is a new function that shares all else with `$`. */
function withOwnShell(original: typeof Bun.$, Shell: typeof Bun.$.Shell): typeof Bun.$ {
  function $(this: unknown, ...args: ShellArguments) {
    return Reflect.apply(original, this, args);
  }
  for (const key of Reflect.ownKeys(original)) {
    Reflect.defineProperty($, key, {
      enumerable: Reflect.getOwnPropertyDescriptor(original, key)?.enumerable,
      get: () => (key === "Shell" ? Shell : Reflect.get(original, key)),
      set: (value) => Reflect.set(original, key, value),
    });
  }
  return Object.setPrototypeOf($, Object.getPrototypeOf(original));
}

function describeSpawn([first, options]: SpawnArguments, child?: { pid: number }): Spawn {
  const { cmd, cwd, env } = Array.isArray(first) ? { cmd: first, cwd: options?.cwd, env: options?.env } : first;
  return { cmd, cwd, path: env ? env.PATH : PATH, childPid: child?.pid };
}

function describeShell([strings, ...values]: ShellArguments): Spawn {
  return { cmd: [BUN_SHELL, String.raw(strings, ...values.map(asShellText))], path: process.env.PATH };
}

function asShellText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asShellText).join(" ");
  if (Object(value) !== value) return shellQuote(String(value));
  // A file, a buffer or an object with its own `toString`: converting it again could change the program.
  const { raw } = value as { raw?: unknown };
  return typeof raw === "string" ? raw : "${…}";
}
