import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { locate } from "../../src/client/locate.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

const commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first";

for (const [name, setup, root] of [
  ["an empty .git directory is no repository", "mkdir a/.git", "a/b"],
  ["a repository is found beyond an empty .git directory", "git init -q; mkdir a/.git", "."],
  ["a .git directory with a damaged HEAD is no repository", "git init -q a; echo junk > a/.git/HEAD", "a/b"],
  ["a .git directory without objects is no repository", "git init -q a; rm -r a/.git/objects", "a/b"],
  ["a .git file that leads nowhere ends the search", "git init -q; echo 'gitdir: gone' > a/.git", "a/b"],
  ["an empty .git file ends the search", "git init -q; : > a/.git", "a/b"],
  ["a repository with no commit is one", "git init -q a", "a"],
  ["so is one whose HEAD is a link", "git init -q a; ln -sf refs/heads/main a/.git/HEAD", "a"],
  ["so is one with a separate git directory", "git init -q --separate-git-dir store a", "a"],
  ["so is a linked worktree", `git init -q; ${commit}; rm -r a; git worktree add -q --detach a; mkdir a/b`, "a"],
]) {
  testWith("git")(name, () => {
    const dir = scratch({ "a/b/file": "" });
    execFileSync("sh", ["-ec", setup], { cwd: dir });
    const cwd = join(dir, "a/b");
    const byGit = spawnSync("git", ["rev-parse", "--show-toplevel"], { cwd, encoding: "utf8" }).stdout.trim();
    expect([locate({ root: cwd }).project, byGit || cwd]).toEqual([join(dir, root), join(dir, root)]);
  });
}

testWith("git")("the search ends below GIT_CEILING_DIRECTORIES", ({ onTestFinished }) => {
  const dir = scratch({ "a/file": "" });
  execFileSync("git", ["init", "-q", dir]);
  vi.stubEnv("GIT_CEILING_DIRECTORIES", dir);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(locate({ root: join(dir, "a") }).project).toBe(join(dir, "a"));
});
