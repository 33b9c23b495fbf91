import type { Call, Launch } from "./recorder.js";
import { settings } from "./settings.js";

/** Reads the launch from a call that is over. There is no result if it threw. */
type Describe<Args, Result> = (args: Args, result: Result | undefined, receiver: { pid?: number }) => Launch;

type Trace = <Original extends (...args: never) => unknown, Args, Result>(
  original: Original,
  describe: Describe<Args, Result>,
) => Original;

// Taken before the program runs, which may replace it with a fake.
const { now } = Date;

/** Gives a function that wraps a launcher. Its proxy keeps the original's name, length and properties. */
export function tracer(record: (call: Call) => void): Trace {
  return (original, describe) => {
    const apply = (target: typeof original, receiver: object, args: unknown[]): unknown => {
      const ts = now();
      let result: unknown;
      let thrown: Call["thrown"];
      try {
        result = Reflect.apply(target, receiver, args);
        return result;
      } catch (error) {
        thrown = { error };
        throw error;
      } finally {
        try {
          const launch = describe(args as never, result as never, receiver);
          const cmd = launch.cmd.map(String);
          if (cmd.some(mayNameWatched)) record({ ...launch, cmd, ts, thrown, wrapper: apply });
        } catch {
          // A failure to record is never the program's failure.
        }
      }
    };
    return new Proxy(original, { apply });
  };
}

/** Rules out most commands without reading them as a shell would. */
function mayNameWatched(argument: string): boolean {
  const unquoted = argument.replace(/["'\\\n$]/g, "");
  return settings.watch.some((name) => unquoted.includes(name) || argument.includes(name));
}

/** A runtime that was started from the mirror would otherwise pass that path on, and its launches would go unmasked. */
export function leaveMirror(): void {
  const { mirror } = settings;
  if (!mirror || !process.execPath.startsWith(`${mirror}/`)) return;
  process.execPath = process.execPath.slice(mirror.length);
  process.argv[0] = process.execPath;
}
