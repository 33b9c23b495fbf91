// A styled line as plain text: `⟨fg #57ab5a, bold⟩passed⟨plain⟩ in <duration>`. A `⟨` of the program's own is doubled.
import type { Run } from "../../terminal/rows.js";
import { type Line, LineReader, styleMark } from "../compare/lines.js";

const FLAG = "(?:bold|dim|italic|underline|strike|[fb]g #[0-9a-f]{6})";
const PIECE = new RegExp(`⟨(plain|${FLAG}(?:, ${FLAG})*)⟩|(?:[^⟨]+|⟨⟨?)`, "g");

/** Normalized, and without the styles that show nothing or that a token leaves to chance. */
export function toMarked(line: Line): string {
  const reader = new LineReader(line);
  let [marked, current] = ["", ""];
  while (!reader.done) {
    const { token, style } = reader;
    const shows = style === "" ? current !== "" : !reader.looksTheSameIn(current);
    if (shows && !token?.anyStyle && token?.placeholder !== "") {
      marked += styleMark(style);
      current = style;
    }
    marked += (token?.placeholder ?? line.text.charAt(reader.at)).replaceAll("⟨", "⟨⟨");
    reader.at = token?.end ?? reader.at + 1;
  }
  return marked;
}

export function fromMarked(marked: string): Run[] {
  const runs: Run[] = [];
  let style = {};
  for (const [piece, names] of marked.matchAll(PIECE)) {
    if (names === undefined) {
      const text = piece === "⟨⟨" ? "⟨" : piece;
      runs.push({ text, cells: text.length, ...style });
    } else {
      const attributes = names === "plain" ? [] : names.split(", ").map((attribute) => attribute.split(" "));
      style = Object.fromEntries(attributes.map(([name, value = true]) => [name, value]));
    }
  }
  return runs;
}
