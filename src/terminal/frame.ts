import type { IBufferLine } from "@xterm/headless";
import type { Screen } from "../protocol/results.js";
import { each, type Steps } from "../protocol/slices.js";
import { type Row, redactedRows, type SecretFinder } from "./rows.js";

/** What a terminal holds at one moment. */
export interface Frame extends Omit<Screen, "lines"> {
  /** The scrollback, and then the screen. */
  lines: IBufferLine[];
  cursorHidden: boolean;
}

export function* visibleRows({ lines, cols, rows }: Frame, secrets: SecretFinder): Steps<Row[]> {
  return (yield* redactedRows(lines, cols, secrets)).slice(-rows);
}

export function* screenOf(frame: Frame, secrets: SecretFinder): Steps<Screen> {
  const { cursor, cols, rows, alternate } = frame;
  const lines: string[] = [];
  yield* each(yield* visibleRows(frame, secrets), ({ text }) => lines.push(text.trimEnd()));
  return { lines, cursor, cols, rows, alternate };
}
