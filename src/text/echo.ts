import type { Line } from "./transcript.js";

const PROMPT = /[>$#%:.?)\]] /g;
const SHELL_PROMPT = /[>$#] /g;
const MAX_PROMPT = 200;

/** Takes the echo of a caller's input out of the output that follows it. */
export class Echo {
  readonly #typed: string[];
  /** How many of the typed lines have come back whole. */
  #seen = 0;
  /** The finished lines that were an echo, since the same lines may be passed again. */
  readonly #echoLines = new Set<number>();
  #lastJudged = 0;

  constructor(input: string) {
    this.#typed = input
      .split(/[\r\n]+/)
      .map((line) => line.trim())
      .filter(Boolean);
  }

  get pending(): boolean {
    return this.#seen < this.#typed.length;
  }

  /** `prompt` is the start of the line in which the input was typed. */
  strip({ line, text }: Line, prompt: string): string {
    if (line <= this.#lastJudged) return this.#echoLines.has(line) ? "\n" : text;
    // An echo stands at the start of what is new, or after a prompt. Elsewhere the same words are the program's.
    const starts = this.#seen > 0 ? promptEnds(text, PROMPT) : promptEnds(text, SHELL_PROMPT);
    if (this.#seen === 0 && text.startsWith(prompt)) starts.push(prompt.length);
    const isNext = echoes(text, [0, ...starts], this.#typed[this.#seen]);
    // Input that is typed ahead is echoed by the terminal, and once more by the line editor that reads it.
    const isEcho = isNext || echoes(text, promptEnds(text, SHELL_PROMPT), this.#typed[this.#seen - 1]);
    if (!text.endsWith("\n")) return isEcho ? "" : text;
    this.#lastJudged = line;
    if (isNext) this.#seen++;
    if (isEcho) this.#echoLines.add(line);
    return isEcho ? "\n" : text;
  }
}

/** Whether the text, from one of these starts on, is the typed line, or as much of it as has come so far. */
function echoes(text: string, starts: number[], typed: string | undefined): boolean {
  return starts.some((start) => {
    const rest = text.slice(start).trim();
    return text.endsWith("\n") ? rest === typed : rest !== "" && typed?.startsWith(rest);
  });
}

function promptEnds(text: string, prompt: RegExp): number[] {
  return Array.from(text.slice(0, MAX_PROMPT).matchAll(prompt), (match) => match.index + match[0].length);
}
