import type { Line } from "./transcript.js";

const PROMPT = /[>$#%:.?)\]] $/;
const SHELL_PROMPT = /[>$#] $/;

/** Takes the echo of a caller's input out of the output that follows it. */
export class Echo {
  readonly #typed: string[];
  /** How many of the typed lines have come back whole. */
  #seen = 0;
  /** What is left of each finished line that held an echo. The same lines may be passed again. */
  readonly #stripped = new Map<number, string>();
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
    if (line <= this.#lastJudged) return this.#stripped.get(line) ?? text;
    const finished = text.endsWith("\n");
    const rest = this.#withoutNext(text, prompt, finished);
    if (!finished) return rest ?? text;
    this.#lastJudged = line;
    if (rest !== undefined) this.#seen++;
    const kept = rest ?? this.#withoutRepeat(text);
    if (kept !== text) this.#stripped.set(line, kept);
    return kept;
  }

  #withoutNext(text: string, prompt: string, finished: boolean): string | undefined {
    const typed = this.#typed[this.#seen];
    if (typed === undefined) return undefined;
    const visible = text.trimEnd();
    // An echo stands at the start of what is new, or after a prompt. Elsewhere the same words are the program's.
    for (const start of [0, ...promptEnds(text, this.#seen > 0 ? undefined : prompt)]) {
      const rest = visible.slice(start).trimStart();
      if (rest === typed || (!finished && rest !== "" && typed.startsWith(rest))) return finished ? "\n" : "";
    }
    return undefined;
  }

  /** Input that is typed ahead is echoed by the terminal, and once more by the line editor that reads it. */
  #withoutRepeat(text: string): string {
    const visible = text.trimEnd();
    const typed = this.#typed[this.#seen - 1];
    return typed && visible.endsWith(typed) && SHELL_PROMPT.test(visible.slice(0, -typed.length)) ? "\n" : text;
  }
}

function promptEnds(text: string, known: string | undefined): number[] {
  const ends = known && text.startsWith(known) ? [known.length] : [];
  for (let at = text.indexOf(" "); at >= 0 && at < 200; at = text.indexOf(" ", at + 1)) {
    if ((known === undefined ? PROMPT : SHELL_PROMPT).test(text.slice(0, at + 1))) ends.push(at + 1);
  }
  return ends;
}
