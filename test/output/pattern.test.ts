import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePattern } from "../../src/output/pattern.js";
import { SEEDED } from "./support.js";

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

test("the prefilter passes every line that matches", () => {
  const tokens =
    String.raw`a b ab k é 🐙 1 - { } ] , . \. \d \w \s \b \x61 \141 \pL \Qa.\E [ab] [^a] [a-k1] [\d-] []a] [[:alpha:]]
    ( ) (?: (?i) (?i: (?P<n> (a|b) (ab|) | * + ? *? {2} {0} {1,2} {,2} {02} ^ $`.split(/\s+/);
  const text = fc.string({ unit: fc.constantFrom(..."aabbAk\u212aéÉ🐙12-{},.] "), minLength: 1 });
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...tokens), { maxLength: 5 }),
      fc.array(text, { minLength: 30 }),
      (parts, lines) => {
        const pattern = compileIfValid(parts.join(""));
        const bytes = Buffer.from(lines.join("\n"));
        const candidates = [...pattern.candidateLines(bytes)].map(({ start, end }) =>
          bytes.toString("utf8", start, end),
        );
        const matching = (each) => each.filter((line) => pattern.test(line));
        expect(matching(candidates)).toEqual(matching(lines));
      },
    ),
    SEEDED,
  );
});
