import { Language, Parser, type TreeCursor } from "web-tree-sitter";
import { formatBytes, KIB } from "../../protocol/limits.js";
import { packageFile } from "../../protocol/package.js";
import { Miss } from "../miss.js";

export interface SyntaxNode {
  type: string;
  /** False for keywords and punctuation, whose type is their text. */
  named: boolean;
  start: number;
  end: number;
  text: string;
  children: SyntaxNode[];
}

// Some malformed input takes the grammar quadratic time.
const MAX_LENGTH = 64 * KIB;
const MAX_DEPTH = 400;
const MAX_MS = 1000;

await Parser.init();
const parser = new Parser().setLanguage(await Language.load(packageFile("dist/guard/bash/grammar.wasm")));

export function parse(source: string): SyntaxNode {
  if (source.length > MAX_LENGTH) {
    throw new Miss(source, `is longer than the ${formatBytes(MAX_LENGTH)} that a policy reads`);
  }
  const deadline = cpuMs() + MAX_MS;
  const tree = parser.parse(source, null, { progressCallback: () => cpuMs() > deadline });
  if (!tree) {
    parser.reset();
    throw new Miss(source, "takes too long to parse");
  }
  const cursor = tree.walk();
  try {
    if (tree.rootNode.hasError) throw new Miss(source, "does not parse as bash");
    return { ...copy(cursor, source, 0), start: 0, end: source.length, text: source };
  } finally {
    cursor.delete();
    tree.delete();
  }
}

/** Not the wall clock, by which a busy machine would have a good command refused. */
function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function copy(cursor: TreeCursor, source: string, depth: number): SyntaxNode {
  if (depth > MAX_DEPTH) throw new Miss(source, `is nested or chained more than ${MAX_DEPTH} deep`);
  const { nodeType: type, nodeIsNamed: named, startIndex: start, endIndex: end } = cursor;
  const children: SyntaxNode[] = [];
  if (cursor.gotoFirstChild()) {
    do children.push(copy(cursor, source, depth + 1));
    while (cursor.gotoNextSibling());
    cursor.gotoParent();
  }
  return { type, named, start, end, text: source.slice(start, end), children };
}
