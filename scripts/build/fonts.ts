import { cpSync } from "node:fs";

// The whole family is 10 MB, so the package ships only the faces that pictures of a screen use.
for (const face of ["", "-Bold", "-Oblique"]) {
  cpSync(`node_modules/dejavu-fonts-ttf/ttf/DejaVuSansMono${face}.ttf`, `dist/fonts/DejaVuSansMono${face}.ttf`);
}
cpSync("node_modules/dejavu-fonts-ttf/LICENSE", "dist/fonts/LICENSE");
