import { shellQuote } from "../../protocol/quote.js";
import { BUN_SHELL } from "../programs.js";
import type { Launch, Tracer } from "./tracer.js";

type SpawnArguments = [cmd: unknown[], options?: { cwd?: string }] | [options: { cmd: unknown[]; cwd?: string }];
type ShellArguments = [strings: TemplateStringsArray, ...values: unknown[]];
type Shell = (...args: ShellArguments) => unknown;

export interface BunGlobal {
  spawn(...args: SpawnArguments): unknown;
  spawnSync(...args: SpawnArguments): unknown;
  $: Shell & { Shell: new () => Shell };
}

/** Bun's `node:child_process` goes through `Bun.spawn`, but its shell does not. */
export function traceBun(tracer: Tracer, bun: BunGlobal): void {
  bun.spawn = tracer.wrap(bun.spawn, describeSpawn);
  bun.spawnSync = tracer.wrap(bun.spawnSync, describeSpawn);
  const Shell = new Proxy(bun.$.Shell, {
    construct: (...args) => tracer.wrap(Reflect.construct(...args), describeShell),
  });
  bun.$ = tracer.wrap(withOwnShell(bun.$, Shell), describeShell);
}

/** `$.Shell` can be neither replaced nor hidden by a proxy, so this is a new function that shares all else with `$`. */
function withOwnShell(original: BunGlobal["$"], Shell: BunGlobal["$"]["Shell"]): BunGlobal["$"] {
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
