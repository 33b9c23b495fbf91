import fc from "fast-check";
import { expect, test } from "vitest";
import { sequenceOf, spansOf } from "../../src/ui/page/styles.js";
import { projectNames } from "../../src/ui/page/words.js";

const colour = fc.stringMatching(/^#[0-9a-f]{6}$/);
const on = fc.constant(true);
const style = fc.record(
  { fg: colour, bg: colour, bold: on, dim: on, italic: on, underline: on, strike: on },
  { requiredKeys: [] },
);

test("a style reads back from its sequence, and lasts into the next line", () => {
  const holds = (given) => {
    expect(spansOf([sequenceOf(given), "text"])).toEqual([[], [{ ...given, text: "text" }]]);
  };
  fc.assert(fc.property(style, holds), { seed: 1 });
});

test("any parameters give colours that are only colours, and lose no text", () => {
  const holds = (parameters) => {
    const [[{ text, fg = "#000000", bg = "#000000" }]] = spansOf([`\x1b[${parameters}mtext`]);
    expect(text + fg + bg).toMatch(/^text(#[0-9a-f]{6}){2}$/);
  };
  fc.assert(fc.property(fc.stringMatching(/^(38|48|5|2|\d{1,12}|[;:]){0,12}$/), holds), { seed: 1, numRuns: 500 });
});

test("projects of one name are told apart by their parents", () => {
  expect([...projectNames(["/a/shop", "/b/shop", "/b/blog", "/", "ci"]).values()]).toEqual([
    "a/shop",
    "b/shop",
    "blog",
    "/",
    "ci",
  ]);
});
