// The keeper sends a redacted picture of the screen, and never the program's own escape codes. xterm.js draws it, and
// turns keys into bytes. Its size is the job's: the type shrinks to fit, and the job is never resized.
import { Terminal } from "@xterm/xterm";
import type { VNode } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { JobRow, StyledScreen } from "../../protocol/view.js";
import { BACKGROUND, FOREGROUND } from "../../terminal/palette.js";
import { inputTo } from "./api.js";
import { useSize } from "./hooks.js";
import { PageContext } from "./parts.js";
import { sequenceOf } from "./styles.js";

const FONT_PX = { least: 9, most: 13 };
/** A cell's width, for each pixel of the font's size. */
const CELL_WIDTH = 0.61;
const PADDING_PX = 32;

interface Props {
  row: JobRow;
  screen: StyledScreen | undefined;
  isTyping: boolean;
  stopTyping(): void;
}

export function Screen({ row: { scope, jobId }, screen, isTyping, stopTyping }: Props): VNode {
  const { report } = useContext(PageContext);
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [terminal] = useState(newTerminal);

  useLayoutEffect(() => {
    terminal.open(frame.current as HTMLElement);
    // On the main screen, xterm.js shows no cursor until it has had the focus.
    terminal.write("\x1b[?1049h");
    // With no scrollback, xterm.js would send the wheel as arrow keys.
    terminal.attachCustomWheelEventHandler(() => false);
    return () => terminal.dispose();
  }, [terminal]);

  useLayoutEffect(() => {
    if (!screen) return;
    const fitting = Math.floor((2 * (width - PADDING_PX)) / screen.cols / CELL_WIDTH) / 2;
    terminal.options.fontSize = Math.max(FONT_PX.least, Math.min(FONT_PX.most, fitting));
    terminal.resize(screen.cols, screen.rows.length);
    terminal.write(drawingOf(screen));
  }, [terminal, screen, width]);

  // A screen may be taller than its frame, and a prompt is where the cursor is.
  useLayoutEffect(() => {
    const element = frame.current as HTMLElement;
    if (!screen?.cursor) return;
    const rowPx = element.scrollHeight / screen.rows.length;
    const top = screen.cursor.y * rowPx;
    element.scrollTop = Math.max(top + 2 * rowPx - height, Math.min(element.scrollTop, top - rowPx));
  }, [screen?.cursor?.y, width, height]);

  useLayoutEffect(() => {
    terminal.options.disableStdin = !isTyping;
    if (isTyping) terminal.focus();
    const listener = terminal.onData(inputTo(scope, jobId, report));
    return () => listener.dispose();
  }, [terminal, isTyping, scope, jobId, report]);

  terminal.attachCustomKeyEventHandler(({ ctrlKey, key }) => {
    const detaches = ctrlKey && key === "]";
    if (detaches) stopTyping();
    return isTyping && !detaches;
  });

  return <div class={`screen ${isTyping ? "typing" : ""}`} ref={frame} />;
}

function newTerminal(): Terminal {
  return new Terminal({
    scrollback: 0,
    lineHeight: 1.15,
    fontFamily: getComputedStyle(document.body).getPropertyValue("--mono"),
    theme: { background: BACKGROUND, foreground: FOREGROUND },
  });
}

function drawingOf({ rows, cursor, applicationCursor, bracketedPaste }: StyledScreen): string {
  const mode = (number: number, isOn: boolean): string => `\x1b[?${number}${isOn ? "h" : "l"}`;
  let drawing = `${mode(7, false)}${mode(1, applicationCursor)}${mode(2004, bracketedPaste)}`;
  for (const [y, runs] of rows.entries()) {
    drawing += `\x1b[${y + 1};1H\x1b[0m\x1b[2K`;
    let x = 1;
    for (const run of runs) {
      // Each run is placed, since the two ends may differ on the width of a character.
      drawing += `\x1b[${x}G${sequenceOf(run)}${run.text.replace(/\p{Cc}/gu, " ")}`;
      x += run.cells;
    }
  }
  return drawing + (cursor ? `\x1b[${cursor.y + 1};${cursor.x + 1}H` : "") + mode(25, cursor !== undefined);
}
