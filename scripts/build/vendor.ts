import { copyFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build } from "esbuild";
import { keepLicences } from "../bundle.js";

// These ship as bundles. Installed they take 16 MB, and Zod's many modules take 70 ms to load.
const BUNDLED = ["diff", "web-tree-sitter", "zod"];
const IMPORT = RegExp(`(?<=from |import\\()"(${BUNDLED.join("|")})"`, "g");
const outdir = "dist/vendor";

for (const name of readdirSync("dist", { recursive: true, encoding: "utf8" })) {
  if (/\.(js|d\.ts)$/.test(name)) pointAtBundles(join("dist", name));
}

const { metafile } = await build({
  entryPoints: Object.fromEntries(BUNDLED.map((name) => [name, name])),
  outdir,
  bundle: true,
  platform: "node",
  format: "esm",
  minifyWhitespace: true,
  metafile: true,
});
keepLicences(metafile);
copyFileSync("node_modules/web-tree-sitter/web-tree-sitter.wasm", join(outdir, "web-tree-sitter.wasm"));

// Public types are inferred from Zod's.
const isTypes = (path: string): boolean =>
  !/\/(mini|tests)$/.test(path) && !/(?<!\.d)\.[cm]?[jt]s$|\.d\.cts$|\.json$/.test(path);
cpSync("node_modules/zod/v4", join(outdir, "v4"), { recursive: true, filter: isTypes });
copyFileSync("node_modules/zod/index.d.ts", join(outdir, "zod.d.ts"));

function pointAtBundles(file: string): void {
  const code = readFileSync(file, "utf8");
  const pointed = code.replace(IMPORT, (_, name) => `"./${relative(dirname(file), join(outdir, name))}.js"`);
  if (pointed !== code) writeFileSync(file, pointed);
}
