import { createHash } from "node:crypto";
import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { readable } from "./readable.js";

/** A path as it was just before a worker looked at it. */
export interface Dependency {
  path: string;
  /** Whether a directory's entries count, and not only its being there. */
  listed: boolean;
  stamp: string;
  /** Kept while the file is so new that another write could leave its timestamps as they are. */
  digest?: string;
}

/** Longer than a tick of the coarsest file system's clock. */
const SETTLING_MS = 2500;

// Bound now, because a worker goes on to intercept these functions.
const disk = { stat: statSync, read: readFileSync, list: readdirSync };

export function fingerprint(path: string, listed = false): Dependency {
  const now = Date.now();
  const stats = statOf(path);
  const digest = isSettled(stats, now) ? undefined : digestOf(path);
  return { path, listed, stamp: stampOf(path, stats, listed), digest };
}

export function hasChanged(dependency: Dependency): boolean {
  const { path, listed, stamp, digest } = dependency;
  const now = Date.now();
  const stats = statOf(path);
  if (stampOf(path, stats, listed) !== stamp) return true;
  if (digest === undefined) return false;
  if (digestOf(path) !== digest) return true;
  if (isSettled(stats, now)) dependency.digest = undefined;
  return false;
}

function isSettled(stats: Stats | undefined, now: number): boolean {
  return !stats?.isFile() || now - stats.ctimeMs > SETTLING_MS;
}

function stampOf(path: string, stats: Stats | undefined, listed: boolean): string {
  if (!stats) return "absent";
  if (stats.isFile()) return `${stats.dev} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  return listed ? `entries ${readable(() => hash(disk.list(path).join("/")))}` : "present";
}

const statOf = (path: string): Stats | undefined => readable(() => disk.stat(path, { throwIfNoEntry: false }));
const digestOf = (path: string): string => readable(() => hash(disk.read(path))) ?? "unreadable";
const hash = (data: string | Buffer): string => createHash("sha256").update(data).digest("base64");
