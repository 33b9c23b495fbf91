// Every Bun process of an audit loads this before its own code. Bun starts in a few milliseconds, so all else waits.
import { shellQuote } from "../../protocol/quote.js";
import { BUN_SHELL } from "../records.js";
import type { Launch } from "./recorder.js";
import { settings } from "./settings.js";
import { leaveMirror, tracer } from "./tracer.js";

type SpawnArguments = [cmd: unknown[], options?: { cwd?: string }] | [options: { cmd: unknown[]; cwd?: string }];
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
let writer: Writer | undefined;

const trace = tracer((call) => {
  const loader = import.meta as unknown as { require(path: string): typeof import("./recorder.js") };
  loader.require(settings.recorder).record(call, settings, write);
});

leaveMirror();
try {
  // Bun's `node:child_process` goes through `Bun.spawn`, but its shell does not.
  Bun.spawn = trace(Bun.spawn, describeSpawn);
  Bun.spawnSync = trace(Bun.spawnSync, describeSpawn);
  const Shell = new Proxy(Bun.$.Shell, { construct: (...args) => trace(Reflect.construct(...args), describeShell) });
  Bun.$ = trace(withOwnShell(Bun.$, Shell), describeShell);
} catch {
  // A runtime that refuses the hooks still runs, and the sentinels still see its launches.
}

/** Bun's writer cannot append, so this process has a file to itself. */
function write(line: string): void {
  writer ??= file(`${settings.file}-${randomUUIDv7()}`).writer();
  writer.write(line);
  writer.flush();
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

function describeSpawn([first, options]: SpawnArguments, child?: { pid: number }): Launch {
  const { cmd, cwd } = Array.isArray(first) ? { cmd: first, cwd: options?.cwd } : first;
  return { cmd, cwd, childPid: child?.pid };
}

function describeShell([strings, ...values]: ShellArguments): Launch {
  return { cmd: [BUN_SHELL, String.raw(strings, ...values.map(asShellText))] };
}

function asShellText(value: unknown): string {
  if (Array.isArray(value)) return value.map(asShellText).join(" ");
  if (Object(value) !== value) return shellQuote(String(value));
  // A file, a buffer or an object with its own `toString`: converting it again could change the program.
  const { raw } = value as { raw?: unknown };
  return typeof raw === "string" ? raw : "${…}";
}
