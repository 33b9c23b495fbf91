import { KIB } from "../protocol/limits.js";
import { EMPTY } from "../text/bytes.js";
import { markerOf } from "./markers.js";

const KEY_TEXT = /^[\w+/=\s-]*$/;
/** The shortest line that passes for one of a private key's, which mostly have 64 or 70 characters. */
const KEY_LINE = 40;
const LONGEST_KEY = 16 * KIB;

/**
 * Masks what follows a gap in a stream. The gap may have held the start of a secret, without which the rest cannot be
 * recognized. So the line that it cut goes, and the lines after that while they look like the body of a private key.
 */
export class GapMask {
  #state: "cut line" | "key lines" | "done" = "cut line";
  /** The line so far. It is dropped if it is the cut one, and otherwise held back. */
  #line = "";
  #lastWasKey = false;
  #maskedBytes = 0;

  get done(): boolean {
    return this.#state === "done";
  }

  /** What may be passed on of the next chunk. */
  push(chunk: Buffer): Buffer {
    let passed = "";
    for (const piece of chunk.toString("latin1").split(/(?<=\n)/)) passed += this.done ? piece : this.#take(piece);
    return Buffer.from(passed, "latin1");
  }

  /** What was held back, at the end of the stream. */
  flush(): Buffer {
    return this.#state === "key lines" && this.#line !== "" ? Buffer.from(this.#judge(), "latin1") : EMPTY;
  }

  #take(piece: string): string {
    const first = this.#line === "";
    this.#line = (this.#line + piece).slice(-LONGEST_KEY);
    if (this.#state === "key lines") {
      const undecided = !piece.endsWith("\n") && /^\s*[\w+/=]*\r?$/.test(this.#line) && this.#line.length < LONGEST_KEY;
      return undecided ? "" : this.#judge();
    }
    const marker = first && /^\r?\n$/.exec(piece) === null ? markerOf("gap") : "";
    if (!piece.endsWith("\n")) return marker;
    this.#state = KEY_TEXT.test(this.#line) ? "key lines" : "done";
    this.#lastWasKey = /^[\w+/=]*[A-Z+/][\w+/=]*\s*$/.test(this.#line);
    return marker + this.#endLine();
  }

  #judge(): string {
    const text = this.#line.trim();
    const isLong = text.length >= KEY_LINE;
    const isKey = /^[\w+/=]+$/.test(text) && (isLong || this.#lastWasKey || text.endsWith("="));
    this.#maskedBytes += text.length;
    this.#lastWasKey = isLong;
    if (isKey && this.#maskedBytes <= LONGEST_KEY) return markerOf("gap") + this.#endLine();
    this.#state = "done";
    return this.#line;
  }

  #endLine(): string {
    const ending = /\r?\n$/.exec(this.#line)?.[0] ?? "";
    this.#line = "";
    return ending;
  }
}
