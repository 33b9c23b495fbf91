const BLANKS = " \t\r";
const COMMAND_ENDS = "\n;&|()`";
const ESCAPED_IN_DOUBLE_QUOTES = '$`"\\';

/**
 * The words of each simple command in a script, without quotes, comments and redirections. Nothing is expanded.
 * It runs inside audited programs, so it is a small lexer that accepts any text, and not a parser.
 */
export function splitCommands(script: string): string[][] {
  const commands: string[][] = [];
  let words: string[] = [];
  let word: string | undefined;
  let quote: string | undefined;
  let redirecting = false;

  const append = (text: string) => {
    word = (word ?? "") + text;
  };
  const endWord = () => {
    if (word === undefined) return;
    if (!redirecting) words.push(word);
    word = undefined;
    redirecting = false;
  };
  const endCommand = () => {
    endWord();
    if (words.length > 0) commands.push(words);
    words = [];
    redirecting = false;
  };

  for (let at = 0; at < script.length; at++) {
    const char = script.charAt(at);
    const next = script.charAt(at + 1);
    if (char === quote) quote = undefined;
    else if (char === "\\" && quote !== "'") {
      if (next !== "\n") append(quote && !ESCAPED_IN_DOUBLE_QUOTES.includes(next) ? char + next : next);
      at++;
    } else if (quote) append(char);
    else if (char === "'" || char === '"') {
      quote = char;
      append("");
    } else if (char === "#" && word === undefined) {
      while (at + 1 < script.length && script[at + 1] !== "\n") at++;
    } else if (char === "<" || char === ">") {
      // Digits right before the operator are a descriptor, as in `2>&1`.
      if (word !== undefined && /^\d+$/.test(word)) word = undefined;
      endWord();
      redirecting = true;
      if (next === "&" || next === "|") at++;
    } else if (BLANKS.includes(char)) endWord();
    else if (COMMAND_ENDS.includes(char)) endCommand();
    else append(char);
  }
  endCommand();
  return commands;
}
