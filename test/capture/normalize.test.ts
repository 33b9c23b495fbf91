import fc from "fast-check";
import { expect, test } from "vitest";
import { createTokenizer, normalizePieces, normalizeText } from "../../src/capture/normalize.js";
import { portsNamedIn } from "../../src/capture/record/ports.js";

const identifiers = {
  pids: [
    [31, 32],
    [100, 100],
    [200, 200],
  ],
  ports: [41234],
  paths: { "/t/c": "<tmp>", "/t/c/work": "<workdir>" },
};
const tokenize = createTokenizer(identifiers, {
  patterns: [{ pattern: "\\d+ms", replacement: "<time>" }],
  presets: [],
});

test.each([
  ["root 100\r\nchild 200\r\n", "root <pid>\r\nchild <pid>\r\n"],
  ["1000 a100 100b 0100 run.100.log", "1000 a100 100b 0100 run.<pid>.log"],
  ["\x1b[31m100\x1b[100;200H\x1b[32msuccess", "\x1b[31m<pid>\x1b[100;200H\x1b[32msuccess"],
  ["http://localhost:41234/", "http://localhost:<port>/"],
  ["/t/c/work/a /t/c/home /t/code /x/t/c", "<workdir>/a <tmp>/home /t/code /x/t/c"],
  ["é took \x1b[1m100\x1b[0mms, then 7ms", "é took \x1b[1m<time>\x1b[0m, then <time>"],
])("%j is normalized", (text, normalized) => {
  expect(normalizeText(text, tokenize)).toBe(normalized);
});

test("ports are known by their company", () => {
  expect(
    portsNamedIn("localhost:\x1b[1m5173 ('127.0.0.1', 40001) [::]:40002 PORT=40003 report 2024 at 12:3456"),
  ).toEqual([5173, 40001, 40002, 40003]);
});

test("chunk borders make no difference, and the raw text is kept", () => {
  const piece = fc.array(fc.constantFrom("1", "00", "2", " ", "ms", "/t", "/c", "/work", "\x1b[", "31m", "\r\n"), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(
      fc.array(
        piece.map((parts) => parts.join("")),
        { maxLength: 30 },
      ),
      (pieces) => {
        const text = pieces.join("");
        const results = normalizePieces(pieces, tokenize(text));
        expect(results.map(({ raw }) => raw).join("")).toBe(text);
        expect(results.map(({ normalized }) => normalized).join("")).toBe(normalizeText(text, tokenize));
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});
