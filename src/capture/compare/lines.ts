import type { Run } from "../../terminal/rows.js";
import { normalizeText, type Token, type Tokenizer } from "../normalize.js";

/** Raw text, with the means to find what in it belongs to its run alone. */
export interface Line {
  text: string;
  tokenize: Tokenizer;
  /** Where the style changes, and to what. The default style is the empty string. */
  styles?: [offset: number, style: string][];
}

export function splitLines(text: string, tokenize: Tokenizer): Line[] {
  return text.split("\n").map((line) => ({ text: line, tokenize }));
}

/** Adds a terminal's row, joined to the last line if it wrapped: where a line wraps depends on how long a pid is. */
export function appendRow(lines: Line[], runs: readonly Run[], wrapped: boolean, tokenize: Tokenizer): void {
  let line = wrapped ? lines.at(-1) : undefined;
  if (!line) {
    line = { text: "", tokenize };
    lines.push(line);
  }
  for (const run of runs) {
    const style = styleOf(run);
    if (style !== (line.styles?.at(-1)?.[1] ?? "")) {
      line.styles ??= [];
      line.styles.push([line.text.length, style]);
    }
    line.text += run.text;
  }
}

export function styleOf({ text: _, cells: __, ...attributes }: Run): string {
  return Object.entries(attributes)
    .map(([name, value]) => (value === true ? name : `${name} ${value}`))
    .join(", ");
}

export function styleMark(style: string): string {
  return `⟨${style || "plain"}⟩`;
}

export function sameLine(a: Line, b: Line): boolean {
  return firstDifference(a, b) === undefined;
}

/**
 * The offset in `a` at which two lines part, if they do. Tokens are equal if their placeholders are or their raw texts are,
 * so a number that only happens to be a pid in one run is no difference.
 */
export function firstDifference(a: Line, b: Line): number | undefined {
  if (a.text === b.text && !a.styles && !b.styles) return undefined;
  const left = new LineReader(a);
  const right = new LineReader(b);
  while (!left.done || !right.done) {
    const { token: ours } = left;
    const { token: theirs } = right;
    // A token that a pattern removes needs no counterpart.
    if (ours?.placeholder === "") left.at = ours.end;
    else if (theirs?.placeholder === "") right.at = theirs.end;
    else {
      const ends = endsOfEqualTokens(left, right);
      if (!(ends && (ours ?? theirs)?.anyStyle) && !left.looksTheSameIn(right.style)) return left.at;
      if (ends) [left.at, right.at] = ends;
      else if (a.text[left.at++] !== b.text[right.at++]) return left.at - 1;
    }
  }
  return undefined;
}

function endsOfEqualTokens(left: LineReader, right: LineReader): [number, number] | undefined {
  const [ours, theirs] = [left.token, right.token];
  if (!ours && !theirs) return undefined;
  if (ours && theirs && sameToken(ours, theirs)) return [ours.end, theirs.end];
  const [leftEnd, rightEnd] = [left.endOf(theirs?.lookalike), right.endOf(ours?.lookalike)];
  if (ours && rightEnd) return [ours.end, rightEnd];
  return theirs && leftEnd ? [leftEnd, theirs.end] : undefined;
}

function sameToken(a: Token, b: Token): boolean {
  return a.placeholder === b.placeholder || a.alternative === b.placeholder || a.placeholder === b.alternative;
}

/** The styles that show on a space. */
const SHOWS_ON_BLANK = /bg|underline|strike/;

/** Walks along a line. `at` may only grow. */
export class LineReader {
  at = 0;
  readonly #line: Line;
  readonly #tokens: Token[];
  #token = 0;
  #style = -1;

  constructor(line: Line) {
    this.#line = line;
    this.#tokens = line.tokenize(line.text);
  }

  get done(): boolean {
    return this.at >= this.#line.text.length;
  }

  /** The token that starts here. */
  get token(): Token | undefined {
    let token = this.#tokens[this.#token];
    while (token && token.start < this.at) token = this.#tokens[++this.#token];
    return token?.start === this.at ? token : undefined;
  }

  get style(): string {
    const { styles } = this.#line;
    if (!styles) return "";
    while ((styles[this.#style + 1]?.[0] ?? Number.POSITIVE_INFINITY) <= this.at) this.#style++;
    return styles[this.#style]?.[1] ?? "";
  }

  /** Whether the character here would look as it does, in that style. */
  looksTheSameIn(other: string): boolean {
    const { style } = this;
    return style === other || (this.#line.text[this.at] === " " && !SHOWS_ON_BLANK.test(style + other));
  }

  /** Where a match of a sticky pattern ends, if one starts here. */
  endOf(pattern: RegExp | undefined): number | undefined {
    if (!pattern) return undefined;
    pattern.lastIndex = this.at;
    return pattern.test(this.#line.text) ? pattern.lastIndex : undefined;
  }
}

const SHOWN_CHARACTERS = 200;

/** A line for people: normalized, with control characters made visible, and cut around `focus` if it is long. */
export function showLine({ text, styles, tokenize }: Line, { withStyles = false, focus = 0 } = {}): string {
  const from = text.length > SHOWN_CHARACTERS ? Math.max(0, focus - SHOWN_CHARACTERS / 4) : 0;
  const to = from + SHOWN_CHARACTERS;
  let shown = text.slice(from, to);
  for (const [offset, style] of (withStyles && styles?.toReversed()) || []) {
    if (offset >= from && offset < to)
      shown = `${shown.slice(0, offset - from)}${styleMark(style)}${shown.slice(offset - from)}`;
  }
  const visible = showControls(normalizeText(shown, tokenize));
  return `${from > 0 ? "…" : ""}${visible}${to < text.length ? "…" : ""}`;
}

/** Captured text must not drive the terminal of whoever reads about it. */
export function showControls(text: string): string {
  return text.replace(/[\0-\x08\x0a-\x1f\x7f-\x9f]/g, (control) => {
    const code = control.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\x${code.toString(16)}`;
  });
}
