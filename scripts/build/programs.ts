import { chmodSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { build, type Plugin } from "esbuild";

// Node's ES module loader alone costs a third of `node -e 0`, and each module adds to that. So what a caller waits for
// starts from one CommonJS file.

await bundle("dist/cli/main.js", "dist/cli/hawser.cjs", ["start-keeper.js"]);
await bundle("dist/keeper/main.js", "dist/keeper/keeper.cjs", [
  "keeper.js",
  "process/load.js",
  "linux/index.js",
  "portable/index.js",
  "output/redactor.js",
]);
chmodSync("dist/cli/hawser.cjs", 0o755);

/** Of the modules that load on first use, only those `neededEarly` go into the file. */
async function bundle(entry: string, outfile: string, neededEarly: string[]): Promise<void> {
  const leaveTheRest: Plugin = {
    name: "leave-the-rest",
    setup(bundler) {
      bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
        kind === "dynamic-import" && !neededEarly.some((name) => path.endsWith(`/${name}`))
          ? { path: `./${relative(dirname(outfile), resolve(resolveDir, path))}`, external: true }
          : undefined,
      );
      // The keeper validates its first call with Zod, and the parts that it leaves unused are most of it.
      bundler.onResolve({ filter: /^[^.]/ }, ({ path }) => (path === "zod" ? undefined : { external: true }));
    },
  };
  await build({
    entryPoints: [`./${entry}`],
    outfile,
    bundle: true,
    platform: "node",
    format: "cjs",
    define: { "import.meta.dirname": "__dirname", "import.meta.url": "__filename" },
    banner: { js: '#!/usr/bin/env node\n"use strict";' },
    plugins: [leaveTheRest],
  });
}
