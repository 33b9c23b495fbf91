import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A file of the installed package, such as `dist/keeper/keeper.cjs`. It is the same path from `src` and from `dist`. */
export function packageFile(path: string): string {
  return join(import.meta.dirname, "../..", path);
}

export function packageVersion(): string {
  return JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;
}

/** What runs Hawser's own programs. Electron's binary does so given `ELECTRON_RUN_AS_NODE`. */
export function nodeProgram(): string {
  return process.versions.bun || process.versions.deno ? "node" : process.execPath;
}

export function keeperProgram(): string[] {
  return [nodeProgram(), packageFile("dist/keeper/keeper.cjs")];
}
