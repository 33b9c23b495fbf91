import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { KIB } from "../protocol/limits.js";

/** What one of pnpm's scripts in `node_modules/.bin` comes down to. */
export interface Shim {
  /** The file that it has Node run. */
  target: string;
  /** What it puts before the caller's `NODE_PATH`. */
  nodePath?: string;
}

const MAX_BYTES = 32 * KIB;
/** Quoted text, with no expansion but the shim's own directory. */
const WORD = String.raw`(?:"(?:\$basedir(?:_abs)?\b)?[^"$\x60\\\n]*"|'[^'\n]*'|[/:])+`;
const LAST_RESORT = new RegExp(String.raw`^else\n +exec node +(${WORD}) "\$@"\nfi$`, "m");
const NODE_PATH = new RegExp(String.raw`^if \[ -z "\$NODE_PATH" \]; then\n +export NODE_PATH=(${WORD})$`, "m");
const OTHER_EXPORT = /^\s*export (?!NODE_PATH=)/m;

/** Nothing for any other file. `path` has no links in it. */
export function readShim(path: string): Shim | undefined {
  const directory = dirname(path);
  const text = statSync(path).size <= MAX_BYTES ? readFileSync(path, "utf8") : "";
  const target = LAST_RESORT.exec(text)?.[1];
  const nodePath = NODE_PATH.exec(text)?.[1];
  const isUnderstood =
    text.startsWith("#!/bin/sh\n") && !OTHER_EXPORT.test(text) && (nodePath || !text.includes("NODE_PATH"));
  // A shim prefers a Node that lies beside it.
  if (!target || !isUnderstood || existsSync(join(directory, "node"))) return undefined;

  const unquote = (word: string): string =>
    word.replace(/"([^"]*)"|'([^']*)'/g, (_, double, single) => single ?? double.replace(/^\$\w+/, () => directory));
  return { target: resolve(unquote(target)), nodePath: nodePath && unquote(nodePath) };
}
