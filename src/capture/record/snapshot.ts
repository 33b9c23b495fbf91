import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream, lstatSync, readdirSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { resolveWorkdir } from "../../engine/environment.js";
import type { Environment } from "../../process/backend.js";
import { errnoOf } from "../../protocol/errors.js";
import { KIB, MIB } from "../../protocol/limits.js";
import { realPathOf } from "../../protocol/real-path.js";
import type { FileState } from "../format.js";
import { isGitObject, readGitObject } from "../git-objects.js";
import { escapeRegExp } from "../normalize.js";
import { type Scenario, watchedPaths } from "../scenario.js";

const SMALL_FILE_BYTES = 64 * KIB;
const TEXT_BUDGET = 16 * MIB;
/** Small files are read synchronously, which is several times faster. The event loop gets a turn after this many. */
const FILES_IN_ONE_TURN = 256;

export interface Snapshot {
  /** By path from the working directory. Their text is as it was read. */
  files: Map<string, FileState>;
  /** Paths that could not be read, with the reason. */
  unreadable: Map<string, string>;
  exceededLimit: boolean;
}

export interface Watch {
  scenario: Scenario;
  cwd: string;
  /** The run's own variables, of which `HOME` says what `~` means. */
  env: Environment;
  /** Hawser's own state, which is no part of any run. */
  stateDir: string;
}

export function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

export function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** The watched files as they stand. Text is kept only for files that differ from `earlier`. Links are never followed. */
export async function takeSnapshot(
  { scenario, cwd, env, stateDir }: Watch,
  signal?: AbortSignal,
  earlier?: Snapshot,
): Promise<Snapshot> {
  const snapshot: Snapshot = { files: new Map(), unreadable: new Map(), exceededLimit: false };
  const queue = watchedPaths(scenario).map((path) => relative(cwd, resolveWorkdir(path, cwd, env)));
  if (queue.length === 0) return snapshot;
  const ignored = ignoring(scenario.ignore);
  const hidden = join(realPathOf(stateDir), "/");
  const isHidden = (path: string): boolean => join(realPathOf(dirname(path)), basename(path), "/").startsWith(hidden);
  const roots = new Set(queue);
  let textBytes = 0;

  for (const [index, path] of queue.entries()) {
    if (index % FILES_IN_ONE_TURN === 0) await nextTurn();
    signal?.throwIfAborted();
    const absolute = resolve(cwd, path);
    if (ignored(path) || ((roots.has(path) || basename(path) === basename(hidden)) && isHidden(absolute))) continue;
    try {
      const state = await stateOf(absolute, lstatSync(absolute), signal);
      if (state.type === "file" && state.text !== undefined) {
        const isWanted = state.sha256 !== earlier?.files.get(path)?.sha256 && textBytes < TEXT_BUDGET;
        if (isWanted) textBytes += state.text.length;
        else delete state.text;
      }
      snapshot.files.set(path || ".", state);
      if (state.type === "directory") for (const name of readdirSync(absolute).sort()) queue.push(join(path, name));
    } catch (error) {
      signal?.throwIfAborted();
      // A name that is not UTF-8 is listed, but cannot be opened.
      if (errnoOf(error) !== "ENOENT" || path.includes("\ufffd"))
        snapshot.unreadable.set(path, errnoOf(error) ?? "unreadable");
    }
    if (snapshot.files.size > scenario.limits.files) return { ...snapshot, exceededLimit: true };
  }
  return snapshot;
}

async function stateOf(path: string, stats: Stats, signal: AbortSignal | undefined): Promise<FileState> {
  const mode = (stats.mode & 0o7777).toString(8).padStart(3, "0");
  if (stats.isSymbolicLink()) return { type: "symlink", mode, text: readlinkSync(path) };
  if (!stats.isFile()) return { type: stats.isDirectory() ? "directory" : "other", mode };
  if (stats.size <= SMALL_FILE_BYTES) {
    const bytes = readFileSync(path);
    const content = isGitObject(path) ? readGitObject(bytes, basename(path), SMALL_FILE_BYTES) : bytes;
    return {
      type: "file",
      mode,
      size: bytes.length,
      sha256: sha256(bytes),
      ...(content && isText(content) && { text: content.toString() }),
    };
  }
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { signal, highWaterMark: MIB })) hash.update(chunk);
  return { type: "file", mode, size: stats.size, sha256: hash.digest("hex") };
}

/** A pattern matches at any depth, unless it starts with `/` or `./`. `*` and `?` stay within a name, and `**` does not. */
function ignoring(patterns: readonly string[]): (path: string) => boolean {
  const wildcards: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };
  const expressions = patterns.map((pattern) => {
    const body = pattern
      .replace(/^\.?\/|\/$/g, "")
      .replace(/\*\*\/?|[*?]|[^*?]+/g, (part) => wildcards[part] ?? escapeRegExp(part));
    return new RegExp(`${/^\.?\//.test(pattern) ? "^" : "(?:^|/)"}${body}(?:/|$)`, "s");
  });
  return (path) => expressions.some((expression) => expression.test(path));
}
