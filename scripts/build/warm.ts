import { build } from "esbuild";

// Every Node process of a job with the `warm` setting loads this, so it is one file, in syntax that an old Node reads.
await build({
  entryPoints: ["dist/warm/handoff/preload.js"],
  outfile: "dist/warm/handoff/preload.cjs",
  bundle: true,
  minify: true,
  platform: "node",
  format: "cjs",
  target: "node12",
});
