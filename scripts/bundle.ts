import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** An ES module, which a CommonJS bundle cannot load. */
const BUNDLED = ["get-east-asian-width"];
const INSTALLED = Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !BUNDLED.includes(name));

/**
 * A compiled module with its imports, as the text of one file for the same directory.
 * Of the modules that it loads on first use, it has only those `neededEarly`.
 */
export async function bundle(entry: string, neededEarly: string[], options: BuildOptions): Promise<string> {
  const leaveTheRest: Plugin = {
    name: "leave-the-rest",
    setup(bundler) {
      bundler.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
        kind === "dynamic-import" && !neededEarly.some((name) => path.endsWith(`/${name}`))
          ? { path: `./${relative(dirname(entry), resolve(resolveDir, path))}`, external: true }
          : undefined,
      );
      bundler.onResolve({ filter: /^diff$/ }, () => ({ path: "../vendor/diff.js", external: true }));
    },
  };
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    external: INSTALLED,
    plugins: [leaveTheRest],
    ...options,
    metafile: true,
    write: false,
  });
  keepLicences(metafile);
  return outputFiles[0]?.text ?? "";
}

/** Ships the licence of each package that went into a bundle. */
export function keepLicences({ inputs }: Metafile): void {
  mkdirSync("dist/licences", { recursive: true });
  for (const file of Object.keys(inputs)) {
    const [directory, name] = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file) ?? [];
    if (!directory || !name) continue;
    const kept = join("dist/licences", name.replace("/", "-"));
    const licence = readdirSync(directory).find((entry) => /^license$/i.test(entry)) ?? "LICENSE";
    if (!existsSync(kept)) writeFileSync(kept, readFileSync(join(directory, licence)));
  }
}
