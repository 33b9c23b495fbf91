import type { IBufferCell, IBufferLine, Terminal } from "@xterm/headless";
import type { Steps } from "../protocol/slices.js";
import type { Run, Style } from "../protocol/view.js";
import { markerOf } from "../secrets/markers.js";
import type { SecretSpan } from "../secrets/mask.js";
import { BACKGROUND, FOREGROUND, paletteColour, rgbColour } from "./palette.js";

/** The part of a redactor that a screen needs. */
export interface SecretFinder {
  spans(text: string): readonly SecretSpan[];
}

export type { Run };

export interface Row {
  line: IBufferLine;
  /** Redacted, and as long as the original, so that the layout stays. */
  text: string;
  /** Its line wraps on to the next row. */
  continues: boolean;
}

/** `y` counts from the top of the scrollback. The text is not redacted. */
export function rowAt({ buffer: { active }, cols }: Terminal, y: number): Row {
  return rowOf(active.getLine(y) as IBufferLine, y + 1 < active.length ? active.getLine(y + 1) : undefined, cols);
}

function rowOf(line: IBufferLine, next: IBufferLine | undefined, cols: number): Row {
  return { line, text: line.translateToString(true, 0, cols), continues: next?.isWrapped === true };
}

export function* redactedRows(lines: IBufferLine[], cols: number, secrets: SecretFinder): Steps<Row[]> {
  const rows: Row[] = [];
  for (const [y, line] of lines.entries()) {
    const row = rowOf(line, lines[y + 1], cols);
    // The text was joined cell by cell, and takes thirty times its size until something reads it.
    row.text.trimStart();
    rows.push(row);
    if (y % 8 === 7) yield;
  }
  const originals = rows.map((row) => row.text);
  const wrapped = rows.map((row) => row.continues);
  // Editors and pagers break long lines themselves, so any full row may continue on the next.
  const isFull = (line: IBufferLine): boolean => /\S/.test(line.getCell(cols - 1)?.getChars() ?? "");
  const full = lines.map((line, y) => wrapped[y] || isFull(line));
  for (const continues of full.some((value, y) => value !== wrapped[y]) ? [wrapped, full] : [wrapped]) {
    const pieces = originals.map((text, y) => (continues[y] ? text : `${text}\n`));
    yield;
    yield* maskSpans(rows, pieces, secrets.spans(pieces.join("")));
  }
  return rows;
}

function* maskSpans(rows: Row[], pieces: string[], spans: readonly SecretSpan[]): Steps<void> {
  let first = 0;
  let firstOffset = 0;
  for (const { start, end, kind } of spans) {
    const marker = [markerOf(kind), "[REDACTED]"].find(({ length }) => length <= end - start) ?? "";
    const mask = marker.padEnd(end - start, "*");
    for (let y = first, offset = firstOffset; offset < end && y < rows.length; offset += pieces[y++]?.length ?? 0) {
      if (offset <= start) [first, firstOffset] = [y, offset];
      const row = rows[y] as Row;
      const from = Math.max(start - offset, 0);
      const to = Math.min(end - offset, row.text.length);
      if (from < to) {
        row.text =
          row.text.slice(0, from) + mask.slice(offset + from - start, offset + to - start) + row.text.slice(to);
      }
    }
    yield;
  }
}

/** A row's runs, without the blanks at the end of a line that show nothing. */
export function styledRuns({ line, text, continues }: Row, cols: number): Run[] {
  const runs: Run[] = [];
  let open: Run | undefined;
  let openKey = "";
  let offset = 0;
  let cell: IBufferCell | undefined;
  for (let x = 0; x < cols; x++) {
    cell = line.getCell(x, cell);
    const cells = cell?.getWidth();
    if (!cell || !cells) continue;
    if (continues && offset >= text.length) break;
    const original = cell.getChars() || " ";
    const shown = text.slice(offset, offset + original.length) || " ";
    offset += original.length;
    const chars = cell.isInvisible()
      ? " ".repeat(cells)
      : shown === original
        ? shown
        : shown.padEnd(cells, "*").slice(0, cells);
    const style = cell.isAttributeDefault() ? undefined : styleOf(cell);
    const key = style ? JSON.stringify(style) : "{}";
    if (open && cells === 1 && key === openKey) {
      open.text += chars;
      open.cells++;
    } else {
      const run = { text: chars, cells, ...style };
      runs.push(run);
      open = cells === 1 ? run : undefined;
      openKey = key;
    }
  }
  if (continues) return runs;
  for (let last = runs.at(-1); last && !last.bg && !last.underline && !last.strike; last = runs.at(-1)) {
    const kept = last.text.trimEnd();
    last.cells -= last.text.length - kept.length;
    last.text = kept;
    if (kept) break;
    runs.pop();
  }
  return runs;
}

function styleOf(cell: IBufferCell): Style {
  let fg = cell.isFgDefault() ? undefined : (cell.isFgRGB() ? rgbColour : paletteColour)(cell.getFgColor());
  let bg = cell.isBgDefault() ? undefined : (cell.isBgRGB() ? rgbColour : paletteColour)(cell.getBgColor());
  if (cell.isInverse()) [fg, bg] = [bg ?? BACKGROUND, fg ?? FOREGROUND];
  const style: Style = {};
  if (fg) style.fg = fg;
  if (bg) style.bg = bg;
  if (cell.isBold()) style.bold = true;
  if (cell.isDim()) style.dim = true;
  if (cell.isItalic()) style.italic = true;
  if (cell.isUnderline()) style.underline = true;
  if (cell.isStrikethrough()) style.strike = true;
  return style;
}
