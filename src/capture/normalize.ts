import { compilePattern, type Pattern, type Span } from "../text/pattern.js";
import type { Identifiers } from "./format.js";
import type { Scenario } from "./scenario.js";

/** A stretch of text that differs from run to run. */
export interface Token {
  start: number;
  end: number;
  placeholder: string;
  /** A second reading: a port may also be the number of a process. */
  alternative?: string;
}

/** Finds the tokens of a text, in order and without overlap. */
export type Tokenizer = (text: string) => Token[];

const PID = "<pid>";
const PORT = "<port>";

const CONTROL_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])/g;
const COLOUR = /\x1b\[[\d;:]*m/g;
const NUMBER = /(?<![A-Za-z\d])[1-9]\d{0,6}(?![A-Za-z\d])/g;
const PORT_IN_CONTEXT =
  /(?:(?:localhost|\b127(?:\.\d{1,3}){3}|\b0\.0\.0\.0|\[::1?\]|::1?)(?::|['"], )|(?<![a-z])port['"]? ?[:=]? ?)(\d{4,5})(?!\w)/gi;

/** The ports that a text calls by name: `localhost:41234`, `port 41234`. */
export function portsNamedIn(text: string): number[] {
  const named = text.replace(COLOUR, "").matchAll(PORT_IN_CONTEXT);
  return Array.from(named, (match) => Number(match[1])).filter((port) => port >= 1024 && port <= 65_535);
}

export function createTokenizer(identifiers: Identifiers, patterns: Scenario["normalize"]["patterns"]): Tokenizer {
  const compiled = patterns.map(({ pattern, replacement }) => ({ pattern: compilePattern(pattern), replacement }));
  const ports = new Set(identifiers.ports);
  const paths = Object.keys(identifiers.paths).sort((a, b) => b.length - a.length);
  const anyPath = new RegExp(`(?<![\\w.-])(?:${paths.map(escapeRegExp).join("|")})(?![\\w-])`, "g");

  function* findWords(text: string): Iterable<Token> {
    for (const { pattern, replacement } of compiled) {
      for (const { start, end } of matchesOf(pattern, text))
        if (end > start) yield { start, end, placeholder: replacement };
    }
    if (!paths.some((path) => text.includes(path))) return;
    for (const { 0: path, index: start } of text.matchAll(anyPath)) {
      yield { start, end: start + path.length, placeholder: identifiers.paths[path] ?? path };
    }
  }

  function* findNumbers(text: string): Iterable<Token> {
    if (ports.size + identifiers.pids.length === 0) return;
    for (const { 0: digits, index: start } of text.matchAll(NUMBER)) {
      const number = Number(digits);
      const end = start + digits.length;
      const isPid = identifiers.pids.some(([first, last]) => number >= first && number <= last);
      if (ports.has(number)) yield { start, end, placeholder: PORT, alternative: isPid ? PID : undefined };
      else if (isPid) yield { start, end, placeholder: PID };
    }
  }

  return (text) => {
    const hasControls = text.includes("\x1b");
    const found = hasControls
      ? [...throughColours(text, findWords), ...findNumbers(blankControls(text))]
      : [...findWords(text), ...findNumbers(text)];
    let covered = 0;
    return found
      .sort((a, b) => a.start - b.start)
      .filter((token) => {
        if (token.start < covered) return false;
        covered = token.end;
        return true;
      });
  };
}

/** The matches within each line, as indices into the text. */
function* matchesOf(pattern: Pattern, text: string): Iterable<Span> {
  const bytes = Buffer.from(text);
  let [offset, index] = [0, 0];
  const indexAt = (next: number): number => {
    index += bytes.toString("utf8", offset, next).length;
    offset = next;
    return index;
  };
  for (const { start, end } of pattern.spansInLines(bytes)) yield { start: indexAt(start), end: indexAt(end) };
}

/** The numbers in a control sequence are never a pid, nor part of what a pattern means. */
function blankControls(text: string): string {
  return text.replace(CONTROL_SEQUENCE, (sequence) => "\0".repeat(sequence.length));
}

/** Searches the text as a reader sees it. Colours inside a token follow its placeholder, so they still apply and still count. */
function throughColours(text: string, find: (text: string) => Iterable<Token>): Token[] {
  const tokens = [...find(blankControls(text.replace(COLOUR, "")))].sort((a, b) => a.start - b.start);
  if (tokens.length === 0) return tokens;
  const colours = [...text.matchAll(COLOUR)];
  let next = 0;
  let shift = 0;
  return tokens.map(({ start, end, placeholder }) => {
    for (let colour = colours[next]; colour && colour.index <= start + shift; colour = colours[++next])
      shift += colour[0].length;
    let inner = "";
    for (
      let at = next, colour = colours[at];
      colour && colour.index < end + shift + inner.length;
      colour = colours[++at]
    )
      inner += colour[0];
    return { start: start + shift, end: end + shift + inner.length, placeholder: placeholder + inner };
  });
}

/** Normalizes a text that came in pieces. A token that spans a border moves into the piece where it began. */
export function normalizePieces(
  pieces: readonly string[],
  tokens: readonly Token[],
): { raw: string; normalized: string }[] {
  const text = pieces.join("");
  let border = 0;
  let at = 0;
  let next = 0;
  return pieces.map((piece) => {
    const start = at;
    let normalized = "";
    border += piece.length;
    for (let token = tokens[next]; token && token.start < border; token = tokens[++next]) {
      normalized += text.slice(at, token.start) + token.placeholder;
      at = token.end;
    }
    normalized += text.slice(at, border);
    at = Math.max(at, border);
    return { raw: text.slice(start, at), normalized };
  });
}

export function normalizeText(text: string, tokenize: Tokenizer): string {
  return normalizePieces([text], tokenize(text))[0]?.normalized ?? text;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
