import childProcess from "node:child_process";

type Method = (...args: unknown[]) => unknown;

/** Replaces a method, where there is one. The replacement keeps its name and properties, such as `promisify.custom`. */
export function intercept(
  owner: object,
  name: string,
  apply: (original: Method, self: unknown, args: unknown[]) => unknown,
): void {
  const original = Reflect.get(owner, name);
  if (typeof original === "function") Reflect.set(owner, name, new Proxy(original, { apply }));
}

/** Has `listener` see each call of these methods first. It is off the stack by the time that they run. */
export function beforeCalls(owner: object, names: string[], listener: (args: unknown[], name: string) => void): void {
  for (const name of names) {
    intercept(owner, name, (original, self, args) => {
      listener(args, name);
      return Reflect.apply(original, self, args);
    });
  }
}

/** The same for every way of starting a process. */
export function beforeLaunches(listener: (args: unknown[]) => void): void {
  beforeCalls(childProcess.ChildProcess.prototype, ["spawn"], listener);
  beforeCalls(childProcess, ["spawnSync", "execSync", "execFileSync"], listener);
}
