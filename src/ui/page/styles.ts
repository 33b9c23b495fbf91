// Between a style and the escape sequences that set it.
import type { Style } from "../../protocol/view.js";
import { BACKGROUND, FOREGROUND, paletteColour, rgbColour } from "../../terminal/palette.js";

const ATTRIBUTES = [
  { name: "bold", on: 1, off: 22 },
  { name: "dim", on: 2, off: 22 },
  { name: "italic", on: 3, off: 23 },
  { name: "underline", on: 4, off: 24 },
  { name: "inverse", on: 7, off: 27 },
  { name: "strike", on: 9, off: 29 },
] as const;

/** The first of the codes for each: eight colours, then an extended one and the default. Bright ones are 60 on. */
const GROUNDS = [
  { name: "fg", first: 30 },
  { name: "bg", first: 40 },
] as const;
const EXTENDED = [38, 48, 58];

type Pen = Style & { inverse?: true };

export interface Span extends Style {
  text: string;
}

export function sequenceOf(style: Pen): string {
  const attributes = ATTRIBUTES.filter(({ name }) => style[name]).map(({ on }) => on);
  const colours = GROUNDS.flatMap(({ name, first }) => {
    const channels = style[name]?.match(/\w\w/g)?.map((hex) => Number.parseInt(hex, 16));
    return channels ? [first + 8, 2, ...channels] : [];
  });
  return `\x1b[${[0, ...attributes, ...colours].join(";")}m`;
}

/** A style lasts from one line to the next. */
export function spansOf(lines: string[]): Span[][] {
  let pen: Pen = {};
  return lines.map((line) =>
    line.split(/\x1b\[([\d;:]*)m/).flatMap((text, index) => {
      if (index % 2 === 1) pen = afterSequence(pen, text);
      if (index % 2 === 1 || text === "") return [];
      const { inverse, ...style } = pen;
      return { ...style, ...(inverse && { fg: style.bg ?? BACKGROUND, bg: style.fg ?? FOREGROUND }), text };
    }),
  );
}

function afterSequence(before: Pen, parameters: string): Pen {
  let pen = { ...before };
  for (const rest = parameters.split(";"); rest.length > 0; ) {
    const [code = 0, ...parts] = (rest.shift() as string).split(":").map(Number);
    if (EXTENDED.includes(code) && parts.length === 0)
      parts.push(...rest.splice(0, rest[0] === "5" ? 2 : 4).map(Number));
    if (code === 0) pen = {};
    for (const { name, on, off } of ATTRIBUTES) {
      if (code === on && parts[0] !== 0) pen[name] = true;
      else if (code === on || code === off) delete pen[name];
    }
    for (const { name, first } of GROUNDS) {
      const index = code - first;
      if (index >= 0 && index < 8) pen[name] = paletteColour(index);
      else if (index >= 60 && index < 68) pen[name] = paletteColour(index - 52);
      else if (index === 8) pen[name] = extendedColour(parts);
      else if (index === 9) delete pen[name];
    }
  }
  return pen;
}

function extendedColour([kind, ...values]: number[]): string {
  if (kind === 5) return paletteColour((values[0] ?? 0) & 255);
  return rgbColour(values.slice(-3).reduce((rgb, channel) => (rgb << 8) | (channel & 255), 0));
}
