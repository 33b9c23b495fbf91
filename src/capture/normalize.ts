import { MARKER } from "../secrets/markers.js";
import { compilePattern, type Pattern, type Span } from "../text/pattern.js";
import type { Identifiers } from "./format.js";
import { PRESETS, type Preset } from "./presets.js";
import type { Scenario } from "./scenario.js";

/** A stretch of text that differs from run to run. */
export interface Token extends Omit<Preset, "pattern"> {
  start: number;
  end: number;
  /** A second reading: a port may also be the number of a process. */
  alternative?: string;
}

/** Finds the tokens of a text, in order and without overlap. */
export type Tokenizer = (text: string) => Token[];

type Rules = Pick<Scenario["normalize"], "patterns" | "presets">;

/** No system picks a lower port unless it was told to. */
export const LOWEST_EPHEMERAL_PORT = 32_768;

const PID = "<pid>";
const PORT = "<port>";
export const PATH_PLACEHOLDERS = {
  workdir: "<workdir>",
  home: "<home>",
  tmp: "<tmp>",
  scenario: "<scenario>",
  project: "<project>",
} as const;

const CONTROL_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])/g;
const COLOUR = /\x1b\[[\d;:]*m/g;
const NUMBER = /(?<![A-Za-z\d])[1-9]\d{0,6}(?![A-Za-z\d])/g;

export function withoutColours(text: string): string {
  return text.replace(COLOUR, "");
}

export function createTokenizer(identifiers: Identifiers, { patterns, presets }: Rules): Tokenizer {
  const compiled = patterns.map(({ pattern, replacement }) => ({ pattern: compilePattern(pattern), replacement }));
  const ports = new Set(identifiers.ports);
  const paths = Object.keys(identifiers.paths).sort((a, b) => b.length - a.length);
  const anyPath = new RegExp(`(?<![\\w.-])(?:${paths.map(escapeRegExp).join("|")})(?![\\w-])`, "g");

  function* findWords(text: string): Iterable<Token> {
    for (const { pattern, replacement } of compiled) {
      for (const { start, end } of matchesOf(pattern, text))
        if (end > start) yield { start, end, placeholder: replacement };
    }
    if (paths.some((path) => text.includes(path))) {
      for (const { 0: path, index: start } of text.matchAll(anyPath))
        yield { start, end: start + path.length, placeholder: identifiers.paths[path] ?? path };
    }
    for (const name of presets) yield* findPreset(PRESETS[name], text);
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
    return withoutOverlap(found);
  };
}

/** For a baseline, whose text is normalized already: its tokens are the placeholders themselves. */
export function placeholderTokenizer({ patterns, presets }: Rules): Tokenizer {
  const known: Omit<Preset, "pattern">[] = [
    // The number may only have happened to be a pid when the baseline was recorded.
    { placeholder: PID, lookalike: /[1-9]\d{1,6}(?![A-Za-z\d])/y },
    ...[PORT, ...Object.values(PATH_PLACEHOLDERS)].map((placeholder) => ({ placeholder })),
    ...patterns.flatMap(({ replacement }) => (replacement ? [{ placeholder: replacement }] : [])),
    ...presets.map((name) => PRESETS[name]),
  ];
  const finders = [
    ...known.map((token) => ({ ...token, pattern: new RegExp(escapeRegExp(token.placeholder), "g") })),
    ...presets.map((name) => PRESETS[name]),
  ];
  return (text) => withoutOverlap(finders.flatMap((finder) => [...findPreset(finder, text)]));
}

function* findPreset({ pattern, ...token }: Preset, text: string): Iterable<Token> {
  for (const { 0: found, index: start } of text.matchAll(pattern)) yield { ...token, start, end: start + found.length };
}

/** Of two that start at the same place, the one that was found first stays. */
function withoutOverlap(tokens: Token[]): Token[] {
  let covered = 0;
  return tokens
    .sort((a, b) => a.start - b.start)
    .filter((token) => {
      if (token.start < covered) return false;
      covered = token.end;
      return true;
    });
}

/** The kinds of the secrets that are masked in a text, and that no token covers. Any two of one kind look alike. */
export function maskedKinds(text: string, tokenize: Tokenizer): string[] {
  if (text.search(MARKER) < 0) return [];
  return [...new Set(Array.from(normalizeText(text, tokenize).matchAll(MARKER), ([, kind = ""]) => kind))];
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
  const tokens = [...find(blankControls(withoutColours(text)))].sort((a, b) => a.start - b.start);
  if (tokens.length === 0) return tokens;
  const colours = [...text.matchAll(COLOUR)];
  let next = 0;
  let shift = 0;
  return tokens.map(({ start, end, placeholder, ...rest }) => {
    for (let colour = colours[next]; colour && colour.index <= start + shift; colour = colours[++next])
      shift += colour[0].length;
    let inner = "";
    for (
      let at = next, colour = colours[at];
      colour && colour.index < end + shift + inner.length;
      colour = colours[++at]
    )
      inner += colour[0];
    return { ...rest, start: start + shift, end: end + shift + inner.length, placeholder: placeholder + inner };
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
