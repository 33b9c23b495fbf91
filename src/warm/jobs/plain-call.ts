import type { SyntaxNode } from "../../guard/bash/parser.js";

/** The words of a command that is one program with literal arguments: no expansion, redirection or second command. */
export async function plainCall(command: string): Promise<string[] | undefined> {
  const { parse } = await import("../../guard/bash/parser.js");
  const source = command.replace(/^[ \t\n]+|[ \t\n]+$/g, "");
  let statements: SyntaxNode[];
  try {
    statements = parse(source).children;
  } catch {
    // Bash will say what is wrong with it.
    return undefined;
  }
  const [call] = statements;
  if (call?.type !== "command" || call.text !== source) return undefined;
  const gaps = call.children.slice(1).map((node, index) => source.slice(call.children[index]?.end, node.start));
  return gaps.every((gap) => /^[ \t]+$/.test(gap)) ? valuesOf(call.children) : undefined;
}

function valuesOf(nodes: SyntaxNode[]): string[] | undefined {
  const values = nodes.map(literalValue);
  return values.every((value) => value !== undefined) ? values : undefined;
}

function literalValue({ type, text, children }: SyntaxNode): string | undefined {
  switch (type) {
    case "command_name":
    case "concatenation":
      return children.map((child) => child.text).join("") === text ? valuesOf(children)?.join("") : undefined;
    case "word":
    case "number":
      return /^[\p{L}\p{N}_./:,=@%+-]+$/u.test(text) ? text : undefined;
    case "raw_string":
      return text.slice(1, -1);
    case "string":
      return /[$`\\]/.test(text) ? undefined : text.slice(1, -1);
    default:
      return undefined;
  }
}
