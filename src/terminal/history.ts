import { type Run, rowAt, styledRuns } from "./rows.js";
import { Xterm } from "./xterm.js";

export interface Size {
  cols: number;
  rows: number;
}

const ALTERNATE_SCREEN_MODES = [47, 1047, 1049];

/**
 * Plays output and resizes on a terminal, and reports each row as it last stood: when it scrolled away, when the screen
 * was cleared, when the alternate screen was left, or at the end. What was only drawn over, like a spinner, is not seen.
 */
export function playHistory(
  size: Size,
  events: Iterable<string | Size>,
  report: (runs: Run[], wrapped: boolean) => void,
): void {
  const xterm = new Xterm(size.cols, size.rows, () => {});
  const { terminal } = xterm;
  const onNormalScreen = (): boolean => terminal.buffer.active.type === "normal";
  const read = (y: number): [Run[], boolean] => {
    const row = rowAt(terminal, y);
    return [styledRuns(row, Math.min(terminal.cols, 2 * row.text.length)), row.line.isWrapped];
  };

  let lastScreen = "";
  const reportScreen = (): false => {
    const buffer = terminal.buffer.active;
    const rows = Array.from({ length: terminal.rows }, (_, y) => read(buffer.baseY + y));
    rows.length = rows.findLastIndex(([runs]) => runs.length > 0) + 1;
    // How often a program repaints the same screen is a matter of timing.
    const screen = JSON.stringify(rows);
    if (screen !== lastScreen) for (const row of rows) report(...row);
    lastScreen = screen;
    return false;
  };

  terminal.onScroll(() => {
    const { active } = terminal.buffer;
    if (onNormalScreen() && xterm.scrollsFromTop && active.baseY > 0) report(...read(active.baseY - 1));
  });
  terminal.parser.registerEscHandler({ final: "c" }, reportScreen);
  terminal.parser.registerCsiHandler({ final: "J" }, ([part]) => {
    const { cursorX, cursorY } = terminal.buffer.active;
    return onNormalScreen() && (part === 2 || (!part && cursorX + cursorY === 0)) && reportScreen();
  });
  terminal.parser.registerCsiHandler(
    { prefix: "?", final: "l" },
    (modes) => !onNormalScreen() && ALTERNATE_SCREEN_MODES.some((mode) => modes.includes(mode)) && reportScreen(),
  );

  for (const event of events) {
    if (typeof event === "string") xterm.write(Buffer.from(event));
    else terminal.resize(event.cols, event.rows);
  }
  reportScreen();
  terminal.dispose();
}
