import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratch } from "../support/scratch.js";
import { confined, outside, sandboxTest, visibleDirectory } from "./workspace-support.js";

const FIRST = "git init -q -b main; echo 1 > a; git add -A; git commit -qm first";
const WORK =
  "set -e; git switch -qc topic; echo 2 > a; git stash -qu; git stash pop -q; git commit -qam second; git gc -q; git clean -fdq";

function repository(setup = "", files = {}) {
  const dir = scratch(files);
  outside(`${FIRST}; ${setup}`, dir);
  return dir;
}

/** The files that a command could not append to. */
async function unwritable(files, dir, options) {
  const { stdout } = await confined(
    `for f in ${files.join(" ")}; do echo '#' >> $f || echo $f; done`,
    dir,
    {},
    options,
  );
  return stdout.split("\n").filter(Boolean);
}

sandboxTest("everyday git works, and the sandbox leaves nothing in the project", async () => {
  const dir = repository();
  const result = await confined(`${WORK}; git worktree add -q inner; git worktree list >/dev/null`, dir);
  expect(result).toMatchObject({ status: 0, stderr: "", denial: undefined });
  expect(await confined("git worktree remove inner", dir)).toMatchObject({ status: 0, stderr: "" });
  expect([outside("git log --format=%s", dir), readdirSync(dir)]).toEqual(["second\nfirst\n", [".git", "a"]]);
});

sandboxTest("hooks, git's config and agent hosts' settings are read-only", async () => {
  const settings = [".claude/settings.json", ".codex/config.toml", ".mcp.json", ".vscode/tasks.json"];
  const dir = repository("rm -r .git/hooks", Object.fromEntries(settings.map((name) => [name, ""])));
  const files = [".git/hooks/pre-commit", ".git/config", ".claude/settings.local.json", ...settings];
  expect(await unwritable([...files, "a"], dir)).toEqual(files);
  await confined("mv .git aside; mv .claude aside; rm .mcp.json", dir);
  expect([existsSync(join(dir, "aside")), existsSync(join(dir, ".mcp.json"))]).toEqual([false, true]);
});

sandboxTest("they stay so while the repository is damaged", async () => {
  expect(await unwritable([".git/hooks/pre-commit"], repository("rm .git/HEAD"))).toHaveLength(1);
});

sandboxTest("a denial names the setting that allows it, and that setting does", async () => {
  const dir = repository();
  for (const [command, path] of [
    ["echo x > .git/hooks/pre-push", ".git/hooks"],
    ["git config user.name other", ".git/config"],
  ]) {
    expect((await confined(command, dir)).denial).toContain(`\`sandbox.writable: ["${path}"]\``);
    expect(await confined(command, dir, {}, { writable: [path] })).toMatchObject({ status: 0, denial: undefined });
  }
});

sandboxTest("hooks and config that are kept elsewhere are read-only too", async () => {
  const files = [".husky/pre-commit", ".husky/_/h", "scripts/check", "shared.config"];
  const setup =
    "git config core.hooksPath .husky/_; git config include.path ../shared.config; ln -s ../../scripts/check .git/hooks/pre-push";
  expect(await unwritable(files, repository(setup, Object.fromEntries(files.map((name) => [name, ""]))))).toEqual(
    files,
  );
});

sandboxTest("settings that a command creates are reported, and read-only from then on", async () => {
  const dir = repository();
  expect((await confined("echo {} > .mcp.json", dir)).denial).toContain("in effect outside the sandbox: .mcp.json.");
  expect(await unwritable([".mcp.json"], dir)).toEqual([".mcp.json"]);
});

for (const [where, directory] of [
  ["in /tmp", scratch],
  ["elsewhere", visibleDirectory],
]) {
  sandboxTest(`a commit works in a linked worktree ${where}, and the other checkouts stay as they are`, async () => {
    const dir = directory({ "main/a": "" });
    const [main, linked] = [join(dir, "main"), join(dir, "linked")];
    outside(`${FIRST}; git worktree add -q ../linked; git worktree add -q ../other`, main);
    expect(await confined(`${WORK}; git worktree prune`, linked)).toMatchObject({ status: 0, stderr: "" });
    expect(outside("git log --format=%s topic; git -C ../other status -sb", main)).toBe("second\nfirst\n## other\n");

    const controls = ["config", "hooks/pre-commit", "worktrees/linked/commondir"].map((name) => `../main/.git/${name}`);
    expect(await unwritable([".git", ...controls], linked)).toEqual([".git", ...controls]);
    await confined("echo changed > ../main/a", linked);
    expect(readFileSync(join(main, "a"), "utf8")).toBe("1\n");
  });
}

sandboxTest("a commit works in a submodule, whose hooks are read-only from above too", async () => {
  const dir = repository(`git -c protocol.file.allow=always submodule -q add ${repository()} libs/one`);
  expect(await confined(WORK, join(dir, "libs/one"))).toMatchObject({ status: 0, stderr: "" });
  const hook = ".git/modules/libs/one/hooks/pre-commit";
  expect(await unwritable([hook], dir)).toEqual([hook]);
});

sandboxTest("a .git that a command wrote opens no other repository", async () => {
  const [dir, other] = [scratch(), visibleDirectory()];
  outside(FIRST, other);
  await confined(`echo 'gitdir: ${other}/.git' > .git`, dir);
  expect((await confined("git branch intruder", dir)).denial).toContain("outside the project");
  expect(outside("git branch --list intruder", other)).toBe("");
});
