import { build } from "esbuild";

// One file with no module loader behind it, because every Bun and Node process of an audit pays for loading it.
await build({
  entryPoints: ["dist/audit/preload/install.js"],
  outfile: "dist/audit/preload.cjs",
  bundle: true,
  platform: "node",
  format: "cjs",
});
