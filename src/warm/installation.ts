import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "../process/find-program.js";
import { ancestors } from "./ancestors.js";
import { TOOLS, type ToolName } from "./tools/catalog.js";

export interface Installation {
  tool: ToolName;
  /** The file that a fresh command runs. */
  script: string;
  /** Whether that is the tool's own Node program, in a version that its handler knows. */
  known: boolean;
}

/** The nearest copy that the project has installed, or else the one on `PATH`. */
export function findInstallation(tool: ToolName, cwd: string, path = ""): Installation | undefined {
  const { package: name, bin } = TOOLS[tool];
  for (const directory of ancestors(realpathSync(cwd))) {
    const candidates = [`.bin/${tool}`, `${name}/${bin}`].map((file) => join(directory, "node_modules", file));
    const found = candidates.filter(existsSync).map((script) => identify(tool, script));
    if (found.length > 0) return found.find(({ known }) => known) ?? found[0];
  }
  const program = findProgram(tool, path, cwd);
  return program === undefined ? undefined : identify(tool, program);
}

export function identify(tool: ToolName, script: string): Installation {
  const real = realpathSync(script);
  const root = dirname(dirname(real));
  const { package: name, bin, majors } = TOOLS[tool];
  const manifest = real === join(root, bin) ? readManifest(root) : undefined;
  return { tool, script, known: manifest?.name === name && majors.includes(Number.parseInt(manifest.version, 10)) };
}

function readManifest(root: string): { name: string; version: string } | undefined {
  try {
    return JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  } catch {
    // The fresh command will say what is wrong with the installation.
    return undefined;
  }
}
