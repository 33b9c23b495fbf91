import { build } from "esbuild";

// Each is one small file with no module loader behind it, because every Bun and Node process of an audit pays for it.
for (const [name, format] of [
  ["node", "cjs"],
  ["bun", "esm"],
  ["recorder", "cjs"],
] as const) {
  await build({
    entryPoints: [`dist/audit/preload/${name}.js`],
    outfile: `dist/audit/bundles/${name}.${format === "cjs" ? "cjs" : "mjs"}`,
    bundle: true,
    minify: true,
    platform: "node",
    alias: { "node:fs": "./dist/audit/preload/fs.js" },
    format,
  });
}
