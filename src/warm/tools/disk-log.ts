import { createHash } from "node:crypto";
import fs, { Dirent, Stats } from "node:fs";
import { errnoOf } from "../../protocol/errors.js";

const READS = new Set(["readFileSync", "readdirSync", "statSync", "existsSync", "realpathSync", "native"]);

/** What a run asked of the file system, and what it was told. A program that is told the same does the same. */
export class DiskLog {
  readonly #reads: { read(): unknown; answer: string }[] = [];
  #onlyRead = true;

  /** Makes a call of `fs`, and notes it. */
  call(name: string, call: () => unknown): unknown {
    this.#onlyRead &&= READS.has(name);
    if (!this.#onlyRead) return call();
    const outcome = outcomeOf(call);
    this.#reads.push({ read: call, answer: summaryOf(outcome) });
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  /** Never for a run that wrote, since its answer alone would not write again. */
  stillHolds(): boolean {
    return this.#onlyRead && this.#reads.every(({ read, answer }) => summaryOf(outcomeOf(read)) === answer);
  }
}

/** `node:fs`, with each call going through the log that is current then. */
export function loggedFs(log: () => DiskLog): typeof fs {
  const logged = <Target extends object>(target: Target, name: string): Target =>
    new Proxy(target, {
      apply: (method, _, args) => log().call(name, () => Reflect.apply(method as () => unknown, fs, args)),
      get(owner, key) {
        const value = Reflect.get(owner, key);
        return typeof value === "function" ? logged(value, String(key)) : value;
      },
    });
  return logged(fs, "fs");
}

function outcomeOf(call: () => unknown): unknown {
  try {
    return call();
  } catch (error) {
    return error;
  }
}

function summaryOf(value: unknown): string {
  if (Buffer.isBuffer(value)) return createHash("sha256").update(value).digest("base64");
  if (Array.isArray(value)) return value.map(summaryOf).join("/");
  if (value instanceof Error) return `error ${errnoOf(value)}`;
  if (value instanceof Dirent) return `${value.name} ${kindOf(value)}`;
  // Only a build and a watch go by times, and those run cold.
  return value instanceof Stats ? kindOf(value) : String(value);
}

function kindOf(entry: Dirent | Stats): string {
  return [entry.isFile(), entry.isDirectory(), entry.isSymbolicLink()].join();
}
