import { HawserError } from "../../protocol/errors.js";
import { cleanText } from "../../text/clean.js";
import { showControls } from "../compare/lines.js";
import type { Step } from "../scenario.js";
import { decodeFrames } from "./output.js";
import type { Recorder } from "./recorder.js";

const LAST_LINES_SHOWN = 24;
const LONGEST_LINE_SHOWN = 1000;

/** For the step at `index`, whose text never came. It shows what came instead. */
export function missedTextError(
  steps: readonly Step[],
  index: number,
  hasExited: boolean,
  { display, output }: Recorder,
): HawserError {
  const lines = (text: string): string[] => text.trimEnd().split("\n");
  const shown = display
    ? lines(display.text())
    : lines(cleanText(decodeFrames(output.frames).join(""))).slice(-LAST_LINES_SHOWN);
  const awaited = JSON.stringify(steps[index]?.waitFor);
  const why = hasExited ? "the program ended" : "the time ran out";
  const message = [
    `Step ${index + 1} waited for ${awaited}, but ${why} first. The ${display ? "screen" : "output"} was:`,
    ...shown.map((line) => `| ${showControls(line.slice(-LONGEST_LINE_SHOWN))}`),
  ];
  return new HawserError("process_capture_failed", message.join("\n"));
}
