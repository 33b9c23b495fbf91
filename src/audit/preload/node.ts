// Every Node process of an audit loads this before its own code. Nothing waits: a later `require` could meet fakes.
import { closeSync, openSync, writeSync } from "./fs.js";
import { record, type Spawn } from "./recorder.js";
import { settings } from "./settings.js";
import { leaveMirror, traceExecve, tracer } from "./tracer.js";

interface Options {
  file: string;
  args?: string[];
  cwd?: string;
  envPairs?: string[];
}

/** Newer versions of Node pass the same four in a row. */
type SpawnArguments = [Options] | [file: string, args: string[], cwd?: string, envPairs?: string[]];

interface Spawner {
  spawn(...args: SpawnArguments): unknown;
}

interface Bindings {
  binding(name: "spawn_sync"): Spawner;
  binding(name: "process_wrap"): { Process: { prototype: Spawner } };
}

const trace = tracer((call) => record(call, settings, append));

leaveMirror();
try {
  traceExecve(trace);
  traceBindings();
} catch {
  // A runtime that refuses the hooks still runs, and the sentinels still see its launches.
}

/** `appendFileSync` would call whatever the program has put in the place of these. */
function append(line: string): void {
  const file = openSync(settings.file, "a");
  try {
    writeSync(file, line);
  } finally {
    closeSync(file);
  }
}

/**
 * Every function of `child_process` ends in one of two native calls, however it was imported. Only there is the
 * process id of `execSync` known, and wrapping them spares each program the time to load the module.
 */
function traceBindings(): void {
  const [blocking, handle] = withoutDeprecationWarning(() => {
    const node = process as unknown as Bindings;
    return [node.binding("spawn_sync"), node.binding("process_wrap").Process.prototype] as const;
  });
  blocking.spawn = trace(blocking.spawn, (args: SpawnArguments, result?: { pid: number; error?: number }) =>
    launchOf(args, result?.pid, result?.error),
  );
  handle.spawn = trace(handle.spawn, (args: SpawnArguments, errno: number | undefined, { pid }) =>
    launchOf(args, pid, errno),
  );
}

function launchOf([first, ...rest]: SpawnArguments, childPid: number | undefined, errno: number | undefined): Spawn {
  const {
    file,
    args = [],
    cwd,
    envPairs,
  } = typeof first === "string" ? { file: first, args: rest[0], cwd: rest[1], envPairs: rest[2] } : first;
  const path = envPairs?.find((pair) => pair.startsWith("PATH="))?.slice("PATH=".length);
  const errorCode = !childPid && errno ? require("node:util").getSystemErrorName(errno) : undefined;
  return { cmd: [file, ...args.slice(1)], cwd, path, childPid, errorCode };
}

function withoutDeprecationWarning<T>(use: () => T): T {
  if ("noDeprecation" in process) return use();
  Reflect.set(process, "noDeprecation", true);
  try {
    return use();
  } finally {
    Reflect.deleteProperty(process, "noDeprecation");
  }
}
