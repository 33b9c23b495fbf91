import { diffArrays } from "diff";
import { normalizeText } from "../normalize.js";
import { firstDifference, type Line, sameLine, showControls, showLine } from "./lines.js";

export interface DiffRow {
  /** `-` is only in the first capture, `+` only in the second, and `…` stands for rows that are left out. */
  mark: " " | "-" | "+" | "…";
  text: string;
}

export interface Difference {
  /** Such as `output`, `the last screen` or `notes.txt`. */
  where: string;
  /** Where text first differs in the first capture, from 1. */
  line?: number;
  column?: number;
  /** What each capture has at that place. It is left out for one that has nothing there. */
  a?: string;
  b?: string;
  rows: DiffRow[];
}

const CONTEXT = 3;
/** How far past the first divergence a diff looks, and how many changed rows it shows at a stretch. */
const WINDOW = 300;
const LONGEST_STRETCH = 20;

export function valueDifference(where: string, first: string | undefined, second: string | undefined): Difference[] {
  if (first === second) return [];
  const [a, b] = [first, second].map((value) => value && showControls(value));
  const rows: DiffRow[] = [];
  if (a !== undefined) rows.push({ mark: "-", text: a });
  if (b !== undefined) rows.push({ mark: "+", text: b });
  return [{ where: showControls(where), a, b, rows }];
}

/** How many lines agree from the start. */
export function commonLines(a: readonly Line[], b: readonly Line[]): number {
  const index = a.findIndex((line, at) => !b[at] || !sameLine(line, b[at]));
  return index < 0 ? a.length : index;
}

export function lineDifference(where: string, a: readonly Line[], b: readonly Line[]): Difference[] {
  const first = commonLines(a, b);
  if (first === a.length && first === b.length) return [];
  const [ours, theirs] = [a[first], b[first]];
  const focus = (ours && theirs && firstDifference(ours, theirs)) ?? 0;

  const [from, to] = [Math.max(0, first - CONTEXT), first + WINDOW];
  const changes = diffArrays(a.slice(from, to).map(remembering), b.slice(from, to).map(remembering), {
    comparator: sameLine,
  });
  const isCut = a.length > to || b.length > to;
  // Lines that merely shifted across the end of the window would look added or removed.
  const lastCommon = changes.findLastIndex(({ added, removed }) => !added && !removed);
  if (isCut && lastCommon > 1) changes.length = lastCommon + 1;

  const plain = (line: Line): string =>
    showLine(line, { focus: line.text === ours?.text || line.text === theirs?.text ? focus : 0 });
  const textsOf = (side: "added" | "removed"): Set<string> =>
    new Set(changes.flatMap((change) => (change[side] ? change.value.map(plain) : [])));
  const [added, removed] = [textsOf("added"), textsOf("removed")];
  // Styles are spelled out only where the text alone would not show the difference.
  const show = (line: Line): string =>
    added.has(plain(line)) && removed.has(plain(line)) ? showLine(line, { withStyles: true, focus }) : plain(line);

  const gap: DiffRow = { mark: "…", text: "" };
  const rows = changes.flatMap(({ value, ...change }, index): DiffRow[] => {
    const mark = change.added ? "+" : change.removed ? "-" : " ";
    const isLast = index === changes.length - 1;
    const [head, tail] = mark === " " ? [CONTEXT, isLast ? 0 : CONTEXT] : [LONGEST_STRETCH, 0];
    const toRow = (line: Line): DiffRow => ({ mark, text: show(line) });
    if (value.length <= head + tail) return value.map(toRow);
    return [...value.slice(0, head).map(toRow), gap, ...value.slice(value.length - tail).map(toRow)];
  });
  if (isCut && rows.at(-1) !== gap) rows.push(gap);

  const column = ours ? normalizeText(ours.text.slice(0, focus), ours.tokenize).length + 1 : 1;
  return [
    { where: showControls(where), line: first + 1, column, a: ours && show(ours), b: theirs && show(theirs), rows },
  ];
}

/** A diff compares each line with many others, and should look for its tokens only once. */
function remembering(line: Line): Line {
  const tokens = line.tokenize(line.text);
  return { ...line, tokenize: (text) => (text === line.text ? tokens : line.tokenize(text)) };
}

export function placeOf({ where, line, column }: Difference): string {
  return line === undefined ? where : `${where}, line ${line}, column ${column}`;
}
