import { affectedPaths, type Snapshot, snapshotOf } from "./tsc-changes.js";
import { typesMadeBy } from "./tsc-type-order.js";
import { belongsToItsFile, Wordings } from "./tsc-wording.js";
import type { Compiler, Diagnostic, Program, SourceFile } from "./typescript-api.js";

interface Findings {
  semantic: Diagnostic[];
  ofDeclarations: Diagnostic[];
}

interface Checked {
  files: Snapshot;
  failing: Set<string | undefined>;
  wordings: Wordings;
}

/**
 * Checks only the files that an edit can affect, and those that had errors. Where that might give other errors than a
 * fresh compiler's, or other words for them, it checks the whole program.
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
      const findings = this.#check(original, declarations, recreate);
      ofDeclarations = findings.ofDeclarations;
      return findings.semantic;
    };
  }

  #check(program: Program, declarations: boolean, recreate: () => Program): Findings {
    const files = snapshotOf(program);
    const last = this.#last;
    this.#last = undefined;
    const remember = (findings: Findings, wordings: Wordings): Findings => {
      const failing = new Set(findings.semantic.map(({ file }) => file?.path));
      this.#last = { files, failing, wordings };
      return findings;
    };

    const affected = last && affectedPaths(this.#compiler, last.files, files);
    const inPart = affected && last.wordings.carryOverTo(program, affected);
    if (inPart) {
      const some = program.getSourceFiles().filter(({ path }) => affected.has(path) || last.failing.has(path));
      const found = check(program, some, declarations);
      const semantic = canBuildOn(found) && last.wordings.reword(found.semantic);
      if (semantic) return remember({ ...found, semantic }, last.wordings);
    }
    const unused = inPart ? recreate() : program;
    const types = typesMadeBy(unused.getSourceFiles(), (file) => unused.getSemanticDiagnostics(file));
    // By now the program has these at hand.
    const whole = check(unused, [undefined], declarations);
    return canBuildOn(whole) ? remember(whole, new Wordings(this.#compiler, whole.semantic, types, recreate)) : whole;
  }
}

/** No file means all. */
function check(program: Program, files: (SourceFile | undefined)[], declarations: boolean): Findings {
  return {
    semantic: files.flatMap((file) => program.getSemanticDiagnostics(file)),
    ofDeclarations: declarations ? files.flatMap((file) => program.getDeclarationDiagnostics(file)) : [],
  };
}

function canBuildOn({ semantic, ofDeclarations }: Findings): boolean {
  return ofDeclarations.length === 0 && semantic.every(belongsToItsFile);
}
