import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../process/find-program.js";
import { ancestors } from "./ancestors.js";
import { readable } from "./readable.js";
import { readShim, type Shim } from "./shim.js";
import { TOOLS, type ToolName } from "./tools/catalog.js";

export interface Installation {
  tool: ToolName;
  /** The file that a fresh command runs. */
  script: string;
  /** Set if that file is a shim of pnpm's. */
  shim?: Shim;
  /** The real path of the tool's own Node program, if it comes down to that in a version that its handler knows. */
  program?: string;
}

/** The nearest copy that the project has installed, or else the one on `PATH`. */
export function findInstallation(tool: ToolName, cwd: string, path = ""): Installation | undefined {
  const { package: name, bin } = TOOLS[tool];
  for (const directory of ancestors(realpathSync.native(cwd))) {
    const [first, second] = [`.bin/${tool}`, `${name}/${bin}`]
      .map((file) => join(directory, "node_modules", file))
      .filter(existsSync);
    if (first === undefined) continue;
    const found = identify(tool, first);
    // In `.bin` there may be a wrapper of some other kind, around a package that can be served.
    const unwrapped = found.program || second === undefined ? undefined : identify(tool, second);
    return unwrapped?.program ? unwrapped : found;
  }
  const program = findProgram(tool, path, cwd);
  return program === undefined ? undefined : identify(tool, program);
}

export function identify(tool: ToolName, script: string): Installation {
  const program = knownProgram(tool, script);
  const shim = program ? undefined : readable(() => readShim(realpathSync.native(script)));
  return { tool, script, shim, program: shim ? knownProgram(tool, shim.target) : program };
}

function knownProgram(tool: ToolName, script: string): string | undefined {
  const { package: name, bin, majors } = TOOLS[tool];
  const real = readable(() => realpathSync.native(script));
  const manifest = real?.endsWith(`/${bin}`) ? readManifest(real.slice(0, -bin.length)) : undefined;
  return manifest?.name === name && majors.includes(Number.parseInt(manifest.version, 10)) ? real : undefined;
}

interface Manifest {
  name: string;
  version: string;
}

function readManifest(directory: string): Manifest | undefined {
  return readable(() => JSON.parse(new TextDecoder().decode(readFileSync(join(directory, "package.json")))));
}
