import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePattern } from "../../src/text/pattern.js";
import { SEEDED } from "../support/output.js";

test("anchors hold at each line", () => {
  expect(compilePattern("^b$").test("a\nb\nc")).toBe(true);
});

test("replaces every match, with its groups", () => {
  expect(compilePattern("(\\d+) ms").replaceAll("1 ms, 20 ms", "<$1>")).toBe("<1>, <20>");
});

test.each(["(", "a(?=b)", "(a)\\1"])("refuses %s, and says why", (source) => {
  expect(() => compilePattern(source)).toThrow(
    expect.objectContaining({ code: "invalid_params", message: expect.stringContaining("RE2") }),
  );
});

test("refuses a pattern whose repeats come to more than 10,000 steps", () => {
  expect(compilePattern("a{1000}".repeat(9)).test("a")).toBe(false);
  expect(() => compilePattern("a{1000}".repeat(10))).toThrow(expect.objectContaining({ code: "limit_exceeded" }));
});

test("a refusal quotes the pattern as it was given", () => {
  expect(() => compilePattern("(a$&")).toThrow("Bad pattern: missing closing ): `(a$&`.");
});

test.each([
  ["a.b", false],
  ["\\S\\w", false],
  ["a\\sb", true],
  ["(?s)a.b", true],
  ["[\\t-~]", true],
])("knows whether %s can match across lines", (source, spansLines) => {
  expect(compilePattern(source).spansLines).toBe(spansLines);
});

test("a pattern with too many states to keep still finds its lines", () => {
  const noise = [...createHash("shake256", { outputLength: 40_000 }).digest()].map((byte) => "ab"[byte % 2]).join("");
  const pattern = compilePattern("a[ab]{30}c");
  const lines = [...noise.match(/.{100}/g), `${"a".repeat(31)}c`].map((line) => `c${line}`);
  expect([...pattern.spansInLines(Buffer.from(lines.join("\n")))]).toHaveLength(1);
});

test("a pattern that would make a backtracking engine hang is answered", () => {
  expect(compilePattern("^(a+)+$").test(`${"a".repeat(10_000)}b`)).toBe(false);
});

function compileIfValid(source) {
  try {
    return compilePattern(source);
  } catch {
    return fc.pre(false);
  }
}

test("the candidates are exactly the lines that match", () => {
  const tokens =
    String.raw`a b ab k é 🐙 1 - { } ] , . \. \d \w \s \S \b \B \A \z \x61 \141 \pL \Qa.\E [ab] [^a] [a-k1] [\d-] []a] [[:alpha:]]
    ( ) (?: (?i) (?i: (?P<n> (a|b) (ab|) | * + ? *? {2} {0} {1,2} {,2} {02} ^ $`.split(/\s+/);
  const text = fc.string({ unit: fc.constantFrom(..."aabbAk\u212aéÉ🐙12-{},.] \t") });
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...tokens), { maxLength: 5 }),
      fc.array(text, { minLength: 30 }),
      (parts, lines) => {
        const pattern = compileIfValid(parts.join(""));
        const bytes = Buffer.from(`${lines.join("\n")}\n`);
        const candidates = [...pattern.candidateLines(bytes)].map(({ start, end }) =>
          bytes.toString("utf8", start, end),
        );
        expect(candidates).toEqual(lines.filter((line) => pattern.test(line)));
      },
    ),
    SEEDED,
  );
});
