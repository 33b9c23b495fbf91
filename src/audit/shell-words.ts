const BLANKS = " \t\r";
const COMMAND_ENDS = "\n;&|()";
const ESCAPED_IN_DOUBLE_QUOTES = '$`"\\';
const ESCAPED_BLANKS: Record<string, string> = { n: "\n", t: "\t" };
/** Stands for a command substitution in the word that held it. */
const SUBSTITUTED = "$…";

/** The script, or a command substitution in it, which has quotes of its own. */
interface Level {
  closer?: ")" | "`";
  words: string[];
  word?: string;
  quote?: "'" | '"' | "$'";
  /** What the next word is, if it is no argument. */
  redirect?: "file" | "delimiter";
  /** How many parentheses and `case` commands are open. Until they are closed, a `)` is theirs. */
  parentheses: number;
  cases: number;
}

/**
 * The words of each simple command in a script, without quotes, comments and redirections. Nothing is expanded, and a
 * here-document is a command of one word. It runs inside audited programs, so it is a small lexer that accepts any
 * text, and not a parser.
 */
export function splitCommands(script: string): string[][] {
  return new Lexer(script).commands();
}

class Lexer {
  readonly #script: string;
  readonly #commands: string[][] = [];
  readonly #outer: Level[] = [];
  /** Of the here-documents that begin after this line. */
  readonly #delimiters: string[] = [];
  #level: Level = { words: [], parentheses: 0, cases: 0 };
  #at = 0;

  constructor(script: string) {
    this.#script = script;
  }

  commands(): string[][] {
    while (this.#at < this.#script.length) this.#read(this.#next());
    while (this.#outer.length > 0) this.#leave();
    this.#endCommand();
    return this.#commands;
  }

  #read(char: string): void {
    const level = this.#level;
    if (char === level.quote?.at(-1)) level.quote = undefined;
    else if (char === "\\" && level.quote !== "'") this.#readEscape(this.#next());
    else if (level.quote && level.quote !== '"') this.#append(char);
    else if (char === "`" && level.closer === "`") this.#leave();
    else if (char === "`") this.#enter("`");
    else if (char === "$" && this.#skip("(")) this.#enter(")");
    else if (level.quote) this.#append(char);
    else this.#readUnquoted(char);
  }

  #readEscape(char: string): void {
    const { quote } = this.#level;
    if (quote === "$'") this.#append(ESCAPED_BLANKS[char] ?? char);
    else if (char !== "\n") this.#append(quote && !ESCAPED_IN_DOUBLE_QUOTES.includes(char) ? `\\${char}` : char);
  }

  #readUnquoted(char: string): void {
    if (char === "'" || char === '"') this.#openQuote(char);
    else if (char === "$" && this.#skip("'")) this.#openQuote("$'");
    else if (char === "$" && this.#skip('"')) this.#openQuote('"');
    else if (char === "#" && this.#level.word === undefined) this.#restOfLine();
    else if (char === "<" || char === ">") this.#readRedirection(char);
    else if (BLANKS.includes(char)) this.#endWord();
    else if (COMMAND_ENDS.includes(char)) this.#readSeparator(char);
    else this.#append(char);
  }

  #readRedirection(char: string): void {
    const level = this.#level;
    // Digits right before the operator are a descriptor, as in `2>&1`.
    if (/^\d+$/.test(level.word ?? "")) level.word = undefined;
    this.#endWord();
    const isHereDocument = char === "<" && this.#skip("<") && !this.#skip("<");
    this.#skip(isHereDocument ? "-" : "&|");
    level.redirect = isHereDocument ? "delimiter" : "file";
  }

  #readSeparator(char: string): void {
    const level = this.#level;
    this.#endCommand();
    if (char === "\n") for (const delimiter of this.#delimiters.splice(0)) this.#readHereDocument(delimiter);
    else if (char === "(") level.parentheses++;
    else if (char === ")" && level.parentheses > 0) level.parentheses--;
    else if (char === ")" && level.cases === 0 && level.closer === ")") this.#leave();
  }

  #readHereDocument(delimiter: string): void {
    let body = "";
    while (this.#at < this.#script.length) {
      const line = this.#restOfLine();
      this.#at++;
      if (line.replace(/^\t+/, "") === delimiter) break;
      body += `${line}\n`;
    }
    this.#commands.push([body]);
  }

  #openQuote(quote: Level["quote"]): void {
    this.#level.quote = quote;
    this.#append("");
  }

  #enter(closer: Level["closer"]): void {
    this.#append(SUBSTITUTED);
    this.#outer.push(this.#level);
    this.#level = { closer, words: [], parentheses: 0, cases: 0 };
  }

  #leave(): void {
    this.#endCommand();
    this.#level = this.#outer.pop() ?? this.#level;
  }

  #append(text: string): void {
    this.#level.word = (this.#level.word ?? "") + text;
  }

  #endWord(): void {
    const level = this.#level;
    const { word, words, redirect } = level;
    if (word === undefined) return;
    if (redirect === "delimiter") this.#delimiters.push(word);
    else if (!redirect) words.push(word);
    if (word === "in" && words.at(-3) === "case") level.cases++;
    else if (word === "esac" && words.length === 1 && level.cases > 0) level.cases--;
    level.word = undefined;
    level.redirect = undefined;
  }

  #endCommand(): void {
    this.#endWord();
    const level = this.#level;
    if (level.words.length > 0) this.#commands.push(level.words);
    level.words = [];
    level.redirect = undefined;
  }

  #next(): string {
    return this.#script.charAt(this.#at++);
  }

  /** Passes over the next character if it is one of these. */
  #skip(chars: string): boolean {
    const isThere = this.#at < this.#script.length && chars.includes(this.#script.charAt(this.#at));
    if (isThere) this.#at++;
    return isThere;
  }

  #restOfLine(): string {
    const start = this.#at;
    const end = this.#script.indexOf("\n", start);
    this.#at = end < 0 ? this.#script.length : end;
    return this.#script.slice(start, this.#at);
  }
}
