/** A word that a POSIX shell reads back as exactly this text. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

const LITERAL_PART = /'([^']*)'|"((?:[^"\\$`]|\\[^\n])*)"|\\([^\n])|([\w@%+=:,./\u0080-\uffff-]+)/gy;

/** The text that a shell reads from one quoted word. Nothing, if it is not one word or something in it would be expanded. */
export function shellUnquote(word: string): string | undefined {
  const parts = [...word.matchAll(LITERAL_PART)];
  if (parts.reduce((length, [part]) => length + part.length, 0) !== word.length) return undefined;
  return parts
    .map(([, single, double, escaped, bare]) => single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? bare)
    .join("");
}
