// Lines for a person to read. Each is cleaned on its own, as a search does it, so that any can be reached by its number.
import { KIB } from "../protocol/limits.js";
import type { Omitted } from "../protocol/results.js";
import type { Steps } from "../protocol/slices.js";
import { CR, nextCharacter } from "../text/bytes.js";
import { CONTROL, wholeLength } from "../text/escapes.js";
import type { LogView } from "./log-view.js";
import { oneLine } from "./search.js";

const LONGEST_LINE = 8 * KIB;
const STYLE = /^\x1b\[[\d;:]*m$/;

export function* colouredLines(view: LogView, fromLine: number, count: number): Steps<string[]> {
  const lines: string[] = [];
  for (let start = view.startOfLine(fromLine); lines.length < count && start < view.end; ) {
    const end = view.startOfLine(fromLine + lines.length + 1);
    lines.push(view.isDropped(start) ? "" : colouredLine(view, start, end));
    start = end;
    yield;
  }
  return lines;
}

export function droppedLines(view: LogView): Omitted | undefined {
  const stretches = view.stretches(0, view.end);
  const [first, last] = [stretches[0], stretches.at(-1)];
  if (!first || !last || last.start === 0) return undefined;
  // The line in which the log goes on has lost its start.
  const fromLine = first.start > 0 ? 1 : view.pointAt(first.end).line + 1;
  const lines = view.pointAt(last.start).line + 1 - fromLine;
  return lines > 0 ? { fromLine, lines } : undefined;
}

function colouredLine(view: LogView, start: number, end: number): string {
  const { bytes, position, isCut } = partToShow(view, start, end);
  const plain = oneLine(view.clean(bytes, position).lines);
  const text = bytes.toString().replace(/[\r\n]+$/, "");
  const lastDrawn = text.slice(text.lastIndexOf("\r") + 1);
  const without = (keeps: (control: string) => boolean): string =>
    lastDrawn.replace(CONTROL, (control) => (control === "\t" || keeps(control) ? control : ""));
  // Where the cursor moved about, the text counts for more than its colours.
  const isFaithful = without(() => false).trimEnd() === plain.trimEnd();
  return (isFaithful ? without((control) => STYLE.test(control)) : plain) + (isCut ? "…" : "");
}

/** The start of a long line, or the end of one that is drawn again and again. */
function partToShow(view: LogView, start: number, end: number): { bytes: Buffer; position: number; isCut?: boolean } {
  const head = view.read(start, Math.min(end, start + LONGEST_LINE));
  if (end - start <= LONGEST_LINE) return { bytes: head, position: start };
  const from = end - LONGEST_LINE;
  if (!head.includes(CR) || view.isDropped(from))
    return { bytes: head.subarray(0, wholeLength(head)), position: start, isCut: true };
  const tail = view.read(from, end);
  const skipped = nextCharacter(tail, 0);
  return { bytes: tail.subarray(skipped), position: from + skipped };
}
