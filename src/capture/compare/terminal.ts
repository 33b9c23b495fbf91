import { type CapturedScreen, rawText } from "../format.js";
import { maskedKinds } from "../normalize.js";
import { initialSize } from "../playback.js";
import { commonLines, type Difference, lineDifference, valueDifference } from "./difference.js";
import { type Line, sameLine, splitLines } from "./lines.js";
import { linesOf, linesShown, steadyView } from "./shown.js";
import { type Findings, maskedDoubt, type Side } from "./side.js";
import { compareTerminalState } from "./terminal-state.js";
import { compareTitleAndLinks } from "./title-and-links.js";

/** Anything but text, tabs and ends of lines. */
const DRAWS = /[\0-\x08\v\f\x0e-\x1f]|\r(?!\n|$)/;

/** Which of these was drawn, before it was drawn over, is told by the clock: blocks, shapes, stars, Braille, and a turning bar. */
const SPINNER_GLYPH = /[\u2580-\u25ff\u2720-\u274b\u2800-\u28ff]|[|/\\-](?=[\0- ])/g;

export function compareTerminal(a: Side, b: Side): Findings {
  const doubts = [a, b].flatMap(({ name, retention: { truncated, retainedBytes, observedBytes } }) =>
    truncated ? [`${name} kept ${retainedBytes} of ${observedBytes} bytes of output`] : [],
  );
  // The mark of sensitive input is the echo of what the scenario typed, and not the program's doing.
  const hasSecret = ({ frames, tokenize }: Side): boolean =>
    maskedKinds(rawText(frames), tokenize).some((kind) => kind !== "input");
  const differences =
    a.scenario.terminal && (a.baseline || b.baseline) ? compareWithBaseline(a, b) : compareCaptures(a, b, doubts);
  if (!(isCut(a) || isCut(b) || timedOut(a) || timedOut(b))) {
    if (differences.length === 0) differences.push(...compareTitleAndLinks(a, b));
    differences.push(...compareTerminalState(a, b));
  }
  return { differences, doubts: hasSecret(a) || hasSecret(b) ? [...doubts, maskedDoubt("the output")] : doubts };
}

function compareWithBaseline(a: Side, b: Side): Difference[] {
  const [ours, theirs] = [steadyView(a), steadyView(b)];
  const common = commonLines(ours.output, theirs.output);
  if (wasCutAt(common, a, ours.output) || wasCutAt(common, b, theirs.output)) return [];
  const differences = [...lineDifference("output", ours.output, theirs.output), ...compareBinary(a, b, undefined)];
  if (differences.length > 0 || isCut(a) || isCut(b)) return differences;

  const last = ({ screens }: typeof ours): string =>
    screens.some(({ step }) => step === undefined) ? "not the end of the output" : "the end of the output";
  const onScreens = compareScreens({ ...a, screens: ours.screens }, { ...b, screens: theirs.screens }, () => true);
  return [...onScreens, ...valueDifference("last screen", last(ours), last(theirs))];
}

function compareCaptures(a: Side, b: Side, doubts: string[]): Difference[] {
  const streams = a.scenario.terminal ? [undefined] : (["stdout", "stderr"] as const);
  const differing = streams.filter((stream) => !sameLine(outputOf(a, stream), outputOf(b, stream)));
  const differences = streams.flatMap((stream) =>
    differing.includes(stream) ? compareOutput(a, b, stream, doubts) : compareBinary(a, b, stream),
  );
  if (differences.length > 0) return differences;

  const isComparable = (screen: CapturedScreen): boolean => {
    if (screen.step === undefined) return !(a.failure || b.failure || (doubts.length > 0 && timedOut(a)));
    // Where all output is the same, a timer can only have fired on the other side of a step.
    return (
      screen.checkpoint !== undefined ||
      screen.settled === "yes" ||
      (screen.settled === "probably" && differing.length > 0)
    );
  };
  return compareScreens(a, b, isComparable);
}

function outputOf({ frames, tokenize }: Side, stream: string | undefined): Line {
  return { text: rawText(frames.filter((frame) => frame.stream === stream)), tokenize };
}

function isCut({ retention, failure }: Side): boolean {
  return retention.truncated || failure !== undefined;
}

/** A program can still redraw a screenful of what it showed before the cut. */
function wasCutAt(line: number, side: Side, shown: Line[]): boolean {
  return isCut(side) && line >= shown.length - initialSize(side).rows;
}

function compareBinary(a: Side, b: Side, stream: string | undefined): Difference[] {
  if (isCut(a) || isCut(b)) return [];
  const digest = ({ binaryDigests }: Side): string | undefined => binaryDigests[stream ?? "stdout"];
  return valueDifference(`${stream ?? "output"}, digest of the bytes that are not text`, digest(a), digest(b));
}

function compareOutput(a: Side, b: Side, stream: string | undefined, doubts: string[]): Difference[] {
  const where = stream ?? "output";
  const [ours, theirs] = [outputOf(a, stream), outputOf(b, stream)];
  const asWritten = ({ text, tokenize }: Line): Line[] =>
    splitLines(stream ? text : text.replaceAll("\r\n", "\n"), tokenize);
  const isShownAsWritten = stream !== undefined || !(DRAWS.test(ours.text) || DRAWS.test(theirs.text));
  const [first, second] = isShownAsWritten ? [asWritten(ours), asWritten(theirs)] : [linesShown(a), linesShown(b)];
  const common = commonLines(first, second);
  // Where a limit or the clock cut the output, its end is no evidence.
  const bothTimedOut = timedOut(a) && timedOut(b);
  const endsHere = (side: Side, lines: Line[]): boolean =>
    ((isCut(side) || bothTimedOut) && common >= lines.length - 1) ||
    (!isShownAsWritten && wasCutAt(common, side, lines));
  if (common < Math.max(first.length, second.length) && (endsHere(a, first) || endsHere(b, second))) {
    if (bothTimedOut) doubts.push(`both runs timed out, at different points of their ${where}`);
    return [];
  }

  const differences = lineDifference(where, first, second);
  if (differences.length > 0 || isCut(a) || isCut(b)) return differences;
  // Timing changes how often a program redraws. The same drawing commands with other text in them are a change.
  if (shapeOf(ours.text) !== shapeOf(theirs.text)) return [];
  // A program that reports its times also redraws its progress by the clock, as a test runner does its counts.
  if (a.presets.includes("durations")) return [];
  const withoutSpinners = (line: Line): Line[] => asWritten({ ...line, text: line.text.replace(SPINNER_GLYPH, "*") });
  return lineDifference(`${where} as written`, withoutSpinners(ours), withoutSpinners(theirs));
}

function timedOut({ exit }: Side): boolean {
  return exit?.reason === "timeout";
}

/** The control characters and sequences alone, without text and without colours. */
function shapeOf(output: string): string {
  return output.replace(/\x1b\[[\d;:]*m|(\x1b\[[0-?]*[ -/]*[@-~])|[^\0-\x1f]+/g, "$1");
}

function compareScreens(a: Side, b: Side, isComparable: (screen: CapturedScreen) => boolean): Difference[] {
  const theirs = new Map(b.screens.map((screen) => [screen.step, screen]));
  for (const ours of a.screens) {
    const other = theirs.get(ours.step);
    if (!other || !isComparable(ours) || !isComparable(other)) continue;
    const differences = compareScreen(ours, other, a, b);
    if (differences.length > 0) return differences;
  }
  return [];
}

function compareScreen(ours: CapturedScreen, theirs: CapturedScreen, a: Side, b: Side): Difference[] {
  const where = nameScreen(ours);
  let [first, second] = [linesOf(ours, a), linesOf(theirs, b)];
  const length = (lines: Line[]): number => lines.reduce((sum, line) => sum + line.text.length, 0);
  // A baseline does not say where its lines wrapped, nor how long its tokens were.
  const hasBaseline = Boolean(a.baseline || b.baseline);
  const sameLayout = hasBaseline ? ours.alternate : first.length === second.length && length(first) === length(second);
  const mayHaveWrapped = hasBaseline
    ? [ours, theirs].some(({ cursor, rows }) => cursor.y >= rows - 1)
    : ours.wrapped.length > 0 || theirs.wrapped.length > 0;
  if (!sameLayout && mayHaveWrapped) {
    // A longer pid can wrap a line once more, which pushes another off the top.
    const shared = Math.max(1, Math.min(first.length, second.length) - 1);
    [first, second] = [first.slice(-shared), second.slice(-shared)];
  }
  const differences = lineDifference(where, first, second);
  if (differences.length > 0) return differences;
  const state = ({ alternate, cursor }: CapturedScreen): string =>
    `${alternate ? "alternate" : "normal"} screen${sameLayout ? `, cursor at row ${cursor.y + 1}, column ${cursor.x + 1}` : ""}`;
  return valueDifference(where, state(ours), state(theirs));
}

export function nameScreen({ step, checkpoint }: CapturedScreen): string {
  if (checkpoint !== undefined) return `checkpoint "${checkpoint}"`;
  return step === undefined ? "last screen" : `screen at step ${step + 1}`;
}
