import { lastName, mentionsOf } from "../programs.js";
import type { TraceRecord } from "../records.js";
import { launchesPastSentinels } from "./bypass.js";
import type { PreloadSettings } from "./settings.js";

export interface Spawn {
  cmd: unknown[];
  cwd?: unknown;
  /** The `PATH` that it was given. */
  path: unknown;
  childPid?: number | undefined;
  errorCode?: string;
}

/** A call of a launcher, just as it returns or throws. */
export interface SpawnCall extends Spawn {
  cmd: string[];
  ts: number;
  thrown: { error: unknown } | undefined;
  /** The stack begins below this function. */
  wrapper: (...args: never) => unknown;
}

const STACK_FRAMES = 50;

/** Writes the call's trace as a line, if it involves a watched program. */
export function record(
  call: SpawnCall,
  { watch, bin, namespace }: PreloadSettings,
  write: (line: string) => void,
): void {
  const watched = new Set(watch);
  const cwd = String(call.cwd || process.cwd());
  const mentions = call.cmd.some((arg) => mayName(watch, arg)) ? mentionsOf(call.cmd, watched) : [];
  const path = typeof call.path === "string" ? call.path : undefined;
  let bypasses: string[][] = [];
  try {
    bypasses = launchesPastSentinels(call.cmd, mentions, { watched, bin, path, cwd });
  } catch {
    // The file is gone already. What the call itself says still counts.
  }
  if (!watched.has(lastName(call.cmd[0] ?? "")) && mentions.length + bypasses.length === 0) return;
  const trace: TraceRecord = {
    ts: call.ts,
    pid: process.pid,
    ppid: process.ppid,
    namespace,
    // Through bytes and back, as the launched program gets them.
    cmd: call.cmd.map((arg) => Buffer.from(arg).toString()),
    cwd,
    ...(bypasses.length > 0 && { bypasses }),
    stack: stackBelow(call.wrapper),
    childPid: call.childPid || null,
    errorCode: call.thrown ? codeOf(call.thrown.error) : call.errorCode,
  };
  write(`${JSON.stringify(trace)}\n`);
}

/** Rules out most commands without reading them as a shell would. */
function mayName(watch: readonly string[], argument: string): boolean {
  const unquoted = argument.replace(/["'\\\n$]/g, "");
  return watch.some((name) => unquoted.includes(name) || argument.includes(name));
}

function codeOf(error: unknown): string {
  const { code, name } = Object(error);
  return String(code ?? name ?? "unknown");
}

function stackBelow(wrapper: SpawnCall["wrapper"]): string[] {
  const limit = Error.stackTraceLimit;
  const holder: { stack?: unknown } = {};
  Reflect.set(Error, "stackTraceLimit", STACK_FRAMES);
  try {
    Error.captureStackTrace(holder, wrapper);
    const lines = String(holder.stack).split("\n").slice(1);
    return lines.map((line) => line.trim()).filter((frame) => frame !== "at unknown");
  } catch {
    // The program's own `prepareStackTrace` threw. The launch still counts.
    return [];
  } finally {
    Reflect.set(Error, "stackTraceLimit", limit);
  }
}
