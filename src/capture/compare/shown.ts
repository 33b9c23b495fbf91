// What a terminal showed, as lines.
import { playHistory } from "../../terminal/history.js";
import { type CapturedScreen, rawText } from "../format.js";
import { initialSize, playback } from "../playback.js";
import { appendRow, type Line } from "./lines.js";
import type { Side } from "./side.js";

/** Every line that the terminal showed, as it last stood. */
export function linesShown(side: Side): Line[] {
  const lines: Line[] = [];
  if (side.baseline) {
    for (const runs of side.baseline.output) appendRow(lines, runs, false, side.tokenize);
    return lines;
  }
  const events = [...playback(side)].flatMap(({ frame, step }) => (frame ? rawText([frame]) : (step.resize ?? [])));
  playHistory(initialSize(side), events, (runs, wrapped) => appendRow(lines, runs, wrapped, side.tokenize));
  return lines;
}

/** Down to the cursor, or to the last row with anything in it. */
export function linesOf(screen: CapturedScreen, { tokenize }: Side): Line[] {
  const lines: Line[] = [];
  for (const [y, runs] of screen.styled.slice(0, rowsInUse(screen)).entries())
    appendRow(lines, runs, screen.wrapped.includes(y), tokenize);
  return lines;
}

/**
 * What a baseline keeps: the lines shown, down to where the cursor was left, checkpoints, and the screens at which the
 * program waited. The last screen is among them only where it is not simply the end of those lines.
 */
export function steadyView(side: Side): { output: Line[]; screens: CapturedScreen[] } {
  const output = linesShown(side);
  const last = side.screens.at(-1);
  if (side.baseline || !last) return { output, screens: side.screens };

  const blankRows = rowsInUse(last) - rowsWithText(last);
  output.push(...Array.from({ length: blankRows }, () => ({ text: "", tokenize: side.tokenize })));
  const isEndOfOutput =
    !last.alternate && (rowsInUse(last) === last.rows || linesOf(last, side).length === output.length);
  const screens = side.screens.filter((screen) =>
    screen === last ? !isEndOfOutput : screen.checkpoint !== undefined || screen.settled !== "no",
  );
  return { output, screens };
}

function rowsWithText({ styled }: CapturedScreen): number {
  return styled.findLastIndex((runs) => runs.length > 0) + 1;
}

function rowsInUse(screen: CapturedScreen): number {
  return Math.max(screen.cursor.y + 1, rowsWithText(screen));
}
