export const FOREGROUND = "#d8dee9";
export const BACKGROUND = "#14171c";

/** The eight ANSI colours, then their bright forms. */
export const ANSI_COLOURS: readonly string[] = [
  ...["#000000", "#e5534b", "#57ab5a", "#d4a72c", "#539bf5", "#b083f0", "#39c5cf", "#c5ccd6"],
  ...["#6e7681", "#ff8a80", "#7ee787", "#f2d45c", "#86bdff", "#dcbdfb", "#76e3ea", "#ffffff"],
];

export function rgbColour(rgb: number): string {
  return `#${rgb.toString(16).padStart(6, "0")}`;
}

/** One of the 256 colours: sixteen named ones, a cube of 6 by 6 by 6, and a ramp of greys. */
export function paletteColour(index: number): string {
  const named = ANSI_COLOURS[index];
  if (named) return named;
  if (index >= 232) return rgbColour((8 + (index - 232) * 10) * 0x010101);
  const level = (stride: number): number => {
    const step = Math.floor((index - 16) / stride) % 6;
    return step === 0 ? 0 : 55 + step * 40;
  };
  return rgbColour((level(36) << 16) | (level(6) << 8) | level(1));
}
