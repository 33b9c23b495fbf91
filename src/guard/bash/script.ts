import { Miss, unreadable } from "../miss.js";
import { checkCondition, readBracketCommand } from "./conditions.js";
import { parse, type SyntaxNode } from "./parser.js";
import { checkHereDocument, checkRedirection } from "./redirections.js";
import { expectAdjacent, expectOneLine, expectSeparated } from "./spacing.js";
import { literal, readWord, type Word, type WordContext } from "./words.js";

export type Dialect = "bash" | "sh";

export interface ScriptVisitor {
  home: string | undefined;
  command(words: Word[], text: string): void;
  assignment(name: string): void;
}

/**
 * Reports every simple command and every assignment of a script. Only syntax that is known to do nothing else is
 * accepted: anything further is a `Miss`.
 */
export function readScript(source: string, dialect: Dialect, visitor: ScriptVisitor): void {
  new ScriptReader(source, dialect, visitor).statement(parse(source));
}

const GROUPS = new Set([
  ...["program", "list", "pipeline", "negated_command", "compound_statement", "subshell"],
  ...["if_statement", "elif_clause", "else_clause", "while_statement", "do_group"],
]);
const SIMPLE_COMMANDS = new Set(["command", "declaration_command", "unset_command"]);
/** These have words of their own before their statements. */
const HEADED = new Set(["for_statement", "case_statement", "case_item"]);

class ScriptReader implements WordContext {
  readonly home: string | undefined;
  readonly #source: string;
  readonly #dialect: Dialect;
  readonly #visitor: ScriptVisitor;

  constructor(source: string, dialect: Dialect, visitor: ScriptVisitor) {
    this.#source = source;
    this.#dialect = dialect;
    this.#visitor = visitor;
    this.home = visitor.home;
  }

  substitution(node: SyntaxNode): void {
    // Inside quotes, the grammar counts the blanks before `$(` as part of it.
    const children = node.children.map((child) => ({ ...child, start: Math.max(child.start, node.start) }));
    this.#statements({ ...node, children });
  }

  statement(node: SyntaxNode): void {
    const { type, text } = node;
    if (GROUPS.has(type) && !text.startsWith("((")) this.#statements(node);
    else if (SIMPLE_COMMANDS.has(type)) this.#command(node);
    else if (HEADED.has(type)) this.#wordsAndStatements(node);
    else if (type === "redirected_statement" || type === "variable_assignments") this.#statements(node, expectOneLine);
    else if (type === "variable_assignment") this.#assignment(node);
    else if (type === "test_command") this.#condition(node);
    else if (type === "heredoc_redirect") this.#hereDocument(node);
    else if (type === "file_redirect" || type === "herestring_redirect") this.#redirection(node);
    else if (type === "comment") this.#comment(node);
    else if (type === "function_definition") throw new Miss(text, "defines a function, which can pose as a program");
    else throw unreadable(text);
  }

  #statements(node: SyntaxNode, checkSpacing = expectSeparated): void {
    checkSpacing(node);
    for (const child of node.children) if (child.named) this.statement(child);
  }

  #wordsAndStatements(node: SyntaxNode): void {
    expectSeparated(node);
    let inHead = true;
    for (const child of node.children) {
      if (child.type === ")") inHead = false;
      if (!child.named) continue;
      if (child.type === "variable_name") this.#visitor.assignment(child.text);
      else if (!inHead || /^(do_group|case_item|comment)$/.test(child.type)) this.statement(child);
      else this.#word(child);
    }
  }

  #command(node: SyntaxNode): void {
    expectOneLine(node);
    const words: Word[] = [];
    const isRead = node.children.some(({ type, text }) => type === "command_name" && text === "read");
    for (const child of node.children) {
      if (child.type === "variable_assignment") {
        // In `IFS= read`, it only says how that one line is split.
        const name = this.#assignment(child, isRead ? "IFS" : undefined);
        if (words.length > 0) words.push({ value: undefined, prefix: `${name}=`, splits: false });
      } else if (child.type.endsWith("_redirect")) this.statement(child);
      else words.push(node.type !== "command" && words.length === 0 ? literal(child.text) : this.#word(child));
    }
    this.#visitor.command(words, node.text);
  }

  #word(node: SyntaxNode): Word {
    if (node.text.startsWith("#")) throw unreadable(node.text);
    return readWord(node, this);
  }

  #assignment(node: SyntaxNode, harmless?: string): string {
    expectAdjacent(node);
    const [name, operator, value] = node.children;
    if (!name || !/^[A-Za-z_]\w*$/.test(name.text)) throw unreadable(node.text);
    if (operator?.type === "+=") this.#expectBash(node);
    if (name.text !== harmless) this.#visitor.assignment(name.text);
    if (value) readWord(value, this);
    return name.text;
  }

  #condition(node: SyntaxNode): void {
    if (node.text.startsWith("[[")) {
      this.#expectBash(node);
      checkCondition(node, this);
    } else this.#visitor.command(readBracketCommand(node, this), node.text);
  }

  #redirection(node: SyntaxNode): void {
    if (node.text.startsWith("&")) this.#expectBash(node);
    checkRedirection(node, this);
  }

  #comment(node: SyntaxNode): void {
    const beginsWord = /^[ \t\n;]?$/.test(this.#source.charAt(node.start - 1));
    if (!beginsWord) throw unreadable(node.text);
  }

  #hereDocument(node: SyntaxNode): void {
    if (!["", "\n"].includes(this.#source.charAt(node.end))) throw unreadable(node.text);
    const header = checkHereDocument(node, this);
    const [opening, ...rest] = header.children;
    const touching = rest[0] !== undefined && rest[0].start === opening?.end;
    if (touching) throw unreadable(header.text);
    expectSeparated(header);
    for (const child of rest) if (child.named) this.statement(child);
  }

  /** For syntax that dash also accepts, with another meaning. */
  #expectBash(node: SyntaxNode): void {
    if (this.#dialect !== "bash") throw new Miss(node.text, "means something else to `sh` than to bash");
  }
}
