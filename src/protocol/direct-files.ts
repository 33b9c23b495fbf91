// Where direct mode keeps its logs and records: in the state directory, or where a sandbox allows, a temporary one.
import { closeSync, lstatSync, mkdirSync, openSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const RECORD_SUFFIX = ".json";

/** The first place that can be written, made if need be. */
export function writableDirectDir(stateDir: string): string | undefined {
  return placesFor(stateDir).find((directory) => {
    try {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      if (!isPrivate(directory)) return false;
      // Only a real write tells: `access` does not ask Landlock.
      closeSync(openSync(join(directory, "writable"), "a", 0o600));
      return true;
    } catch {
      return false;
    }
  });
}

/** The files of the records whose job's id starts with `prefix`. */
export function directRecords(stateDir: string, prefix: string): string[] {
  return placesFor(stateDir).flatMap((directory) => {
    try {
      const names = isPrivate(directory) ? readdirSync(directory) : [];
      return names
        .filter((name) => name.startsWith(prefix) && name.endsWith(RECORD_SUFFIX))
        .map((name) => join(directory, name));
    } catch {
      return [];
    }
  });
}

function placesFor(stateDir: string): string[] {
  const temporary = [...new Set([tmpdir(), "/tmp"])].map((base) => join(base, `hawser-direct-${process.geteuid?.()}`));
  return [join(stateDir, "direct"), ...temporary];
}

/** Anyone can make a directory or a link of this name in `/tmp`. */
function isPrivate(directory: string): boolean {
  const stats = lstatSync(directory);
  return stats.isDirectory() && stats.uid === process.geteuid?.() && (stats.mode & 0o077) === 0;
}
