import { nextCharacter, wholeCharacters } from "./bytes.js";
import type { Line } from "./transcript.js";

export interface Kept {
  text: string;
  /** The line next to the text, towards the middle, that is not in it whole. Undefined if all the lines fit. */
  stoppedAt: number | undefined;
}

export function sizeOf(lines: Line[]): number {
  return lines.reduce((size, line) => size + Buffer.byteLength(line.text), 0);
}

export function firstBytes(text: string, length: number): string {
  const bytes = Buffer.from(text.slice(0, length + 1)).subarray(0, length);
  return bytes.toString("utf8", 0, wholeCharacters(bytes));
}

export function lastBytes(text: string, length: number): string {
  const bytes = Buffer.from(text.slice(-length - 1));
  return bytes.toString("utf8", nextCharacter(bytes, Math.max(0, bytes.length - length)));
}

/** As many whole lines from one end as fit. The next is cut only where half of the room would go unused. */
export function keep(side: "start" | "end", lines: Line[], room: number): Kept {
  const texts: string[] = [];
  let left = room;
  let stoppedAt: number | undefined;
  for (const { line, text } of side === "start" ? lines : lines.toReversed()) {
    const size = Buffer.byteLength(text);
    if (size > left) {
      if (left > room / 2) texts.push(side === "start" ? firstBytes(text, left) : lastBytes(text, left));
      stoppedAt = line;
      break;
    }
    texts.push(text);
    left -= size;
  }
  return { text: (side === "start" ? texts : texts.reverse()).join(""), stoppedAt };
}
