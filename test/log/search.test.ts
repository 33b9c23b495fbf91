import { expect, test } from "vitest";
import { compilePattern } from "../../src/text/pattern.js";
import { BUDGET, newLog, numbered } from "../support/output.js";

const search = (log, source, limit = 50, signal = undefined) =>
  log.search(compilePattern(source), { limit }, BUDGET, signal);

test("finds clean text, at the line numbers that pages use", async () => {
  const { log, write } = newLog();
  log.columns = 120;
  write(numbered(1, 50_000), "\x1b[31mFA\x1b[1mIL\x1b[0m one\r\n", numbered(50_002, 90_000));
  write("FAIL gone\r\x1b[Kfine\n\x1b[?1049hFAIL drawn\n\x1b[?1049l\nxxIL two\rFA\nFAIL is fa");
  const { matches } = await search(log, "^FAIL");
  expect(matches).toEqual([
    { line: 50_001, text: "FAIL one" },
    { line: 90_004, text: "FAIL two" },
    { line: 90_005, text: "FAIL is fa" },
  ]);
  for (const { line, text } of matches) expect(log.page({ offset: line, limit: 1 }, BUDGET).output.trim()).toBe(text);
});

test.each(["^error$", "(?i)^ERROR$"])(
  "finds %s in UTF-16, after a bell and beside bytes that are not text",
  async (source) => {
    const { log, write } = newLog();
    write(Buffer.from("fine\nerror\n", "utf16le"), "\x07error\r\n", [0xe9, 0x0a], "error");
    expect((await search(log, source)).matches.map(({ line }) => line)).toEqual([2, 3, 5]);
  },
);

test("on a pipe, finds what the alternate screen or a lone CR would hide", async () => {
  const { log, write } = newLog();
  write("\x1b[?1049h\nFAIL drawn\nFAIL first\rsecond record\n");
  expect((await search(log, "^FAIL")).matches.map(({ line }) => line)).toEqual([2, 3]);
});

test("finds a line that only the alternate screen wipes", async () => {
  const { log, write } = newLog();
  log.columns = 120;
  write("kept\x1b[?1049h\r\x1b[Kdrawn\x1b[?1049l\n");
  expect((await search(log, "kept|drawn")).matches).toEqual([{ line: 1, text: "kept" }]);
});

test.each([
  ["error\\|warn", "`a|b`"],
  ["/error/i", "`(?i)`"],
])("says why %s finds nothing", async (source, advice) => {
  const { log, write } = newLog();
  write("error\n");
  expect(await search(log, source)).toEqual({ matches: [], note: expect.stringContaining(advice) });
});

test("says where more matches begin, past the limit or the budget", async () => {
  const { log, write } = newLog();
  write(numbered(1, 5000));
  expect(await search(log, "\\d", 2)).toMatchObject({
    matches: { length: 2 },
    note: expect.stringContaining("offset 3"),
  });
  const { matches, note } = await search(log, "(?i)LINE", 5000);
  expect(matches.map(({ text }) => text).join("\n").length).toBeLessThan(BUDGET);
  expect(note).toContain(`offset ${matches.length + 1}`);
  expect(await search(log, "^line 5000$", 1)).toEqual({ matches: [{ line: 5000, text: "line 5000" }] });
});

test.each([122_877, 500_000])("shows the part of a huge line around a match %i bytes in", async (at) => {
  const { log, write } = newLog();
  write(`<${"x".repeat(at)}needle${"é".repeat(200_000)}>\nnext\n`);
  expect((await search(log, "needle|next")).matches).toEqual([
    { line: 1, text: expect.stringMatching(/^…x{100,1000}needleé{100,1000}…$/) },
    { line: 2, text: "next" },
  ]);
  expect((await search(log, "^x|é$")).matches).toEqual([]);
});

test("goes on past a gap, and states it", async () => {
  const { log, write } = newLog({ limitBytes: 100_000 });
  write(numbered(1, 100_000));
  const { matches, note } = await search(log, "^line (7|50000|99999)$");
  expect(matches.map(({ line }) => line)).toEqual([7, 99_999]);
  expect(note).toContain("gap");
});

test("lets other work run, and can be cancelled by it", async () => {
  const { log, write } = newLog();
  write("some words\r\x1b[1C\n".repeat(100_000));
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  await expect(search(log, "^\\S+$", 1, controller.signal)).rejects.toMatchObject({ code: "cancelled" });
});

test("gives the lines around each match, each once", async () => {
  const { log, write } = newLog();
  write("hit\nb\n\x1b[31mc\x1b[0m\nhit\ne\nf\ng\nh\ni\nhit\nk");
  expect((await log.search(compilePattern("hit"), { limit: 9, context: 2 }, BUDGET)).matches).toEqual([
    { line: 1, text: "hit", after: ["b"] },
    { line: 4, text: "hit", before: ["c"], after: ["e", "f"] },
    { line: 10, text: "hit", before: ["h", "i"], after: ["k"] },
  ]);
});

test("context takes only the room that the matches leave", async () => {
  const { log, write } = newLog();
  write(`${"x".repeat(100)}\nhit\n`.repeat(20));
  const { matches } = await log.search(compilePattern("hit"), { limit: 50, context: 1 }, 500);
  expect(matches).toHaveLength(20);
  expect(matches.flatMap(({ before = [], after = [] }) => [...before, ...after])).toHaveLength(2);
});

test("starts at an offset, also from the end", async () => {
  const { log, write } = newLog();
  write(numbered(1, 50_000));
  const from = async (offset) => (await log.search(compilePattern("0$"), { limit: 1, offset }, BUDGET)).matches;
  expect(await from(30_001)).toEqual([{ line: 30_010, text: "line 30010" }]);
  expect(await from(-11)).toEqual([{ line: 49_990, text: "line 49990" }]);
  expect(await from(60_000)).toEqual([]);
});
