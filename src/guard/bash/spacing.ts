// The grammar was made for editors: it skips characters that bash does not, and splits words that bash keeps whole.
// These checks accept a node only where the text between its children means the same to both.
import { unreadable } from "../miss.js";
import type { SyntaxNode } from "./parser.js";

const OPERATOR = /^(;|;;|;&|;;&|&|&&|\|\||\||\|&|\(|\)|\$\(|<\(|>\(|`)$/;
const REDIRECTION = /_redirect$/;

/** The source between two offsets within a node. */
export function between(parent: SyntaxNode, start: number, end: number): string {
  return parent.text.slice(start - parent.start, end - parent.start);
}

/** The blanks and newlines that separate two tokens. A continued line alone separates nothing. */
function separator(parent: SyntaxNode, start: number, end: number): string {
  const gap = between(parent, start, end);
  const blanks = gap.replaceAll("\\\n", "");
  if (/[^ \t\n]/.test(blanks) || (gap !== "" && blanks === "")) throw unreadable(parent.text);
  return blanks;
}

function* neighbours(parent: SyntaxNode): Generator<[SyntaxNode, string, SyntaxNode]> {
  let previous: SyntaxNode | undefined;
  for (const child of parent.children) {
    const gap = separator(parent, previous?.end ?? parent.start, child.start);
    if (previous) yield [previous, gap, child];
    previous = child;
  }
  separator(parent, previous?.end ?? parent.start, parent.end);
}

/** For the words and redirections of one command. */
export function expectOneLine(parent: SyntaxNode): void {
  for (const [left, gap, right] of neighbours(parent)) {
    // `ls>/dev/null` is two tokens, but `{name}>/dev/null` assigns to a variable, and `a2>/dev/null` has no descriptor.
    const redirects = REDIRECTION.test(right.type) && /^[<>&]/.test(right.text) && !/(\}|(^|\s)\d+)$/.test(left.text);
    if (gap.includes("\n") || (gap === "" && !redirects)) throw unreadable(parent.text);
  }
}

/** For statements, and the keywords and operators between them. */
export function expectSeparated(parent: SyntaxNode): void {
  for (const [left, gap, right] of neighbours(parent)) {
    const closes = right.type === "`" || (OPERATOR.test(right.type) && right.type !== "(");
    if (gap === "" && !OPERATOR.test(left.type) && !closes) throw unreadable(parent.text);
    if (left.type === "comment" && !gap.startsWith("\n")) throw unreadable(parent.text);
  }
}

/** For the parts of one word. */
export function expectAdjacent(parent: SyntaxNode): void {
  if (parent.children.map(({ text }) => text).join("") !== parent.text) throw unreadable(parent.text);
}
