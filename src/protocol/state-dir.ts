import { chmodSync, lstatSync, mkdirSync, statSync, symlinkSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { HawserError, messageOf } from "./errors.js";

/** The shortest `sun_path` of the supported systems, less its final NUL. */
const MAX_SOCKET_PATH_BYTES = 103;

const MISNAMED_SETTINGS = ["config.jsonc", "config.json5", "config.yaml", "config.yml", "config.toml"];

/** Makes sure that the state directory exists and is this user's alone. */
export function prepareStateDir(path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const { uid, mode } = statSync(path);
    if (uid !== process.geteuid?.()) throw new Error(`it belongs to another user (uid ${uid})`);
    if ((mode & 0o077) !== 0) chmodSync(path, 0o700);
  } catch (cause) {
    const message = `Cannot keep state in ${path}: ${messageOf(cause)}. Set HAWSER_HOME to a directory of your own.`;
    throw new HawserError("state_dir_refused", message, { cause });
  }
}

export function socketIn(stateDir: string): string {
  return join(stateDir, "keeper.sock");
}

/** Gives `use` a path to the keeper's socket that is short enough to listen on or connect to. */
export async function withSocketPath<Result>(
  stateDir: string,
  use: (path: string) => Promise<Result>,
): Promise<Result> {
  if (Buffer.byteLength(socketIn(stateDir)) <= MAX_SOCKET_PATH_BYTES) return use(socketIn(stateDir));
  // Not in TMPDIR, which may be the very path that is too long.
  const shortcut = `/tmp/hawser-${crypto.randomUUID()}`;
  symlinkSync(stateDir, shortcut);
  return use(socketIn(shortcut)).finally(() => unlinkSync(shortcut));
}

export function lockIn(stateDir: string): string {
  return join(stateDir, "keeper.lock");
}

export function traceFileIn(stateDir: string): string {
  return join(stateDir, "trace.log");
}

export function settingsFileIn(stateDir: string): string {
  return join(stateDir, "config.json");
}

/** The state directory's settings file, if it has one. A policy that cannot be found must not pass for none. */
export function findSettingsFile(stateDir: string): string | undefined {
  // A link that leads nowhere counts, and fails when it is read.
  const isThere = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  const file = settingsFileIn(stateDir);
  if (isThere(file)) return file;
  const misnamed = MISNAMED_SETTINGS.map((name) => join(stateDir, name)).find(isThere);
  if (!misnamed) return undefined;
  throw new HawserError("invalid_settings", `${misnamed} would be ignored. The settings belong in ${file}, as JSON.`);
}

/** A path from the settings, which may start with `~`. */
export function resolveFrom(base: string, path: string, home?: string): string {
  return resolve(
    base,
    path.replace(/^~(?=\/|$)/, () => home || homedir()),
  );
}
