import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { KIB } from "../protocol/limits.js";
import { Automaton } from "./automaton.js";
import { CR, endOfLine, LF, startOfLine } from "./bytes.js";
import { Literals } from "./literals.js";

export interface Span {
  start: number;
  end: number;
}

/** The time for each byte of text can grow with the size of the compiled pattern. */
const MAX_STEPS = 10_000;
/** The automaton reads on this far past a literal, so that one which is in every line costs few searches. */
const READ_ON = 4 * KIB;

/** A caller's regular expression: RE2, which takes linear time, with `^` and `$` at each line. */
export class Pattern {
  /** Whether a match can hold a newline. */
  readonly spansLines: boolean;
  readonly #compiled: RE2JS;
  readonly #literals: Literals;
  #automaton: Automaton | undefined;

  constructor(compiled: RE2JS) {
    this.spansLines = compiled.re2().prog.inst.some((step: { matchRune(rune: number): boolean }) => step.matchRune(LF));
    this.#compiled = compiled;
    this.#literals = new Literals(compiled);
  }

  test(text: string): boolean {
    return this.#compiled.test(text);
  }

  /** The index of the first match, or -1. */
  indexIn(text: string): number {
    const matcher = this.#compiled.matcher(text);
    return matcher.find() ? matcher.start() : -1;
  }

  /** `$1` and `$<name>` in the replacement stand for groups. */
  replaceAll(text: string, replacement: string): string {
    return this.#compiled.matcher(text).replaceAll(replacement);
  }

  /** What to say when nothing matched, if the pattern looks written for another tool. */
  get dialectHint(): string | undefined {
    const source = this.#compiled.pattern();
    if (source.includes("\\|")) return "In RE2, `\\|` is a literal bar: write `a|b` for either.";
    if (/^\/.+\/[gimsu]{0,3}$/.test(source))
      return "In RE2, slashes around a pattern are literal, and `(?i)` ignores case.";
    return undefined;
  }

  /** False only if `bytes` hold no match. Far quicker than `test`. */
  mayMatch(bytes: Buffer): boolean {
    return this.spansLines ? this.#literals.finder(bytes)(0) < bytes.length : !this.candidateLines(bytes).next().done;
  }

  /** The lines of `bytes`, without their newlines, in which a match is possible. */
  *candidateLines(bytes: Buffer): Generator<Span> {
    const nextLiteral = this.#literals.finder(bytes);
    let isValid: boolean | undefined;
    for (let literal = nextLiteral(0), from = 0; literal < bytes.length; literal = nextLiteral(from)) {
      this.#automaton ??= new Automaton(this.#compiled);
      isValid ??= isUtf8(bytes);
      from = Math.min(bytes.length, endOfLine(bytes, literal + READ_ON) + 1);
      const at = this.#automaton.find(bytes, startOfLine(bytes, literal), from, isValid);
      if (at < 0) continue;
      const end = endOfLine(bytes, at);
      yield { start: startOfLine(bytes, at), end };
      from = end + 1;
    }
  }

  /** The byte offsets of every match that lies within one line. */
  *spansInLines(bytes: Buffer): Generator<Span> {
    for (const { start, end } of this.candidateLines(bytes)) {
      const line = bytes.subarray(start, bytes[end - 1] === CR ? end - 1 : end);
      const encoding = isAscii(line) || !isUtf8(line) ? "latin1" : "utf8";
      const text = line.toString(encoding);
      let index = 0;
      let offset = start;
      const offsetOf = (next: number): number => {
        offset += Buffer.byteLength(text.slice(index, next), encoding);
        index = next;
        return offset;
      };
      for (const matcher = this.#compiled.matcher(text); matcher.find(); ) {
        yield { start: offsetOf(matcher.start()), end: offsetOf(matcher.end()) };
      }
    }
  }
}

let engine: typeof RE2JS | undefined;

export function compilePattern(source: string): Pattern {
  const compiled = compile(source);
  if (compiled.programSize() > MAX_STEPS) {
    const size = `its repeats come to ${compiled.programSize()} steps, and the limit is ${MAX_STEPS}`;
    throw new HawserError("limit_exceeded", `The pattern is too large: ${size}. Use + or * in place of large counts.`);
  }
  return new Pattern(compiled);
}

function compile(source: string): RE2JS {
  engine ??= (createRequire(import.meta.url)("re2js") as typeof import("re2js")).RE2JS;
  try {
    return engine.compile(source, engine.MULTILINE);
  } catch (error) {
    const advice = "Patterns are RE2, without lookaround or backreferences; put \\ before punctuation meant literally.";
    // re2js puts the flag in front of the pattern, and quotes the two together.
    const cause = messageOf(error)
      .replace("error parsing regexp: ", "")
      .replace(`(?m)${source}`, () => source);
    throw new HawserError("invalid_params", `Bad pattern: ${cause}. ${advice}`, { cause: error });
  }
}
