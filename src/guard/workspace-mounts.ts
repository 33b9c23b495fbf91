import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { packageFile } from "../protocol/package.js";
import { resolveFrom } from "../protocol/state-dir.js";
import type { WorkspaceSandbox } from "../settings/settings.js";
import type { Launch } from "./launch.js";

/** Replaced by empty ones. They are where services listen, and a socket takes connections on a read-only mount too. */
const PRIVATE = ["/tmp", "/var/tmp"];
const HIDDEN = ["/run"];

export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(join(directory, "/"));
}

function existing(paths: string[]): string[] {
  return [...new Set(paths.filter(existsSync).map((path) => realpathSync(path)))];
}

/** The real paths of the project and of what else the host lets a command write. */
export function writableRoots({ project, env }: Launch, { writable = [] }: WorkspaceSandbox): string[] {
  const extra = writable
    .map((path) => resolveFrom(project, path, env.HOME))
    // What lies in the project is writable already, and a command could turn it into a link to anywhere.
    .filter((path) => !isWithin(path, project));
  const missing = extra.find((path) => !existsSync(path));
  if (missing) throw new Error(`sandbox.writable names ${missing}, which does not exist.`);
  const roots = [project, ...extra].map((path) => realpathSync(path));
  if (roots.includes("/")) {
    throw new Error("the whole file system would be writable. Start in the project's directory.");
  }
  return roots;
}

/** Bubblewrap's arguments for the file system. A later mount covers an earlier one. */
export function mounts(launch: Launch, roots: string[], network: boolean): string[] {
  const emptied = existing([...PRIVATE, ...HIDDEN]);
  const isEmptied = (path: string): boolean => emptied.some((directory) => isWithin(path, directory));
  const cwd = realpathSync(launch.cwd);
  if (isEmptied(cwd) && !roots.some((root) => isWithin(cwd, root))) {
    throw new Error(`${cwd} is outside the project, in a directory that the sandbox replaces.`);
  }

  const secrets = existing([launch.stateDir, ...(launch.otherStateDirs ?? [])]);
  const enclosed = roots.find((root) => secrets.some((secret) => isWithin(root, secret)));
  if (enclosed) throw new Error(`${enclosed} is within Hawser's own state, which the sandbox hides.`);
  // Name resolution and NixOS's programs live under /run.
  const system = ["/run/current-system", ...(network ? existing(["/etc/resolv.conf"]) : [])];
  // A warm handler and an audit run Hawser's own code inside, wherever it is installed.
  const own = existing([process.execPath, packageFile("dist"), packageFile("package.json")]);
  const readable = [...system, ...own.filter(isEmptied)];

  return [
    ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    emptied.map((path) => ["--tmpfs", path]),
    readable.map((path) => ["--ro-bind-try", path, path]),
    [...roots, ...secrets.flatMap((secret) => writableParents(secret, roots))]
      .sort()
      .map((path) => ["--bind", path, path]),
    secrets.map((path) => ["--tmpfs", path]),
    (launch.reachable ?? []).map((path) => ["--bind", path, join(realpathSync(dirname(path)), basename(path))]),
    [...secrets, ...existing(HIDDEN).filter((path) => !roots.includes(path))].map((path) => ["--remount-ro", path]),
    ["--chdir", cwd],
  ].flat(2);
}

/** A mount point cannot be renamed, so mounting these keeps a command from moving the state aside for its own. */
function writableParents(path: string, roots: string[]): string[] {
  const parent = dirname(path);
  return roots.some((root) => isWithin(parent, root)) ? [parent, ...writableParents(parent, roots)] : [];
}
