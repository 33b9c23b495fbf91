import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";

/** The file that a shell in `cwd` would run for `name`. */
export function findProgram(name: string, path: string | undefined, cwd: string): string | undefined {
  for (const directory of name.includes("/") ? [""] : (path ?? DEFAULT_PATH).split(delimiter)) {
    const file = resolve(cwd, directory, name);
    if (isProgram(file)) return file;
  }
  return undefined;
}

function isProgram(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
