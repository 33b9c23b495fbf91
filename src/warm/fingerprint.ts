import { createHash } from "node:crypto";
import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { readable } from "./readable.js";

/** How much of a path counts: what is there, and beyond that a file's content or a directory's entries. */
export type Detail = "presence" | "content" | "entries";

/** A path as it was just before a worker looked at it. */
export interface Dependency {
  path: string;
  detail: Detail;
  stamp: string;
  /** Kept while the file is so new that another write could leave its timestamps as they are. */
  digest?: string;
}

/** Longer than a tick of the coarsest file system's clock. */
const SETTLING_MS = 2500;

// Bound now, because a worker goes on to intercept these functions.
const disk = { stat: statSync, read: readFileSync, list: readdirSync, locate: realpathSync.native };

export function fingerprint(path: string, detail: Detail = "content"): Dependency {
  const now = Date.now();
  const stats = statOf(path);
  const digest = detail === "presence" || isSettled(stats, now) ? undefined : digestOf(path);
  return { path, detail, stamp: stampOf(path, stats, detail), digest };
}

export function hasChanged(dependency: Dependency): boolean {
  const { path, detail, stamp, digest } = dependency;
  const now = Date.now();
  const stats = statOf(path);
  if (stampOf(path, stats, detail) !== stamp) return true;
  if (digest === undefined) return false;
  if (digestOf(path) !== digest) return true;
  if (isSettled(stats, now)) dependency.digest = undefined;
  return false;
}

function isSettled(stats: Stats | undefined, now: number): boolean {
  return !stats?.isFile() || now - stats.ctimeMs > SETTLING_MS;
}

function stampOf(path: string, stats: Stats | undefined, detail: Detail): string {
  if (!stats) return "absent";
  if (detail === "presence") return `${stats.isFile()} ${readable(() => disk.locate(path))}`;
  if (stats.isFile()) return `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  return detail === "entries" ? `entries ${readable(() => hash(disk.list(path).join("/")))}` : "present";
}

const statOf = (path: string): Stats | undefined => readable(() => disk.stat(path, { throwIfNoEntry: false }));
const digestOf = (path: string): string => readable(() => hash(disk.read(path))) ?? "unreadable";
const hash = (data: string | Buffer): string => createHash("sha256").update(data).digest("base64");
