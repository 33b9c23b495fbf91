import { isGlobal, surfaceOf } from "./tsc-surface.js";
import type { Compiler, Program, SourceFile } from "./typescript-api.js";

interface FileState {
  file: SourceFile;
  /** Where its imports led, as a text to compare and as paths. */
  resolutions: string;
  imports: string[];
}

/** A program's files by path, in its order. */
export type Snapshot = Map<string, FileState>;

export function snapshotOf(program: Program): Snapshot {
  return new Map(program.getSourceFiles().map((file) => [file.path, stateOf(program, file)]));
}

/** The paths of the files whose meaning may have changed, or nothing if that may be any. */
export function affectedPaths(compiler: Compiler, last: Snapshot, files: Snapshot): Set<string> | undefined {
  const edited = new Set<string>();
  const reshaped = new Set<string>();
  const importers = new Map<string, string[]>();
  for (const [path, { file, resolutions, imports }] of files) {
    for (const imported of imports) {
      if (!importers.get(imported)?.push(path)) importers.set(imported, [path]);
    }
    const before = last.get(path);
    if (before?.file === file && before.resolutions === resolutions) continue;
    edited.add(path);
    const sameSurface = before && surfaceOf(compiler, before.file) === surfaceOf(compiler, file);
    if (!sameSurface || before.resolutions !== resolutions) reshaped.add(path);
  }
  // A set's iterator also visits what is added on the way.
  for (const path of reshaped) for (const importer of importers.get(path) ?? []) reshaped.add(importer);

  const globals = globalsOf(files);
  const sameGlobals = globals.join("\0") === globalsOf(last).join("\0") && !globals.some((path) => reshaped.has(path));
  return sameGlobals ? new Set([...edited, ...reshaped]) : undefined;
}

/** In the order in which their declarations merge. */
function globalsOf(files: Snapshot): string[] {
  return [...files].filter(([, { file }]) => isGlobal(file)).map(([path]) => path);
}

function stateOf(program: Program, file: SourceFile): FileState {
  const resolutions: unknown[] = [file.impliedNodeFormat];
  const imports: string[] = [];
  program.forEachResolvedModule?.(({ resolvedModule }, name, mode) => {
    const target = resolvedModule && program.getSourceFile(resolvedModule.resolvedFileName);
    resolutions.push(name, mode, resolvedModule, target?.path);
    if (target) imports.push(target.path);
  }, file);
  return { file, resolutions: JSON.stringify(resolutions), imports };
}
