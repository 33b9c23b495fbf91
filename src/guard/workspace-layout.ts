// Decides what a sandboxed command sees of the file system, as a list of rules. Everything is readable, and then, in
// this order: the temporary directories are replaced, the project is made writable, credentials are hidden, what would
// run outside is protected, the settings' exceptions are made, and Hawser's own state is hidden with no exception.
// The same rules give bubblewrap's arguments and, later, the reason for a denial.
import { existsSync, mkdirSync, statSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { packageFile } from "../protocol/package.js";
import { realPathOf } from "../protocol/real-path.js";
import { resolveFrom } from "../protocol/state-dir.js";
import type { WorkspaceSandbox } from "../settings/settings.js";
import type { Launch } from "./launch.js";
import { credentialPaths, listeningSockets, registrySettings } from "./workspace-credentials.js";
import { gitPathsOf } from "./workspace-git.js";
import { existing, isVisible, isWithin, type Rule, ruleAt } from "./workspace-mounts.js";

export interface Layout {
  rules: Rule[];
  project: string;
  cwd: string;
  /** The caller's own, whatever `HOME` the command is given. */
  home: string;
  /** The repository's directory, if it is writable. */
  gitStore: string | undefined;
  /** What would be protected if it existed. A mount needs a mount point, and making one would litter the project. */
  unprotected: Set<string>;
}

const TEMPORARY = ["/tmp", "/var/tmp"];

/** Agent hosts and editors run the hooks, servers and tasks that these name. */
const HOST_SETTINGS = [
  ...[".claude", ".codex", ".gemini", ".opencode", ".pi", ".cursor", ".vscode"],
  ...[".mcp.json", "opencode.json", "opencode.jsonc"],
];

export function layoutOf(launch: Launch, sandbox: WorkspaceSandbox): Layout {
  const [project, cwd] = [realPathOf(launch.project), realPathOf(launch.cwd)];
  const home = launch.home || homedir();
  const homes = existing([home, ...accountHome()]);
  const git = gitPathsOf(project, home);
  const own = git.store ? [project, git.store] : [project];
  const resolved = (paths: string[] = []): string[] => paths.map((path) => resolveFrom(project, path, home));
  // A command could turn a path in the project into a link to anywhere.
  const leadsOut = (path: string): boolean =>
    [launch.project, ...own].some((root) => isWithin(path, root)) &&
    !own.some((root) => isWithin(realPathOf(path), root));
  const exceptions = (paths?: string[]): string[] =>
    resolved(paths)
      .filter((path) => !leadsOut(path))
      .map(realPathOf);
  const [writable, readable] = [exceptions(sandbox.writable), exceptions(sandbox.readable)];
  const roots = [...own, ...writable.filter((path) => !own.some((root) => isWithin(path, root)))];
  for (const root of roots) checkRoot(root, homes, root === project);

  const rules: Rule[] = [];
  const add = (
    access: Rule["access"],
    paths: string[],
    applies: (present: Rule, path: string) => boolean = () => true,
  ): void => {
    for (const path of existing(paths)) {
      if (applies(ruleAt(path, rules), path))
        rules.push({ path, access, isFile: !statSync(path, { throwIfNoEntry: false })?.isDirectory() });
    }
  };
  const isOutside = ({ access }: Rule): boolean => access === "read";
  const isUnnamed = (path: string): boolean => !writable.includes(path) && !readable.includes(path);

  add("temporary", TEMPORARY);
  add("hidden", ["/run"]);
  // NixOS's programs are reached through this link.
  rules.push({ path: "/run/current-system", access: "read" });
  add("write", roots);
  add("read", [...neededFiles(sandbox), ...git.worktrees], (present) => !isVisible(present));
  add("read", readable, (present) => !isVisible(present));

  const isExposed = (present: Rule, path: string): boolean =>
    isVisible(present) && isUnnamed(path) && !own.some((root) => isWithin(path, root));
  add("hidden", credentialPaths(homes, launch.env), isExposed);
  for (const { path, substitute } of registrySettings(homes, launch.stateDir)) {
    add("hidden", [path], isExposed);
    const rule = ruleAt(realPathOf(path), rules);
    if (rule.access === "hidden" && rule.isFile) rule.substitute = substitute;
  }
  add(
    "hidden",
    listeningSockets(),
    (present, path) => isOutside(present) && present.path === "/" && isUnnamed(path) && !isWithin(path, "/dev"),
  );
  add("hidden", resolved(sandbox.hidden), isVisible);

  if (git.store) ensureHooksDirectory(git.store);
  const guarded = [...git.controls, ...HOST_SETTINGS.map((name) => join(project, name)), ...resolved(sandbox.readOnly)];
  const needsProtection = ({ access }: Rule, path: string): boolean =>
    access === "write" && path !== project && !writable.includes(path);
  add("protected", guarded, needsProtection);
  add("read", readable, (present) => !isVisible(present));
  add("write", writable, ({ access }) => access !== "write");

  const states = existing([launch.stateDir, ...(launch.otherStateDirs ?? [])]);
  const enclosed = [...roots, ...readable].find((path) => states.some((state) => isWithin(path, state)));
  if (enclosed) throw new Error(`${enclosed} is within Hawser's own state, which the sandbox hides.`);
  add("state", states);
  for (const path of launch.reachable ?? []) rules.push({ path: realPathOf(path), access: "write" });

  if (!isVisible(ruleAt(cwd, rules))) {
    throw new Error(`${cwd} is outside the project, in a directory that the sandbox replaces.`);
  }
  const unprotected = guarded.filter((path) => !existsSync(path) && needsProtection(ruleAt(path, rules), path));
  return { rules, project, cwd, home, gitStore: git.store, unprotected: new Set(unprotected) };
}

function checkRoot(root: string, homes: string[], isProject: boolean): void {
  if (!existsSync(root))
    throw new Error(`${isProject ? "the project is" : "sandbox.writable names"} ${root}, which does not exist.`);
  const home = homes.find((path) => isWithin(path, root));
  if (root !== "/" && !home) return;
  const what = root === "/" ? "the whole file system" : `the whole home directory ${home}`;
  const remedy = isProject
    ? `The project is ${root}. Start in a project's own directory, and if a repository above it is taken for the project, run \`git init\` there.`
    : `In sandbox.writable, name only the directories within ${root} that are needed.`;
  throw new Error(`${what} would be writable. ${remedy}`);
}

function accountHome(): string[] {
  try {
    return [userInfo().homedir];
  } catch {
    // A container may run under a user id that has no account.
    return [];
  }
}

/** What must be seen even where it lies in a directory that is replaced. */
function neededFiles({ network }: WorkspaceSandbox): string[] {
  // A warm handler and an audit run Hawser's own code inside. Name resolution often lives under /run.
  return [process.execPath, packageFile("dist"), packageFile("package.json"), ...(network ? ["/etc/resolv.conf"] : [])];
}

/** So that there is something to protect. An empty one changes nothing for git. */
function ensureHooksDirectory(gitStore: string): void {
  try {
    mkdirSync(join(gitStore, "hooks"), { recursive: true });
  } catch {
    // Then the command cannot make it either.
  }
}
