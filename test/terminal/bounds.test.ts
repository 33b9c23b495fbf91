import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce } from "../../src/protocol/slices.js";
import { createRedactor } from "../../src/secrets/redactor.js";
import { Emulator } from "../../src/terminal/emulator.js";
import { screenOf } from "../../src/terminal/frame.js";
import { redactedRows, styledRuns } from "../../src/terminal/rows.js";
import { Xterm } from "../../src/terminal/xterm.js";
import { SEEDED } from "../support/output.js";

const secrets = createRedactor();

function showing(...texts) {
  const emulator = new Emulator({ cols: 12, rows: 3 });
  for (const text of texts) emulator.write(Buffer.from(text));
  return emulator;
}

test("a character keeps thirty combining marks, however the reads split them, and the next keeps its own", () => {
  const { lines } = showing("\x1b[He", ...Array(50).fill("\u0301\u0301"), "a\u0308").screen(secrets);
  expect(lines[0]).toBe(`e${"\u0301".repeat(30)}a\u0308`);
});

test("the text of a hyperlink is underlined, and what follows it is not", () => {
  expect(showing("\x1b]8;;https://a.example\x07link\x1b]8;;\x07 text").styled(secrets)[0]).toEqual([
    { text: "link", cells: 4, underline: true },
    { text: " text", cells: 5 },
  ]);
});

test("a query is still answered after a huge title, and all the answers to one write come together", () => {
  const replies = [];
  const emulator = new Emulator({ cols: 12, rows: 3, reply: (bytes) => replies.push(bytes.toString()) });
  emulator.write(Buffer.from(`\x1b]0;${"x".repeat(100_000)}\x07\x1b]11;?\x07\x1b[6n`));
  expect(replies).toEqual([expect.stringMatching(/^\x1b\]11;rgb:.*\x1b\[1;1R$/)]);
  expect(emulator.screen(secrets).lines).toEqual(["", "", ""]);
});

test("a snapshot stays as it was while more is written", () => {
  const emulator = showing("one");
  const frame = atOnce(emulator.snapshot());
  emulator.write(Buffer.from("\x1b[2J\x1b[Htwo"));
  expect(atOnce(screenOf(frame, secrets)).lines[0]).toBe("one");
});

test("output that cannot be skipped, and is drawn bit by bit, gives the screen that drawing it at once does", () => {
  const piece = fc.constantFrom(..."a|日本|🐙|\r|\b|\x1b[31m|\x1b[1;44m|\x1b[0m|\x1b[K|\x1b[3G".split("|"));
  const line = fc.array(piece, { minLength: 3 }).map((pieces) => pieces.join(""));
  const sizes = fc.tuple(fc.integer({ min: 250_000, max: 400_000 }), fc.integer({ min: 500, max: 9000 }));
  fc.assert(
    fc.property(line, sizes, fc.nat(300), (text, [length, size], lineCount) => {
      const bytes = Buffer.from(text.repeat(length / Buffer.byteLength(text)) + "next\r\n".repeat(lineCount));
      const emulator = showing();
      for (let at = 0; at < bytes.length; at += size) emulator.write(bytes.subarray(at, at + size));
      atOnce(emulator.snapshot());
      const reference = new Xterm(12, 3, () => {});
      reference.write(bytes);
      const rows = atOnce(redactedRows(reference.lines(false), 12, secrets)).slice(-3);
      expect(emulator.styled(secrets)).toEqual(rows.map((row) => styledRuns(row, 12)));
    }),
    { ...SEEDED, numRuns: 20 },
  );
});
