import { chmodSync } from "node:fs";
import { relative, resolve } from "node:path";
import { build, type Plugin } from "esbuild";

// Node's ES module loader alone costs a third of `node -e 0`, so the everyday commands ship as one CommonJS file.
const outfile = "dist/cli/hawser.cjs";

const keepLazyImportsLazy: Plugin = {
  name: "keep-lazy-imports-lazy",
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import"
        ? { path: `./${relative("dist/cli", resolve(resolveDir, path))}`, external: true }
        : undefined,
    );
  },
};

await build({
  entryPoints: ["dist/cli/main.js"],
  outfile,
  bundle: true,
  platform: "node",
  format: "cjs",
  packages: "external",
  define: { "import.meta.dirname": "__dirname" },
  banner: { js: "#!/usr/bin/env node" },
  plugins: [keepLazyImportsLazy],
});
chmodSync(outfile, 0o755);
