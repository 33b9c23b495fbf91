import { chmodSync, mkdirSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { HawserError, messageOf } from "./errors.js";

/** The shortest `sun_path` of the supported systems, less its final NUL. */
const MAX_SOCKET_PATH_BYTES = 103;

/** Makes sure that the state directory exists and is this user's alone, and says where its keeper listens. */
export function prepareStateDir(stateDir: string): { socketPath: string } {
  const { dev, ino } = privateDirectory(stateDir);
  const socketPath = join(stateDir, "keeper.sock");
  if (Buffer.byteLength(socketPath) <= MAX_SOCKET_PATH_BYTES) return { socketPath };

  // Not TMPDIR: every caller must find the same place, whatever its environment.
  const shortDir = `/tmp/hawser-${process.geteuid?.()}`;
  privateDirectory(shortDir);
  return { socketPath: join(shortDir, `${dev}-${ino}.sock`) };
}

export function settingsFileIn(stateDir: string): string {
  return join(stateDir, "config.json");
}

/** A path from the settings, which may start with `~`. */
export function resolveFrom(base: string, path: string): string {
  return resolve(base, path.replace(/^~(?=\/|$)/, homedir));
}

function privateDirectory(path: string): Stats {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const stats = statSync(path);
    if (stats.uid !== process.geteuid?.()) throw new Error(`it belongs to another user (uid ${stats.uid})`);
    if ((stats.mode & 0o077) !== 0) chmodSync(path, 0o700);
    return stats;
  } catch (cause) {
    const message = `Cannot keep state in ${path}: ${messageOf(cause)}. Set HAWSER_HOME to a directory of your own.`;
    throw new HawserError("state_dir_refused", message, { cause });
  }
}
