import type { Compiler, Program, SourceFile, Type } from "./typescript-api.js";

// The compiler sorts a union's members by when it first met them, anywhere in the program. So an edit to one file can
// change the wording of an error in another, but only by changing when such a member is first met.

const MAX_DEPTH = 4;

/** The members of every union that checking these files involves. */
export function unionMembers(compiler: Compiler, program: Program, files: SourceFile[]): Set<string> {
  const members = typesMet(compiler, program, files).flatMap((types) => types.flatMap((type) => type.types ?? []));
  return new Set([...new Set(members)].map((type) => describe(compiler, type)));
}

/** A text that is the same if these files are the first to meet the same ones of `members`, in the same order. */
export function orderOfMeeting(
  compiler: Compiler,
  program: Program,
  files: SourceFile[],
  members: Set<string>,
): string {
  const met = typesMet(compiler, program, files).map((types) => types.map((type) => describe(compiler, type)));
  return JSON.stringify(met.map((types) => types.filter((type) => members.has(type))));
}

/** For each file, the types that an unused checker makes as it checks them in turn. */
function typesMet(compiler: Compiler, program: Program, files: SourceFile[]): Type[][] {
  const made: Type[] = [];
  const allocator = compiler.objectAllocator;
  const { getTypeConstructor } = allocator;
  const Original = getTypeConstructor();
  const recording = new Proxy(Original, {
    construct(_, args) {
      const type = new Original(...args);
      made.push(type);
      return type;
    },
  });
  allocator.getTypeConstructor = () => recording;
  const checker = compiler.createTypeChecker(program);
  allocator.getTypeConstructor = getTypeConstructor;

  return files.map((file) => {
    made.length = 0;
    checker.getDiagnostics(file);
    return [...made];
  });
}

/** The same for one type in any checker. Two types may share it, which at worst costs a whole check. */
function describe(compiler: Compiler, type: Type, depth = 0): string {
  const { flags, value, symbol, types, node, resolvedTypeArguments, mapper } = type;
  const file = compiler.getSourceFileOfNode(symbol?.declarations?.[0])?.path;
  const parts =
    types ?? (node ? undefined : resolvedTypeArguments) ?? mapper?.targets ?? (mapper?.target && [mapper.target]);
  const inner = depth < MAX_DEPTH ? parts?.map((part) => describe(compiler, part, depth + 1)) : undefined;
  return `${flags} ${file} ${symbol?.escapedName} ${JSON.stringify(value)} <${types ? inner?.sort() : inner}>`;
}
