import { inSlices, type Steps } from "../protocol/slices.js";
import { Threads } from "../protocol/threads.js";
import { type Frame, visibleRows } from "./frame.js";
import { escapeMarkup } from "./markup.js";
import { FOREGROUND } from "./palette.js";
import { type Run, type SecretFinder, styledRuns } from "./rows.js";

// At this size a glyph of DejaVu Sans Mono is 9 pixels wide, and its box-drawing lines meet from row to row.
const FONT_SIZE = 14.95;
const CELL = { width: 9, height: 17, baseline: 13.5 };
const MARGIN = 8;
/** Larger pictures are scaled down, which bounds the memory that they take. */
const LONGEST_SIDE = 4096;

const renderers = new Threads<ArrayBuffer[], Uint8Array>("dist/terminal/picture-thread.js", "picture");

/** A PNG of a screen. */
export async function renderPicture(frame: Frame, redactor: SecretFinder, signal?: AbortSignal): Promise<Buffer> {
  const svg = await inSlices(drawScreen(frame, redactor), "picture", signal);
  const { buffer, byteOffset, length } = await renderers.run(svg, signal, svg);
  return Buffer.from(buffer, byteOffset, length);
}

/** An SVG, in pieces that a thread can be given without a copy. */
function* drawScreen(frame: Frame, redactor: SecretFinder): Steps<ArrayBuffer[]> {
  const { cols, rows, cursor } = frame;
  const encoder = new TextEncoder();
  const encode = (text: string): ArrayBuffer => encoder.encode(text).buffer;
  const backgrounds: ArrayBuffer[] = [];
  const glyphs: ArrayBuffer[] = [];
  for (const [y, row] of (yield* visibleRows(frame, redactor)).entries()) {
    let [x, behind, text] = [0, "", ""];
    for (const run of styledRuns(row, cols)) {
      if (run.bg) behind += drawCells(x, y, run.cells, `fill="${run.bg}"`);
      text += drawText(x, y, run);
      x += run.cells;
    }
    if (behind) backgrounds.push(encode(behind));
    if (text) glyphs.push(encode(text));
    yield;
  }
  const caret = frame.cursorHidden ? "" : drawCells(cursor.x, cursor.y, 1, `fill="${FOREGROUND}" opacity="0.55"`);
  const width = cols * CELL.width + 2 * MARGIN;
  const height = rows * CELL.height + 2 * MARGIN;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  const opening = `<svg xmlns="http://www.w3.org/2000/svg" width="${width * scale}" height="${height * scale}"
    viewBox="${-MARGIN} ${-MARGIN} ${width} ${height}" font-family="DejaVu Sans Mono" font-size="${FONT_SIZE}"
    xml:space="preserve">`;
  return [encode(opening), ...backgrounds, ...glyphs, encode(`${caret}</svg>`)];
}

function drawCells(x: number, y: number, cells: number, paint: string): string {
  return `<rect x="${x * CELL.width}" y="${y * CELL.height}" width="${cells * CELL.width}" height="${CELL.height}" ${paint}/>`;
}

function drawText(x: number, y: number, run: Run): string {
  const attributes = [
    `x="${x * CELL.width}" y="${y * CELL.height + CELL.baseline}" fill="${run.fg ?? FOREGROUND}"`,
    run.bold && 'font-weight="bold"',
    run.italic && 'font-style="oblique"',
    run.dim && 'fill-opacity="0.6"',
    (run.underline || run.strike) && `text-decoration="${run.underline ? "underline" : "line-through"}"`,
  ];
  return `<text ${attributes.filter(Boolean).join(" ")}>${escapeMarkup(run.text)}</text>`;
}
