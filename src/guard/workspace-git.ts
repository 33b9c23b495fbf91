import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { realPathOf } from "../protocol/real-path.js";
import { resolveFrom } from "../protocol/state-dir.js";
import { readGitFile, repositoryAt } from "../settings/repository.js";
import { isWithin } from "./workspace-mounts.js";

/** What a sandbox must know of the project's repository. The paths need not exist. */
export interface GitPaths {
  /** The directory that a commit writes to. In a linked worktree or a submodule, it lies outside the project. */
  store?: string;
  /** What makes git run a program, or look elsewhere for what does. */
  controls: string[];
  /** The `.git` files of the repository's worktrees. Git prunes a worktree whose file it cannot see. */
  worktrees: string[];
}

export function gitPathsOf(project: string, home: string): GitPaths {
  const repository = repositoryAt(project);
  const entry = join(project, ".git");
  // A command could damage the repository, write a hook in the next, and repair it.
  if (!repository) return { controls: controlsIn(entry), worktrees: [] };
  const [gitDir, store] = [realPathOf(repository.gitDir), realPathOf(repository.commonDir)];
  const linked = entriesOf(join(store, "worktrees")).map((dir) => ({
    dir,
    entry: realPathOf(resolve(dir, readGitFile(join(dir, "gitdir")))),
  }));

  // A command could have written a `.git` that names any repository. So the repository must name the project too.
  const isOwn =
    isWithin(store, project) ||
    linked.some((worktree) => worktree.dir === gitDir && worktree.entry === entry) ||
    settingsOf(store, "worktree").some((path) => realPathOf(resolve(store, path)) === project);
  // A worktree within the project is the command's to remove.
  const kept = linked.filter((worktree) => !isWithin(worktree.entry, project));
  const hooks = settingsOf(store, "hooksPath").map((path) => resolveFrom(project, path, home));
  return {
    store: isOwn ? store : undefined,
    controls: [
      ...(gitDir === realPathOf(entry) ? [] : [entry]),
      ...[store, gitDir, ...kept.map(({ dir }) => dir), ...submodulesIn(join(store, "modules"))].flatMap(controlsIn),
      ...settingsOf(store, "path").map((included) => resolveFrom(store, included, home)),
      // Husky's hooks in `.husky/_` run the scripts beside that directory.
      ...hooks.map((path) => (path.endsWith("/.husky/_") ? dirname(path) : path)),
    ],
    worktrees: linked.map((worktree) => worktree.entry).filter((path) => path.endsWith("/.git")),
  };
}

function controlsIn(gitDir: string): string[] {
  // A hook is often a link to a script in the project.
  const links = entriesOf(join(gitDir, "hooks"), "isSymbolicLink");
  return [...["hooks", "config", "config.worktree", "commondir", "gitdir"].map((name) => join(gitDir, name)), ...links];
}

/** A submodule's name may have slashes in it, and it may have submodules of its own. */
function submodulesIn(directory: string): string[] {
  return entriesOf(directory).flatMap((dir) =>
    readGitFile(join(dir, "HEAD")) ? [dir, ...submodulesIn(join(dir, "modules"))] : submodulesIn(dir),
  );
}

/** The values of a key, in any section of the repository's config. */
function settingsOf(gitDir: string, key: string): string[] {
  const lines = readGitFile(join(gitDir, "config")).matchAll(
    new RegExp(`^\\s*${key}\\s*=[ \\t]*(?:"(.+)"|([^#;\\n]+))`, "gim"),
  );
  return [...lines].map(([, quoted, plain = ""]) => quoted ?? plain.trim());
}

function entriesOf(directory: string, kind: "isDirectory" | "isSymbolicLink" = "isDirectory"): string[] {
  try {
    const entries = readdirSync(directory, { withFileTypes: true });
    return entries.filter((entry) => entry[kind]()).map(({ name }) => join(directory, name));
  } catch {
    return [];
  }
}
