import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../../protocol/package.js";
import type { PreloadSettings } from "./settings.js";

/** The path of each runtime's preload. */
export interface Preloads {
  node: string;
  bun: string;
}

/** Copies the bundled preloads into a directory, with their settings written into them. */
export function writePreloads(directory: string, given: Omit<PreloadSettings, "recorder" | "bunPreload">): Preloads {
  const bundle = (name: string): string => packageFile(`dist/audit/bundles/${name}`);
  const settings: PreloadSettings = {
    ...given,
    recorder: join(directory, "recorder.cjs"),
    bunPreload: join(directory, "bun.mjs"),
  };
  copyFileSync(bundle("recorder.cjs"), settings.recorder);

  // The comment spares Bun the transpiling, and it then takes the file to be ASCII.
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const head = `// @bun\nconst HAWSER_SETTINGS = ${JSON.stringify(settings).replace(/[^\0-\x7f]/g, escaped)};\n`;
  const write = (name: string): string => {
    writeFileSync(join(directory, name), head + readFileSync(bundle(name), "utf8"));
    return join(directory, name);
  };
  return { node: write("node.cjs"), bun: write("bun.mjs") };
}
