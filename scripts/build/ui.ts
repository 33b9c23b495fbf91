import { cpSync } from "node:fs";
import { build } from "esbuild";
import { keepLicences } from "../bundle.js";

// The live view's page ships only as this bundle, so that its libraries are not installed.
const { metafile } = await build({
  entryPoints: { page: "src/ui/page/main.tsx" },
  outdir: "dist/ui/page",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  metafile: true,
});
keepLicences(metafile);
for (const file of ["index.html", "icon.svg"]) cpSync(`src/ui/page/${file}`, `dist/ui/page/${file}`);
