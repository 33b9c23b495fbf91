import xterm from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cleaningNote, cleanLines, cleanText, textOf } from "../../src/text/clean.js";
import { SEEDED } from "../support/output.js";

test.each([
  ["colours and CRLF", "\x1b[1;32mok\x1b[0m\r\n\tnext \r\r\n", "ok\n\tnext \n"],
  ["a progress bar", "\r\x1b[K\x1b[32m99%\x1b[0m\r\x1b[K100%\n", "100%\n"],
  ["a shorter line over a longer one", "abcdef\rxy\n", "xycdef\n"],
  ["blanks that wipe a line", "loading...\rdone      \n", "done\n"],
  ["backspaces", "ab\b \bc_\bd\n", "acd\n"],
  ["wide characters", "日本語\b\bxy\n日本\rab\n", "日本xy\nab本\n"],
  ["half of a wide character erased", "本語\b\x1b[K|\n日本\r\x1b[1P\n", "本 |\n 本\n"],
  ["a tab over earlier text", "name    10%\r\t55%\n", "name    55%\n"],
  ["a column after a tab", "a\tb\x1b[11Gc\na\tb\x1b[4Gc\n", "a\tb c\na  c    b\n"],
  ["combining marks", "e\u0301e\u0301\bx", "e\u0301x"],
  ["a redrawn block", "a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2\n"],
  ["an erased block", "keep\nx\ny\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gz\n", "keep\nz\n"],
  ["a block that began earlier", "\x1b[3Aa\nb\nc\n", "a\nb\nc\n"],
  ["indentation by cursor", "\x1b[4Ca\x1b[10Gb\n", "    a    b\n"],
  ["a line editor", "\x1b[1G\x1b[0J> \x1b[3Gac\b\x1b[1@b\r\r\n", "> abc\n"],
  ["links and titles", "\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\\n", "link\n"],
  ["a string sequence that never ends", "a\x1b]0;b\nc\n", "a\nc\n"],
  ["a string sequence that is cancelled", "a\x1bPq\x18b", "ab"],
  ["clearing the screen, which loses nothing", "old\n\x1b[H\x1b[2J\x1b[3Jnew\n\x1bcnewer\n", "old\nnew\nnewer\n"],
  ["frames drawn from the top", "\x1b[2J\x1b[Hone\n\x1b[Htwo\n", "two\n"],
  ["a status bar", "a\n\x1b7\x1b[40;0fProgress: 10%\x1b8b\nc\n", "a\nb\nc\n"],
  ["the alternate screen", "a\n\x1b[?1049h\x1b[Hdrawn\n\x1b[?1049lb\n", "a\nb\n"],
  ["a few bytes that are not text", Buffer.from("pre\xff\0\xfepost\n", "latin1"), "pre\ufffd\ufffdpost\n"],
  ["text with separators", "ab\x1fcd\x1e".repeat(20), "abcd".repeat(20)],
  ["zeros", Buffer.alloc(2048), "[2 KiB of binary output]"],
])("cleans %s", (_, input, expected) => expect(cleanText(input)).toBe(expected));

test.each(["\r\x1b[500@", "\r\x1b[P", "\b\x1b[1Kx", "\vx"])(
  "gets through a huge line that %j edits over and over",
  (edit) => {
    expect(cleanText(`${"x".repeat(500_000)}${edit.repeat(5000)}\nnext\n`)).toMatch(/x\nnext\n$/);
  },
);

test("a staircase of moves stays in proportion to its bytes", () => {
  expect(cleanText("\vx".repeat(20_000)).length).toBeLessThan(1_000_000);
});

test("follows a line editor through a line that wraps", () => {
  const typed = "$ 12345678 \r9abc\x1b[A\r\x1b[2CX\r\n\r\nout\r\n";
  const { lines } = cleanLines(Buffer.from(typed), { line: 1, alternate: false, columns: 10 });
  expect(textOf(lines)).toBe("$ X23456789abc\nout\n");
});

test("a move back from the margin starts at the last column", () => {
  const { lines } = cleanLines(Buffer.from("0123456789\x1b[2Dx"), { line: 1, alternate: false, columns: 10 });
  expect(textOf(lines)).toBe("0123456x89");
});

test("a line that is edited until it no longer wraps ends there", () => {
  const typed = "$ 123456789abc\x1b[A\r$ ls\x1b[K\r\n\x1b[K\x1b[A\r\nout\r\n";
  const { lines } = cleanLines(Buffer.from(typed), { line: 1, alternate: false, columns: 10 });
  expect(textOf(lines)).toBe("$ ls\nout\n");
});

test("agrees with a terminal on moves within the screen", async () => {
  const moves = [
    "\r",
    "\r\n",
    "\b",
    ...["K", "1K", "2K", "3C", "2D", "4G", "2P", "2@", "2X", "A", "31m"].map((end) => `\x1b[${end}`),
  ];
  const rows = (lines) =>
    lines
      .map((line) => line.trimEnd())
      .join("\n")
      .trim();
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom("a", "bc", "def ", "é", ...moves), { maxLength: 40, size: "max" }),
      async (pieces) => {
        const input = `${"\r\n".repeat(40)}${pieces.join("")}`;
        const terminal = new xterm.Terminal({ cols: 200, rows: 90, allowProposedApi: true });
        await new Promise((resolve) => terminal.write(input, resolve));
        const screen = Array.from({ length: 90 }, (_, y) => terminal.buffer.active.getLine(y).translateToString());
        terminal.dispose();
        expect(rows(cleanText(input).split("\n"))).toBe(rows(screen));
      },
    ),
    SEEDED,
  );
});

test("leaves no control character, whatever the input", () => {
  const sequence = fc.tuple(
    fc.constantFrom("", "0", "2", "999999999999", "5;7", "?1049"),
    fc.constantFrom(..."ABCDEFGHJKPX@dhlsu"),
  );
  const piece = fc.oneof(
    sequence.map(([parameters, final]) => `\x1b[${parameters}${final}`),
    fc.constantFrom("\n", "\r", "\x1b7", "\x1b8", "\x1bM", "\x1bc", "\x1b", "日", "\u0301", "text"),
    fc.string({ unit: "binary-ascii" }),
  );
  fc.assert(
    fc.property(fc.array(piece, { size: "medium" }), fc.constantFrom(undefined, 1, 10), (pieces, columns) => {
      const { lines } = cleanLines(Buffer.from(pieces.join("")), { line: 1, alternate: false, columns });
      expect(textOf(lines)).not.toMatch(/[\0-\x08\v-\x1f\x7f]|undefined/);
    }),
    SEEDED,
  );
});

const onPipe = (input, shown = "") => {
  const cleaned = cleanLines(Buffer.from(input, "latin1"), { line: 1, alternate: false }, Buffer.from(shown));
  return { text: textOf(cleaned.lines), note: cleaningNote([cleaned]) };
};

test.each([
  ["CRLF", "a\r\nb\r\n", "a\nb\n", /^CRLF is shown as LF: `hawser log --raw` has the bytes\.$/],
  ["names that end in NUL", "./a b\0./c\0\n", "./a b\n./c\n", /NUL/],
  ["letters that end in NUL", "a\0b\0c\0", "a\nb\nc", /NUL/],
  ["lines that end in CR", "first line\rsecond\rthird\r", "first line\nsecond\nthird", /lone CR/],
  ["numbered lines that end in CR", "row 1\rrow 2\rrow 3\n", "row 1\nrow 2\nrow 3\n", /lone CR/],
  ["a table of percentages that ends in CR", "a,5%\rb,7%\rc,9%\n", "a,5%\nb,7%\nc,9%\n", /lone CR/],
  ["an error among progress", "10%\r20%\rdisk full\r30%\r40%\n", "disk full\n40%\n", /lone CR/],
  ["a counter", `${[..."123456789"].map((n) => `step ${n}`).join("\r")}\n`, "step 9\n", /the last is shown/],
  ["a form feed", "page one\fpage two\n", "page one\npage two\n", /form feed/],
  ["Latin-1", "caf\xe9\n", "caf\ufffd\n", /not UTF-8/],
  ["UTF-16", Buffer.from("ok\r\nno\r\n", "utf16le").toString("latin1"), "ok\nno\n", /UTF-16/],
])("on a pipe, keeps %s apart and says what it changed", (_, input, text, note) =>
  expect(onPipe(input)).toEqual({ text, note: expect.stringMatching(note) }),
);

test.each([
  ["colours", "\x1b[31mred\x1b[0m\n", "red\n"],
  ["percentages", "10%\r50%\r100%\n", "100%\n"],
  [
    "git's progress",
    "Receiving: 5% (1/20), 1 MiB\rReceiving: 100% (20/20), done.\n",
    "Receiving: 100% (20/20), done.\n",
  ],
  ["frames that start with CR", "\rone\rtwo\n", "two\n"],
  ["frames that erase", "fetching\r\x1b[Kdone\n", "done\n"],
  ["the alternate screen", "a\n\x1b[?1049h\x1b[Hdrawn\n\x1b[?1049lb\n", "a\ndrawn\nb\n"],
])("on a pipe, cleans %s without a note", (_, input, text) => expect(onPipe(input)).toEqual({ text, note: undefined }));

test("a record that follows one already shown does not replace it", () => {
  expect(onPipe("two\r", "one\r").text).toBe("\ntwo");
});

test("no record of a pipe is lost or joined to another", () => {
  const record = fc.tuple(fc.stringMatching(/^[a-z]{2,12}$/), fc.constantFrom("\0", "\r", "\f", "\n", "\r\n"));
  fc.assert(
    fc.property(fc.array(record, { minLength: 1, maxLength: 7 }), (records) => {
      const { text } = onPipe(records.flat().join(""));
      expect(text.trimEnd().split("\n")).toEqual(records.map(([name]) => name));
    }),
    SEEDED,
  );
});

test.each([1, 2, 3])(
  "with no known width, a redraw that counts %d lines for a long one erases nothing above it",
  (count) => {
    const erase = `${"\x1b[2K\x1b[1A".repeat(count)}\x1b[2K\x1b[G`;
    for (const up of [erase, `\x1b[${count}A\x1b[J`]) {
      expect(onPipe(`error: kept\nwarning\n${"x".repeat(200)}\n${up}done\n`).text).toBe("error: kept\nwarning\ndone\n");
    }
  },
);
