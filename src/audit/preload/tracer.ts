import { involves } from "../programs.js";
import type { TraceRecord } from "../records.js";

export interface TraceSettings {
  file: string;
  watch: readonly string[];
  namespace?: number;
}

export interface Launch {
  cmd: unknown[];
  cwd?: unknown;
  childPid?: number | undefined;
  errorCode?: string;
}

/** Reads the launch from a call that is over. There is no result if it threw. */
export type Describe<Args, Result> = (args: Args, result: Result | undefined, receiver: { pid?: number }) => Launch;

type Callable = (...args: never) => unknown;

const STACK_FRAMES = 50;

// Taken before the program runs, which may replace them with fakes.
const { appendFileSync } = require("node:fs") as typeof import("node:fs");
const { now } = Date;

export class Tracer {
  readonly #file: string;
  readonly #namespace: number | undefined;
  readonly #watched: Set<string>;

  constructor({ file, watch, namespace }: TraceSettings) {
    this.#file = file;
    this.#namespace = namespace;
    this.#watched = new Set(watch);
  }

  /** A proxy keeps the original's name, length and properties. */
  wrap<Original extends Callable, Args, Result>(original: Original, describe: Describe<Args, Result>): Original {
    const apply = (target: Original, receiver: object, args: unknown[]) => {
      const ts = now();
      let result: Result | undefined;
      let thrown: { error: unknown } | undefined;
      try {
        result = Reflect.apply(target, receiver, args);
        return result;
      } catch (error) {
        thrown = { error };
        throw error;
      } finally {
        try {
          const launch = describe(args as Args, result, receiver);
          this.#record(ts, thrown ? { ...launch, errorCode: codeOf(thrown.error) } : launch, apply);
        } catch {
          // A failure to record is never the program's failure.
        }
      }
    };
    return new Proxy(original, { apply });
  }

  #record(ts: number, launch: Launch, wrapper: Callable): void {
    const cmd = launch.cmd.map(String);
    if (!involves(cmd, this.#watched)) return;
    const record: TraceRecord = {
      ts,
      pid: process.pid,
      ppid: process.ppid,
      namespace: this.#namespace,
      // Through bytes and back, as the launched program gets them.
      cmd: cmd.map((arg) => Buffer.from(arg).toString()),
      cwd: String(launch.cwd || process.cwd()),
      stack: stackBelow(wrapper),
      childPid: launch.childPid || null,
      errorCode: launch.errorCode,
    };
    appendFileSync(this.#file, `${JSON.stringify(record)}\n`);
  }
}

function codeOf(error: unknown): string {
  const { code, name } = Object(error);
  return String(code ?? name ?? "unknown");
}

function stackBelow(wrapper: Callable): string[] {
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
