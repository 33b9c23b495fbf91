import { isGlobal, surfaceOf } from "./tsc-surface.js";
import type { Compiler, Diagnostic, Program, SourceFile } from "./typescript-api.js";

interface FileState {
  file: SourceFile;
  /** Where its imports led, as a text to compare and as paths. */
  resolutions: string;
  imports: string[];
}

interface Checked {
  files: Map<string, FileState>;
  /** The global files, in the order in which their declarations merge. */
  globals: string;
  failing: Set<string>;
}

/** Errors that are found in their own file, and worded the same, whatever was checked before it. */
const LOCAL_ERRORS = new Set([
  2304, 2305, 2307, 2322, 2339, 2345, 2353, 2355, 2362, 2363, 2365, 2366, 2367, 2531, 2532, 2551, 2552, 2554, 2555,
  2578, 2588, 2591, 2724, 2741, 6133, 6192, 6196, 7006, 7030, 7031, 18046, 18047, 18048,
]);

/**
 * Checks only the files that an edit can affect. The compiler words some errors by the order in which it met their
 * types, such as the members of a union, and reports others only once. So when it finds one of those, the whole program
 * is checked as a fresh compiler would check it.
 */
export class IncrementalCheck {
  readonly #compiler: Compiler;
  /** Absent if the last check is nothing to build on. */
  #last: Checked | undefined;

  constructor(compiler: Compiler) {
    this.#compiler = compiler;
  }

  /** Takes over the program's whole-program diagnostics. `recreate` gives the same program with an unused checker. */
  attach(program: Program, declarations: boolean, recreate: () => Program): void {
    if (!program.forEachResolvedModule) return;
    const original = { ...program };
    let ofDeclarations: Diagnostic[] = [];
    program.getDeclarationDiagnostics = () => ofDeclarations;
    program.getSemanticDiagnostics = () => {
      const files = new Map(program.getSourceFiles().map((file) => [file.path, stateOf(program, file)]));
      const globals = program
        .getSourceFiles()
        .flatMap((file) => (isGlobal(file) ? file.path : []))
        .join("\0");
      const affected = this.#last?.globals === globals ? this.#affected(this.#last, files) : undefined;
      const check = (checker: Program, some: (SourceFile | undefined)[]) => {
        const semantic = some.flatMap((file) => checker.getSemanticDiagnostics(file));
        ofDeclarations = declarations ? some.flatMap((file) => checker.getDeclarationDiagnostics(file)) : [];
        const local = ofDeclarations.length === 0 && semantic.every(isLocal);
        const failing = new Set(semantic.flatMap(({ file }) => file?.path ?? []));
        this.#last = local ? { files, globals, failing } : undefined;
        return semantic;
      };
      const diagnostics = check(original, affected ?? [undefined]);
      return affected && !this.#last ? check(recreate(), [undefined]) : diagnostics;
    };
  }

  /** In the program's order, or nothing if any file may be affected. */
  #affected(last: Checked, files: Map<string, FileState>): SourceFile[] | undefined {
    const edited = new Set<string>();
    const reshaped = new Set<string>();
    const importers = new Map<string, string[]>();
    for (const [path, { file, resolutions, imports }] of files) {
      for (const imported of imports) {
        if (!importers.get(imported)?.push(path)) importers.set(imported, [path]);
      }
      const before = last.files.get(path);
      if (before?.file === file && before.resolutions === resolutions) continue;
      edited.add(path);
      const sameSurface = before && surfaceOf(this.#compiler, before.file) === surfaceOf(this.#compiler, file);
      if (!sameSurface || before.resolutions !== resolutions) reshaped.add(path);
    }
    // A set's iterator also visits what is added on the way.
    for (const path of reshaped) for (const importer of importers.get(path) ?? []) reshaped.add(importer);

    const all = [...files.values()].map(({ file }) => file);
    if (all.some((file) => reshaped.has(file.path) && isGlobal(file))) return undefined;
    return all.filter(({ path }) => edited.has(path) || reshaped.has(path) || last.failing.has(path));
  }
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

function isLocal({ file, code, messageText }: Diagnostic): boolean {
  return file !== undefined && LOCAL_ERRORS.has(code) && typeof messageText === "string" && !/[|&{]/.test(messageText);
}
