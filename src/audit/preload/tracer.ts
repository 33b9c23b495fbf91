import type { Spawn, SpawnCall } from "./recorder.js";
import { settings } from "./settings.js";

/** Reads the launch from a call that is over. There is no result if it threw. */
type Describe<Args, Result> = (args: Args, result: Result | undefined, receiver: { pid?: number }) => Spawn;

type Trace = <Original extends (...args: never) => unknown, Args, Result>(
  original: Original,
  describe: Describe<Args, Result>,
  /** For a call that does not come back. */
  when?: "before",
) => Original;

type ExecArguments = [file: string, args?: string[], env?: NodeJS.ProcessEnv];

// Taken before the program runs, which may replace it with a fake.
const { now } = Date;

/** Gives a function that wraps a launcher. Its proxy keeps the original's name, length and properties. */
export function tracer(record: (call: SpawnCall) => void): Trace {
  return (original, describe, when) => {
    const apply = (target: typeof original, receiver: object, args: unknown[]): unknown => {
      const ts = now();
      let result: unknown;
      let thrown: SpawnCall["thrown"];
      const note = (): void => {
        try {
          const launch = describe(args as never, result as never, receiver);
          record({ ...launch, cmd: launch.cmd.map(String), ts, thrown, wrapper: apply });
        } catch {
          // A failure to record is never the program's failure.
        }
      };
      if (when) note();
      try {
        result = Reflect.apply(target, receiver, args);
        return result;
      } catch (error) {
        thrown = { error };
        throw error;
      } finally {
        if (!when) note();
      }
    };
    return new Proxy(original, { apply });
  };
}

/** `process.execve` puts another program in this process's place. */
export function traceExecve(trace: Trace): void {
  const runtime = process as { execve?: (...args: ExecArguments) => never };
  if (!runtime.execve) return;
  const describe = ([file, args = [], env = process.env]: ExecArguments): Spawn => ({
    cmd: [file, ...args.slice(1)],
    path: env.PATH,
    childPid: process.pid,
  });
  runtime.execve = trace(runtime.execve, describe, "before");
}

/** A runtime that was started from the mirror would otherwise pass that path on, and its launches would go unmasked. */
export function leaveMirror(): void {
  const { mirror } = settings;
  if (!mirror || !process.execPath.startsWith(`${mirror}/`)) return;
  process.execPath = process.execPath.slice(mirror.length);
  process.argv[0] = process.execPath;
}
