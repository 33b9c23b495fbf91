// The part of the compiler's insides that the handler uses. It is the same in TypeScript 5 and 6.

export interface SyntaxNode {
  kind: number;
  pos: number;
  end: number;
  /** Of a function: its declared return type, and its body. */
  type?: SyntaxNode;
  body?: SyntaxNode;
  parameters?: unknown;
  declarationList?: { flags: number };
}

export interface SourceFile {
  fileName: string;
  path: string;
  text: string;
  statements: SyntaxNode[];
  isDeclarationFile: boolean;
  impliedNodeFormat?: number;
  externalModuleIndicator?: unknown;
  moduleAugmentations?: unknown[];
  symbol?: { globalExports?: unknown };
}

export interface Diagnostic {
  file?: SourceFile;
  start?: number;
  code: number;
  messageText: string | object;
  relatedInformation?: { file?: SourceFile }[];
}

export interface Type {
  flags: number;
  symbol?: { escapedName: string; declarations?: SyntaxNode[] };
  /** Of a literal. */
  value?: unknown;
  /** Of a union or an intersection. */
  types?: Type[];
  /** Of a reference to a generic type. With a `node`, they are resolved only when something asks for them. */
  resolvedTypeArguments?: Type[];
  node?: SyntaxNode;
  /** Of any other instance of something generic. */
  mapper?: { target?: Type; targets?: Type[] };
}

export type CompilerOptions = Record<string, unknown>;

interface Resolution {
  resolvedModule?: { resolvedFileName: string };
}

export interface Program {
  getSourceFiles(): SourceFile[];
  getSourceFile(fileName: string): SourceFile | undefined;
  getSemanticDiagnostics(file?: SourceFile): Diagnostic[];
  getDeclarationDiagnostics(file?: SourceFile): Diagnostic[];
  /** Since 5.3. */
  forEachResolvedModule?(visit: (resolution: Resolution, name: string, mode?: number) => void, file: SourceFile): void;
}

export interface ProgramOptions {
  options: CompilerOptions;
  host: {
    readFile(fileName: string): string | undefined;
    getSourceFile(fileName: string, format: { impliedNodeFormat?: number }, ...rest: unknown[]): SourceFile | undefined;
  };
}

export type CreateProgram = (options: ProgramOptions) => Program;

export interface Compiler {
  sys: { getCurrentDirectory(): string };
  executeCommandLine(sys: object, callback: () => void, args: string[]): void;
  forEachChild(node: SyntaxNode, visit: (child: SyntaxNode) => void): void;
  getSourceFileOfNode(node: SyntaxNode | undefined): SourceFile | undefined;
  createTypeChecker(program: Program): { getDiagnostics(file: SourceFile): Diagnostic[] };
  objectAllocator: { getTypeConstructor(): new (checker: unknown, flags: number) => Type };
  skipTrivia(text: string, position: number): number;
  /** Replaces the function that the compiler itself calls. */
  wrapCreateProgram(wrap: (original: CreateProgram) => CreateProgram): void;
}
