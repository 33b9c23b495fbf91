import { Miss, unreadable } from "../miss.js";
import type { SyntaxNode } from "./parser.js";
import { between } from "./spacing.js";
import { readQuoted, readWord, type WordContext } from "./words.js";

const NOT_FILES = new Set(["/dev/null", "/dev/stdout", "/dev/stderr"]);

/** Accepts a redirection that reads, discards, or joins stdout and stderr. */
export function checkRedirection(node: SyntaxNode, context: WordContext): void {
  const [target, ...later] = node.children.filter(({ named, type }) => named && type !== "file_descriptor");
  if (later.length > 0) throw new Miss(node.text, "has words after a redirection, which must come last");
  const operator = between(node, node.start, target?.start ?? node.end).replace(/[ \t]+$/, "");
  if (!target) {
    if (/^\d?[<>]&-$/.test(operator)) return;
    throw unreadable(node.text);
  }

  const { value, prefix } = readWord(target, context);
  // Only stdin may be a file: `2<file >/dev/stderr` would open it again for writing.
  if (/^0?(<|<<<)$/.test(operator)) {
    if (operator.endsWith("<<<") || !/^\/dev\/(tcp|udp)\//.test(prefix)) return;
    throw new Miss(node.text, "opens a network connection");
  }
  if (/^\d?>&$/.test(operator) && (value === "1" || value === "2")) return;
  if (/^[\d&]?>>?$/.test(operator) && NOT_FILES.has(value ?? "")) return;
  throw operator.includes(">") ? new Miss(node.text, "writes a file") : unreadable(node.text);
}

/** Checks a here-document's body, and returns what follows its delimiter on the first line. */
export function checkHereDocument(node: SyntaxNode, context: WordContext): SyntaxNode {
  const [operator, opening, ...rest] = node.children;
  const [body, closing] = rest.splice(-2);
  const [, quote, delimiter] = /^(['"\\]?)([\w.-]+)['"]?$/.exec(opening?.text ?? "") ?? [];
  const wellQuoted = opening?.text === (quote === "\\" ? `\\${delimiter}` : `${quote}${delimiter}${quote}`);
  if (!operator || !opening || !body || !closing || !wellQuoted) throw unreadable(node.text);

  // Find the body as bash does, line by line, and insist that the grammar found the same.
  const [header = "", ...lines] = node.text.split("\n");
  const headerEnd = node.start + header.length;
  const isDelimiter = (line: string): boolean =>
    (operator.type === "<<-" ? line.replace(/^\t+/, "") : line) === delimiter;
  const agrees =
    /^<<-?[ \t]*$/.test(between(node, node.start, opening.start)) &&
    !header.endsWith("\\") &&
    (rest.at(-1) ?? opening).end <= headerEnd &&
    body.start > headerEnd &&
    closing.text === delimiter &&
    lines.findIndex(isDelimiter) === lines.length - 1;
  if (!agrees) throw unreadable(node.text);

  if (quote === "") {
    // A continued line could hide the delimiter, or make one.
    if (node.text.includes("\\\n")) throw unreadable(node.text);
    readQuoted({ ...node, children: body.children }, headerEnd, closing.start, context);
  }
  const text = between(node, opening.start, headerEnd);
  return { ...node, start: opening.start, end: headerEnd, text, children: [opening, ...rest] };
}
