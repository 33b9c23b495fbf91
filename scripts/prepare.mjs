// Builds the package when it is packed or installed from git.
import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

await import("./ready.mjs");

const { npm_config_global: global, npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: fromGit } = process.env;
if (global === "true" && fromGit) restoreGlobalDirectory(join(prefix, "lib/node_modules/hawser"));

/**
 * For a global install from git, npm 11 prepares its temporary clone by linking it into the global directory, over the
 * dependencies that it has just unpacked there. It then deletes the clone. This puts a real directory back.
 */
function restoreGlobalDirectory(installed) {
  const isLink = lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!isLink || realpathSync(installed) !== process.cwd()) return;
  const { name, version, dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  rmSync(installed);
  mkdirSync(installed);
  writeFileSync(join(installed, "package.json"), JSON.stringify({ name, version, dependencies }));
  const flags = ["--global=false", "--prefix", installed, "--no-package-lock", "--ignore-scripts", "--no-audit"];
  execFileSync("npm", ["install", ...flags], { cwd: installed, stdio: ["ignore", 2, 2] });
}
