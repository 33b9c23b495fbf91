import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";

/** What a sandboxed command may do at a real path and below it. The deepest rule wins, and of equals the last. */
export interface Rule {
  path: string;
  /**
   * `write` and `read` show the real thing, and `protected` is `read` within what is writable. `temporary` is an empty
   * directory of the job's own. `hidden` is an empty directory or an unreadable file, and `state` is that for good.
   */
  access: "write" | "read" | "protected" | "temporary" | "hidden" | "state";
  isFile?: boolean;
  /** A file that is shown in place of a hidden one. */
  substitute?: string;
}

const ROOT: Rule = { path: "/", access: "read" };

export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.endsWith("/") ? directory : `${directory}/`);
}

/** The real paths of those that exist. */
export function existing(paths: string[]): string[] {
  return [...new Set(paths.filter(existsSync).flatMap(resolveLinks))];
}

function resolveLinks(path: string): string[] {
  try {
    return [realpathSync.native(path)];
  } catch {
    // It has just been deleted.
    return [];
  }
}

/** Resolves the links in as much of a path as exists. */
export function ruleAt(path: string, rules: Rule[]): Rule {
  return rules.reduce(
    (best, rule) => (rule.path.length >= best.path.length && isWithin(path, rule.path) ? rule : best),
    ROOT,
  );
}

export function isVisible({ access }: Rule): boolean {
  return access === "write" || access === "read" || access === "protected";
}

/** Bubblewrap's arguments for the file system. A later mount covers an earlier one, so parents come first. */
export function mountArguments(rules: Rule[]): string[] {
  const byPath = new Map(
    [...rules.flatMap((rule) => anchorsOf(rule, rules)), ...rules].map((rule) => [rule.path, rule]),
  );
  const ordered = [...byPath.values()].sort((a, b) => a.path.length - b.path.length);
  const sealed = ordered.filter(({ access, isFile }) => (access === "hidden" || access === "state") && !isFile);
  return [
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...ordered.flatMap(mountOf),
    // Last, since mount points are made in them.
    ...sealed.flatMap(({ path }) => ["--remount-ro", path]),
  ];
}

function mountOf({ path, access, isFile, substitute }: Rule): string[] {
  if (access === "write") return ["--bind", path, path];
  if (access === "read" || access === "protected") return ["--ro-bind-try", path, path];
  // A device cannot be opened on such a mount, so this is "Permission denied" and not an empty file.
  return isFile ? ["--ro-bind", substitute ?? "/dev/null", path] : ["--tmpfs", path];
}

/** A mount point cannot be renamed. Mounting these keeps a command from moving a guarded path aside for its own. */
function anchorsOf({ path, access }: Rule, rules: Rule[]): Rule[] {
  const anchors: Rule[] = [];
  if (access === "write") return anchors;
  for (let parent = dirname(path); ruleAt(parent, rules).access === "write"; parent = dirname(parent)) {
    anchors.push({ path: parent, access: "write" });
  }
  return anchors;
}
