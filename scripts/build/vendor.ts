import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build } from "esbuild";

// These ship as bundles. Installed, the MCP SDK takes 14 MB and diff 2 MB, mostly types and source maps. Zod's many
// modules take a third of a keeper's start; it stays a dependency for its types.
const BUNDLED = ["@modelcontextprotocol/server", "diff", "zod"];
const IMPORT = RegExp(`(?<=from |import\\()"((?:${BUNDLED.join("|")})(?:/[\\w/-]+)?)"`, "g");
const outdir = "dist/vendor";

const entryPoints: Record<string, string> = {};
for (const name of readdirSync("dist", { recursive: true, encoding: "utf8" })) {
  if (name.endsWith(".js")) pointAtBundle(join("dist", name));
}

const { metafile } = await build({
  entryPoints,
  outdir,
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  metafile: true,
});

const packages = new Set(
  Object.keys(metafile.inputs).map((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0]),
);
writeFileSync(join(outdir, "LICENSES"), [...packages].map((directory) => licenceOf(directory as string)).join("\n\n"));

function pointAtBundle(file: string): void {
  const code = readFileSync(file, "utf8");
  const pointed = code.replace(IMPORT, (_, specifier: string) => {
    const name = specifier.replace("@", "").replaceAll("/", "-");
    entryPoints[name] = specifier;
    return `"./${relative(dirname(file), join(outdir, name))}.js"`;
  });
  if (pointed !== code) writeFileSync(file, pointed);
}

function licenceOf(directory: string): string {
  const { name, version } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
  return `${name} ${version}\n\n${readFileSync(join(directory, "LICENSE"), "utf8")}`;
}
