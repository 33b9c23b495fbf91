import { rowAt, styledRuns } from "../../terminal/rows.js";
import { Xterm } from "../../terminal/xterm.js";
import { rawText } from "../format.js";
import { initialSize, playback } from "../playback.js";
import { type Difference, valueDifference } from "./difference.js";
import { styleOf } from "./lines.js";
import type { Side } from "./side.js";

/** A program that does not restore the terminal leaves its user's shell broken, though the screen looks the same. */
export function compareTerminalState(a: Side, b: Side): Difference[] {
  const describe = (side: Side): string => {
    const driver = a.terminalMode && b.terminalMode && side.terminalMode;
    const faults = [driver?.echo === false && "echo off", driver?.cooked === false && "raw input"];
    return [...modesLeftOn(side), ...faults.filter(Boolean)].join(", ") || "restored";
  };
  return valueDifference("how the terminal was left", describe(a), describe(b));
}

/** What the output switched on in the terminal, and did not switch off again. */
export function modesLeftOn(side: Side): string[] {
  if (side.baseline) return side.baseline.modesLeftOn;
  const output = rawText(side.frames);
  if (!side.scenario.terminal || !output.includes("\x1b")) return [];

  const { cols, rows } = initialSize(side);
  const xterm = new Xterm(cols, rows, () => {});
  const { terminal } = xterm;
  const extensions = watchExtensions(xterm);
  for (const { frame, step } of playback(side)) {
    if (frame) xterm.write(Buffer.from(rawText([frame])));
    else if (step.resize) terminal.resize(step.resize.cols, step.resize.rows);
  }
  const { modes } = terminal;
  const states = {
    "alternate screen": terminal.buffer.active.type === "alternate",
    "cursor hidden": xterm.cursorHidden,
    "cursor shape changed": extensions.cursorShape > 0,
    "mouse reporting": modes.mouseTrackingMode !== "none",
    "focus reporting": modes.sendFocusMode,
    "extended key reporting": extensions.keyboards > 0,
    "bracketed paste": modes.bracketedPasteMode,
    "application cursor keys": modes.applicationCursorKeysMode,
    "application keypad": modes.applicationKeypadMode,
    "insert mode": modes.insertMode,
    "line wrap off": !modes.wraparoundMode,
    "scroll region": !xterm.scrollsWholeScreen,
  };
  const pen = drawProbe(xterm);
  terminal.dispose();
  return [...Object.entries(states).flatMap(([name, isOn]) => (isOn ? name : [])), ...pen];
}

/** The emulator does not report these two: the cursor's shape, and the stack of kitty's keyboard protocol. */
function watchExtensions({ terminal: { parser } }: Xterm): { cursorShape: number; keyboards: number } {
  const state = { cursorShape: 0, keyboards: 0 };
  const on = (id: Parameters<typeof parser.registerCsiHandler>[0], note: (first: number) => void): void => {
    parser.registerCsiHandler(id, ([first]) => {
      note(Number(first));
      return false;
    });
  };
  on({ intermediates: " ", final: "q" }, (shape) => Object.assign(state, { cursorShape: shape }));
  on({ prefix: ">", final: "u" }, () => state.keyboards++);
  on({ prefix: "<", final: "u" }, (count) =>
    Object.assign(state, { keyboards: Math.max(0, state.keyboards - (count || 1)) }),
  );
  return state;
}

/** Draws one more character, to see how the next prompt would come out. */
function drawProbe(xterm: Xterm): string[] {
  xterm.write(Buffer.from("\x18\rq"));
  const { baseY, cursorY } = xterm.terminal.buffer.active;
  const [run] = styledRuns(rowAt(xterm.terminal, baseY + cursorY), 1);
  const style = run && styleOf(run);
  return [...(style ? [`text style ${style}`] : []), ...(run?.text === "q" ? [] : ["unreadable text"])];
}
