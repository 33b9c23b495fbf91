import { Miss, unreadable } from "../miss.js";
import type { SyntaxNode } from "./parser.js";
import { between, expectAdjacent } from "./spacing.js";

/** What the text alone tells of one word of a command. */
export interface Word {
  /** What the program receives, unless that is computed. */
  value: string | undefined;
  /** What every argument that comes of this word begins with. */
  prefix: string;
  /** Whether it may become no argument, or several. */
  splits: boolean;
}

export interface WordContext {
  home: string | undefined;
  /** Called for each `$(…)`, `` `…` `` and `<(…)`. */
  substitution(node: SyntaxNode): void;
}

/** A run of known text, or a value that only the running shell knows. */
type Part = { text: string; quoted: boolean } | { text?: undefined; splits: boolean };

export function literal(value: string): Word {
  return { value, prefix: value, splits: false };
}

/** Whether the word is, or may turn out to be, this argument. */
export function mayBe(word: Word, argument: string): boolean {
  return word.value === undefined ? argument.startsWith(word.prefix) : word.value === argument;
}

export function readWord(node: SyntaxNode, context: WordContext): Word {
  const parts = readParts(node, context);
  const [first] = parts;
  if (first?.text !== undefined && !first.quoted && first.text.startsWith("~")) {
    const isHome = context.home !== undefined && (node.text === "~" || first.text.startsWith("~/"));
    const home: Part = isHome ? { text: context.home ?? "", quoted: true } : { splits: false };
    parts.splice(0, 1, home, { text: first.text.slice(1), quoted: false });
  }

  const bare = parts.map((part) => (part.text === undefined || part.quoted ? "" : part.text)).join("");
  const expands =
    /[*?]/.test(bare) || (bare.includes("[") && bare.includes("]")) || (bare.includes("{") && /,|\.\./.test(bare));
  const splits = parts.some((part) => part.text === undefined && part.splits);
  // Each field after the first can begin with anything.
  if (splits) return { value: undefined, prefix: "", splits };

  let prefix = "";
  for (const part of parts) {
    if (part.text === undefined) return { value: undefined, prefix, splits: expands };
    const wildcard = expands && !part.quoted ? part.text.search(/[*?[{]/) : -1;
    if (wildcard >= 0) return { value: undefined, prefix: prefix + part.text.slice(0, wildcard), splits: true };
    prefix += part.text;
  }
  return literal(prefix);
}

function readParts(node: SyntaxNode, context: WordContext): Part[] {
  const { type, text, children } = node;
  switch (type) {
    case "command_name":
    case "concatenation":
      expectAdjacent(node);
      return children.flatMap((child, index) =>
        child.type === "$" && index === children.length - 1 ? { text: "$", quoted: true } : readParts(child, context),
      );
    case "word":
    case "number":
    case "brace_expression":
    case "variable_name":
    case "test_operator":
    case "extglob_pattern":
    case "==":
    case "=":
    case "!=":
    case "!":
      return readBare(text);
    case "regex":
      return readBare(text.replace(/\$$/, ""));
    case "raw_string":
      return [{ text: text.slice(1, -1), quoted: true }];
    case "ansi_c_string":
      // With an escaped quote or backslash, the grammar, bash and dash disagree on where the string ends.
      if (/\\['\\c]/.test(text)) throw unreadable(text);
      return [{ splits: false }];
    case "string":
      if (!text.startsWith('"')) throw unreadable(text);
      return readQuoted(node, node.start + 1, node.end - 1, context);
    default:
      return [readExpansion(node, false, context)];
  }
}

function readBare(text: string): Part[] {
  if (!/^(?:\\[^\n]|[^ \t\r\n'"`$<>()|&;\\])+$/.test(text)) throw unreadable(text);
  return text
    .split(/\\(.)/s)
    .map((piece, index) => ({ text: piece, quoted: index % 2 === 1 }))
    .filter((part) => part.text !== "");
}

/** The inside of double quotes, or the body of a here-document. */
export function readQuoted(node: SyntaxNode, start: number, end: number, context: WordContext): Part[] {
  const parts: Part[] = [];
  let position = start;
  const readTextUpTo = (stop: number): void => {
    const text = between(node, position, stop);
    const unescaped = text.replace(/\\[^\n]/g, " ");
    // The grammar overlooks some expansions, so the text between those that it found must hold none.
    const overlooked = /[`\\]|\$[\w({[@*#?$!-]/.test(unescaped) || (stop < end && unescaped.endsWith("$"));
    if (overlooked || (node.type === "string" && unescaped.includes('"'))) throw unreadable(node.text);
    parts.push({ text: text.replace(/\\([$`"\\])/g, "$1"), quoted: true });
  };
  for (const child of node.children) {
    if (!child.named || child.type.endsWith("_content")) continue;
    const text = child.text.trimStart();
    const expansion = { ...child, text, start: child.end - text.length };
    readTextUpTo(expansion.start);
    parts.push(readExpansion(expansion, true, context));
    position = child.end;
  }
  readTextUpTo(end);
  return parts;
}

const NAME = String.raw`(?:\w+(?:\[(?:[@*]|\d+)\])?|[@*#?$!-])`;
const OPERAND = String.raw`(?:[^'"\x60$(){}\\\n]|\$\w)*`;
// Left out are the forms that assign, and those that evaluate a variable's value: ${!a}, ${a@P}, ${a[i]} and ${a:i}.
const PARAMETER = new RegExp(
  String.raw`^\$(?:\w+|[@*#?$!-]|\{#${NAME}\}|\{${NAME}(?:(?::?[-+?]|[#%/^,])${OPERAND}|: ?-?\d+(?::-?\d+)?)?\})$`,
);
const NUMBER = /^\$(?:[?#$]|\{#\w+\})$/;

/** Whether a word is a number whatever the variables hold. */
export function isNumeric(node: SyntaxNode): boolean {
  return /^-?\d+$/.test(node.text) || NUMBER.test(node.text);
}

function readExpansion(node: SyntaxNode, quoted: boolean, context: WordContext): Part {
  const { type, text } = node;
  if (text.startsWith("$((")) {
    // Bash evaluates a variable's value as an expression, and an array index in it can run a command.
    if (/^\$\(\([\d +*/%-]*\)\)$/.test(text)) return { splits: false };
    throw new Miss(text, "is arithmetic on values that can hold a command");
  }
  if (type === "command_substitution" || type === "process_substitution") {
    // Bash ends backquotes at the first one, whatever quotes lie between, and strips backslashes before it parses.
    if (!/^(?:[$<>]\(|`[^`\\\n]*`$)/.test(text)) throw unreadable(text);
    context.substitution(node);
    return { splits: !quoted && type === "command_substitution" };
  }
  if (!PARAMETER.test(text)) throw unreadable(text);
  return { splits: quoted ? text.includes("@") : !NUMBER.test(text) };
}
