// Installs and builds whatever is missing or outdated. It runs before any package is there, so it is plain JavaScript.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const newestIn = (dir) => Math.max(...readdirSync(dir, { recursive: true }).map((file) => modified(join(dir, file))));
// Stdout is left to the command that follows.
const npm = (...args) => execFileSync("npm", args, { stdio: ["ignore", 2, 2] });

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  npm("ci", "--global=false", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
}
if (modified("dist/cli/hawser.cjs") < newestIn("src")) npm("run", "--global=false", "--silent", "build");
