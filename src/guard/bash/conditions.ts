import { Miss, unreadable } from "../miss.js";
import type { SyntaxNode } from "./parser.js";
import { expectOneLine } from "./spacing.js";
import { isNumeric, literal, readWord, type Word, type WordContext } from "./words.js";

const ARITHMETIC = /^-(eq|ne|lt|le|gt|ge)$/;
const OPERATORS = new Set(["&&", "||", "=~", "<", ">", "(", ")"]);

function tokens(condition: SyntaxNode): SyntaxNode[] {
  const flatten = (node: SyntaxNode): SyntaxNode[] =>
    /^(unary|binary|parenthesized)_expression$/.test(node.type) ? node.children.flatMap(flatten) : [node];
  const children = condition.children.flatMap(flatten);
  expectOneLine({ ...condition, children });
  const inner = children.slice(1, -1);
  if (inner.some(({ text }) => text.startsWith("#") || text === "]]")) throw unreadable(condition.text);
  return inner;
}

/** The grammar reads `[ … ]` as an expression. To bash it is a command like any other, and these are its words. */
export function readBracketCommand(node: SyntaxNode, context: WordContext): Word[] {
  return [literal("["), ...tokens(node).map((token) => readWord(token, context)), literal("]")];
}

/** Accepts a `[[ … ]]` that evaluates no variable's value. */
export function checkCondition(node: SyntaxNode, context: WordContext): void {
  const all = tokens(node);
  all.forEach((token, index) => {
    const numeric = [all[index - 1], all[index + 1]].every((operand) => operand && isNumeric(operand));
    if (token.text === "-v" || (ARITHMETIC.test(token.text) && !numeric)) {
      throw new Miss(node.text, "evaluates a value that can hold a command; use `[ … ]`");
    }
    if (!OPERATORS.has(token.type)) readWord(token, context);
  });
}
