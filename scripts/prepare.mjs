// Builds the package when it is packed or installed from git.
import { cpSync, lstatSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";

await import("./ready.mjs");

// For a global install from git, npm 11 prepares its temporary clone by linking it into the global directory. It then
// unpacks the package through that link and deletes the clone. A real directory in place of the link survives.
const { npm_config_global: global, npm_config_global_prefix: prefix, _PACOTE_NO_PREPARE_: cloning } = process.env;
if (global === "true" && cloning) {
  const installed = join(prefix, "lib/node_modules/hawser");
  if (lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(installed) === process.cwd()) {
    rmSync(installed);
    cpSync("package.json", join(installed, "package.json"));
  }
}
