import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { packageFile } from "../protocol/package.js";
import type { Emulator } from "./emulator.js";
import { escapeMarkup } from "./markup.js";
import { BACKGROUND, FOREGROUND } from "./palette.js";
import type { Run, SecretFinder } from "./rows.js";

// At this size a glyph of DejaVu Sans Mono is 9 pixels wide, and its box-drawing lines meet from row to row.
const FONT_SIZE = 14.95;
const CELL = { width: 9, height: 17, baseline: 13.5 };
const MARGIN = 8;
/** Larger pictures are scaled down, which bounds the memory that they take. */
const LONGEST_SIDE = 4096;
const FONTS = ["DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf", "DejaVuSansMono-Oblique.ttf"];

let renderer: ReturnType<typeof loadRenderer> | undefined;

/** A PNG of the screen as it stands at the call. */
export async function renderPicture(emulator: Emulator, redactor: SecretFinder): Promise<Buffer> {
  const svg = drawScreen(emulator, redactor);
  renderer ??= loadRenderer();
  const { Resvg, fontBuffers } = await renderer;
  const drawing = new Resvg(svg, { font: { fontBuffers }, background: BACKGROUND });
  const image = drawing.render();
  try {
    return Buffer.from(image.asPng());
  } finally {
    image.free();
    drawing.free();
  }
}

async function loadRenderer(): Promise<{ Resvg: typeof import("@resvg/resvg-wasm").Resvg; fontBuffers: Buffer[] }> {
  const { initWasm, Resvg } = await import("@resvg/resvg-wasm");
  await initWasm(readFile(createRequire(import.meta.url).resolve("@resvg/resvg-wasm/index_bg.wasm")));
  return { Resvg, fontBuffers: await Promise.all(FONTS.map((font) => readFile(packageFile(`dist/fonts/${font}`)))) };
}

function drawScreen(emulator: Emulator, redactor: SecretFinder): string {
  const { cols, rows, cursor } = emulator.screen(redactor);
  const backgrounds: string[] = [];
  const glyphs: string[] = [];
  for (const [y, runs] of emulator.styled(redactor).entries()) {
    let x = 0;
    for (const run of runs) {
      if (run.bg) backgrounds.push(drawCells(x, y, run.cells, `fill="${run.bg}"`));
      glyphs.push(drawText(x, y, run));
      x += run.cells;
    }
  }
  if (!emulator.cursorHidden) glyphs.push(drawCells(cursor.x, cursor.y, 1, `fill="${FOREGROUND}" opacity="0.55"`));
  const width = cols * CELL.width + 2 * MARGIN;
  const height = rows * CELL.height + 2 * MARGIN;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width * scale}" height="${height * scale}"
    viewBox="${-MARGIN} ${-MARGIN} ${width} ${height}" font-family="DejaVu Sans Mono" font-size="${FONT_SIZE}"
    xml:space="preserve">${backgrounds.join("")}${glyphs.join("")}</svg>`;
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
