import type { Launch, Tracer } from "./tracer.js";

interface Options {
  file: string;
  args?: string[];
  cwd?: string;
}

/** Newer versions of Node pass the same three in a row. */
type SpawnArguments = [Options] | [file: string, args: string[], cwd?: string];

interface Spawner {
  spawn(...args: SpawnArguments): unknown;
}

interface Bindings {
  binding(name: "spawn_sync"): Spawner;
  binding(name: "process_wrap"): { Process: { prototype: Spawner } };
}

/**
 * Every function of `child_process` ends in one of two native calls, however it was imported. Only there is the
 * process id of `execSync` known, and wrapping them spares each program the time to load the module.
 */
export function traceNode(tracer: Tracer): void {
  const [blocking, handle] = withoutDeprecationWarning(() => {
    const node = process as unknown as Bindings;
    return [node.binding("spawn_sync"), node.binding("process_wrap").Process.prototype] as const;
  });
  blocking.spawn = tracer.wrap(blocking.spawn, (args: SpawnArguments, result?: { pid: number; error?: number }) =>
    launchOf(args, result?.pid, result?.error),
  );
  handle.spawn = tracer.wrap(handle.spawn, (args: SpawnArguments, errno: number | undefined, { pid }) =>
    launchOf(args, pid, errno),
  );
}

function launchOf([first, ...rest]: SpawnArguments, childPid: number | undefined, errno: number | undefined): Launch {
  const { file, args = [], cwd } = typeof first === "string" ? { file: first, args: rest[0], cwd: rest[1] } : first;
  const errorCode = !childPid && errno ? require("node:util").getSystemErrorName(errno) : undefined;
  return { cmd: [file, ...args.slice(1)], cwd, childPid, errorCode };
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
