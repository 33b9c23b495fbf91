import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../../src/protocol/package.js";

/** A directory with a `hawser` program in it. */
export function installHawser(dir) {
  const bin = join(dir, "bin");
  mkdirSync(bin, { recursive: true });
  writeFileSync(
    join(bin, "hawser"),
    `#!/bin/sh\nexec ${process.execPath} ${packageFile("dist/cli/hawser.cjs")} "$@"\n`,
  );
  chmodSync(join(bin, "hawser"), 0o755);
  return bin;
}
