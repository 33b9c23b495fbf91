import { isAscii, isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import type { RE2JS } from "re2js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { LF, startOfLine } from "./bytes.js";
import { inOneLine, type Prefilter, prefiltersFor } from "./prefilter.js";

export interface Span {
  start: number;
  end: number;
}

/** A caller's regular expression: RE2, which takes linear time, with `^` and `$` at each line. */
export class Pattern {
  readonly source: string;
  readonly #compiled: RE2JS;
  readonly #prefilters: Prefilter[];

  constructor(source: string, compiled: RE2JS) {
    this.source = source;
    this.#compiled = compiled;
    this.#prefilters = prefiltersFor(source);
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

  /** False only if `bytes` hold no match. Far quicker than `test`. */
  mayMatch(bytes: Buffer): boolean {
    return this.#prefilters.every((prefilter) => prefilter(bytes)(0) >= 0);
  }

  /** The lines of `bytes`, without their newlines, in which a match is possible. */
  *candidateLines(bytes: Buffer): Generator<Span> {
    const nextCandidate = inOneLine(this.#prefilters)(bytes);
    for (let at = nextCandidate(0); at >= 0 && at < bytes.length; ) {
      const newline = bytes.indexOf(LF, at);
      const end = newline < 0 ? bytes.length : newline;
      yield { start: startOfLine(bytes, at), end };
      at = nextCandidate(end + 1);
    }
  }

  /** The byte offsets of every match that lies within one line. */
  *spansInLines(bytes: Buffer): Generator<Span> {
    for (const { start, end } of this.candidateLines(bytes)) {
      const line = bytes.subarray(start, bytes[end - 1] === 0x0d ? end - 1 : end);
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
  engine ??= (createRequire(import.meta.url)("re2js") as typeof import("re2js")).RE2JS;
  try {
    return new Pattern(source, engine.compile(source, engine.MULTILINE));
  } catch (error) {
    const advice = "Patterns are RE2, without lookaround or backreferences; put \\ before punctuation meant literally.";
    throw new HawserError("invalid_params", `Bad pattern: ${messageOf(error)}. ${advice}`, { cause: error });
  }
}
