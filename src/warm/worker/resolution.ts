import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, extname, isAbsolute, join, resolve } from "node:path";
import { ancestors } from "../ancestors.js";

const exists = existsSync;
const manifests = new Map<string, string[]>();

/** The paths that decide what an import gives: the file that it found, and the places where another could appear. */
export function pathsBehind(specifier: string, parent: string | undefined, found: string | undefined): string[] {
  if (isBuiltin(specifier)) return [];
  const paths = found === undefined ? [] : [found, ...manifestsAbove(dirname(found))];
  if (parent === undefined || /^(#|\w+:)/.test(specifier)) return paths;

  if (specifier.startsWith(".") || isAbsolute(specifier)) {
    const literal = resolve(dirname(parent), specifier);
    const bare = extname(literal) === "" && found !== `${literal}.js`;
    return [...paths, literal, ...(bare ? [`${literal}.js`, `${literal}.json`, join(literal, "index.js")] : [])];
  }
  const name = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  return [...paths, ...upToFirst(dirname(parent), `node_modules/${name}/package.json`)];
}

function manifestsAbove(directory: string): string[] {
  if (!manifests.has(directory)) manifests.set(directory, upToFirst(directory, "package.json"));
  return manifests.get(directory) ?? [];
}

/** The file's path in each directory from this one upward, as far as the first that has it. */
function upToFirst(start: string, file: string): string[] {
  const paths: string[] = [];
  for (const directory of ancestors(start)) {
    const path = join(directory, file);
    paths.push(path);
    if (exists(path)) break;
  }
  return paths;
}
