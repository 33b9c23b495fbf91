import { existsSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";

export interface Repository {
  /** The top of the working tree. */
  root: string;
  /** Where this working tree's `HEAD` and index are. */
  gitDir: string;
  /** Where the objects, refs, hooks and config are. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

const VALID_HEAD = /^(ref:\s*refs\/|[0-9a-f]{40})/i;

/** The repository around a directory, by git's own rules. Running git would cost more than most jobs do. */
export function findRepository(directory: string): Repository | undefined {
  const found = repositoryAt(directory);
  const parent = dirname(directory);
  // Git looks past a `.git` directory that is no repository, and stops at a `.git` file that leads to none.
  if (found || parent === directory || isFile(join(directory, ".git"))) return found;
  return process.env.GIT_CEILING_DIRECTORIES?.split(delimiter).includes(parent) ? undefined : findRepository(parent);
}

/** The repository whose working tree begins exactly here. */
export function repositoryAt(root: string): Repository | undefined {
  const entry = join(root, ".git");
  if (!existsSync(entry)) return undefined;
  const target = isFile(entry) ? /^gitdir: (.+)/.exec(readGitFile(entry))?.[1] : entry;
  if (!target) return undefined;
  const gitDir = resolve(root, target);
  const commonDir = resolve(gitDir, readGitFile(join(gitDir, "commondir")));
  const isValid = hasHead(gitDir) && ["objects", "refs"].every((name) => existsSync(join(commonDir, name)));
  return isValid ? { root, gitDir, commonDir } : undefined;
}

/** The text of one of git's small files, or nothing. */
export function readGitFile(path: string): string {
  try {
    return isFile(path) ? readFileSync(path, "utf8").trimEnd() : "";
  } catch {
    return "";
  }
}

function hasHead(gitDir: string): boolean {
  const head = join(gitDir, "HEAD");
  try {
    return VALID_HEAD.test(readGitFile(head)) || readlinkSync(head).startsWith("refs/");
  } catch {
    return false;
  }
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}
