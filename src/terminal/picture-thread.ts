// Turns the pieces of an SVG into a PNG.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { initWasm, Resvg } from "@resvg/resvg-wasm";
import { packageFile } from "../protocol/package.js";
import { serveTasks } from "../protocol/threads.js";
import { BACKGROUND } from "./palette.js";

const FONTS = ["DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf", "DejaVuSansMono-Oblique.ttf"];

await initWasm(readFileSync(createRequire(import.meta.url).resolve("@resvg/resvg-wasm/index_bg.wasm")));
const fontBuffers = FONTS.map((font) => readFileSync(packageFile(`dist/fonts/${font}`)));

serveTasks((svg: ArrayBuffer[]) => {
  const source = Buffer.concat(svg.map((piece) => Buffer.from(piece)));
  const drawing = new Resvg(source, { font: { fontBuffers }, background: BACKGROUND });
  const image = drawing.render();
  const png = image.asPng();
  image.free();
  drawing.free();
  return png;
});
