import type { Compiler, SourceFile, SyntaxNode } from "./typescript-api.js";

const CONST_FLAG = 2;
const surfaces = new WeakMap<SourceFile, string>();

/**
 * The part of a file that can matter to another: its statements, less the bodies of functions that declare their return
 * type. The compiler's own measure, the declaration output, would miss an edit to a private or `@internal` member.
 */
export function surfaceOf(compiler: Compiler, file: SourceFile): string {
  const surface = surfaces.get(file) ?? (isTransparent(file) ? file.text : withoutBodies(compiler, file));
  surfaces.set(file, surface);
  return surface;
}

/** In JavaScript comments hold types, and an assignment in any body can widen a variable at the top. */
function isTransparent({ fileName, statements }: SourceFile): boolean {
  const isMutable = ({ declarationList }: SyntaxNode) => declarationList && !(declarationList.flags & CONST_FLAG);
  return !/\.[cm]?tsx?$/.test(fileName) || /\.d\.[cm]?ts$/.test(fileName) || statements.some(isMutable);
}

function withoutBodies(compiler: Compiler, { text, statements }: SourceFile): string {
  const parts: string[] = [];
  for (const statement of statements) {
    let from = compiler.skipTrivia(text, statement.pos);
    const visit = (node: SyntaxNode): void => {
      if (node.parameters && node.type && node.body) {
        parts.push(text.slice(from, node.body.pos));
        from = node.body.end;
      } else {
        compiler.forEachChild(node, visit);
      }
    };
    visit(statement);
    parts.push(text.slice(from, statement.end));
  }
  return parts.join("\0");
}

/** Whether files can depend on this one without importing it. */
export function isGlobal({ fileName, externalModuleIndicator, moduleAugmentations, symbol }: SourceFile): boolean {
  if (fileName.endsWith(".json")) return false;
  return !externalModuleIndicator || Boolean(moduleAugmentations?.length || symbol?.globalExports);
}
