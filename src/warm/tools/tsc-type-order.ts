import type { Compiler, Program, SourceFile, Type } from "./typescript-api.js";

// The compiler sorts a union's members by when it made them, anywhere in the program. So an edit to one file can change
// the wording of an error in another, but only by changing when such a member is made.

const MAX_DEPTH = 4;

let recording: Type[] | undefined;

/** Call it once, before the first checker is made. */
export function recordTypes({ objectAllocator }: Compiler): void {
  class RecordedType extends objectAllocator.getTypeConstructor() {
    constructor(checker: unknown, flags: number) {
      super(checker, flags);
      recording?.push(this);
    }
  }
  objectAllocator.getTypeConstructor = () => RecordedType;
}

/** For each file, the types that checking it makes. */
export function typesMadeBy(files: SourceFile[], check: (file: SourceFile) => unknown): Type[][] {
  const made = files.map((file) => {
    const types: Type[] = [];
    recording = types;
    check(file);
    return types;
  });
  recording = undefined;
  return made;
}

/** When a whole check made the members of the unions that some failing files involve. */
export class TypeOrder {
  readonly #compiler: Compiler;
  /** Each member's description, with the position in the program of the last file that made such a type. */
  readonly #madeAt = new Map<string, number>();
  /** The position of the last failing file. What is checked after it cannot matter. */
  readonly #end: number;

  constructor(compiler: Compiler, program: Program, failing: Set<SourceFile>, madeByEachFile: Type[][]) {
    this.#compiler = compiler;
    this.#end = program.getSourceFiles().findLastIndex((file) => failing.has(file));
    const involved = new Set(this.#madeAlone(program, [...failing]).flat());
    // What a checker makes as it starts, such as `undefined`, always comes first.
    const unions = [...involved].map(({ types = [] }) => types.filter((type) => involved.has(type)));
    const members = [...new Set(unions.filter((types) => types.length > 1).flat())];
    const wanted = new Set(members.map((type) => describe(compiler, type)));
    const names = new Set(members.map(({ symbol }) => symbol?.escapedName));

    for (const member of wanted) this.#madeAt.set(member, this.#end);
    for (const [position, types] of madeByEachFile.slice(0, this.#end + 1).entries()) {
      const candidates = types.filter(({ symbol }) => names.has(symbol?.escapedName));
      for (const type of candidates.map((candidate) => describe(compiler, candidate))) {
        if (wanted.has(type)) this.#madeAt.set(type, position);
      }
    }
  }

  /** Whether it stays as it is. The programs have files of the same paths, which differ only where `affected`. */
  holds(before: Program, after: Program, affected: Set<string>): boolean {
    const positions = after
      .getSourceFiles()
      .flatMap(({ path }, position) => (affected.has(path) && position < this.#end ? position : []));
    return positions.length === 0 || this.#membersMade(before, positions) === this.#membersMade(after, positions);
  }

  /** Those that the files at these positions make, in order, less what an earlier file has made already. */
  #membersMade(program: Program, positions: number[]): string {
    const files = positions.flatMap((position) => program.getSourceFiles()[position] ?? []);
    const made = this.#madeAlone(program, files);
    const members = positions.map((position, index) =>
      made[index]
        ?.map((type) => describe(this.#compiler, type))
        .filter((type) => (this.#madeAt.get(type) ?? -1) >= position),
    );
    return JSON.stringify(members);
  }

  #madeAlone(program: Program, files: SourceFile[]): Type[][] {
    const checker = this.#compiler.createTypeChecker(program);
    return typesMadeBy(files, (file) => checker.getDiagnostics(file));
  }
}

/** The same for one type in any checker. Two types may share it, which at worst costs a whole check. */
function describe(compiler: Compiler, type: Type, depth = 0): string {
  const { flags, value, symbol, types, node, resolvedTypeArguments, mapper } = type;
  const declaration = symbol?.declarations?.[0];
  const file = compiler.getSourceFileOfNode(declaration);
  // Elsewhere, an edit to a function's body moves what comes after it.
  const place = file?.isDeclarationFile ? `${file.path}:${declaration?.pos}` : file?.path;
  const parts =
    types ?? (node ? undefined : resolvedTypeArguments) ?? mapper?.targets ?? (mapper?.target && [mapper.target]);
  const inner = depth < MAX_DEPTH ? parts?.map((part) => describe(compiler, part, depth + 1)) : undefined;
  return `${flags} ${place} ${symbol?.escapedName} ${JSON.stringify(value)} <${types ? inner?.sort() : inner}>`;
}
