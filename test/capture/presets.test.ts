import fc from "fast-check";
import { expect, test } from "vitest";
import { capture, compare } from "../../src/capture/index.js";
import { createTokenizer, normalizeText } from "../../src/capture/normalize.js";
import { PRESET_NAMES } from "../../src/capture/presets.js";
import { scratch } from "../support/scratch.js";
import { compareCommands, withOwnStateDir } from "./support.js";

withOwnStateDir();

const normalized = (text, ...presets) =>
  normalizeText(text, createTokenizer({ pids: [], ports: [], paths: {} }, { patterns: [], presets }));

test.each([
  [
    "durations",
    "Ran 3 tests in 0.001s, (12 ms) real 0m1.203s 2 seconds",
    "Ran 3 tests in <duration>, (<duration>) real <duration> <duration>",
  ],
  ["durations", '{"duration":2.3456} duration_ms 41.5', '{"duration":<duration>} duration_ms <duration>'],
  ["timestamps", "2027-01-02T16:55:16.123Z, at 16:55:16 or 4:55:16 PM", "<timestamp>, at <timestamp> or <timestamp>"],
  ["timestamps", "Sat Jan  2 16:54:10 UTC 2027|Sat Jan 2 16:54:10 2027 +0000", "<timestamp>|<timestamp>"],
  ["timestamps", "Sat, 02 Jan 2027 16:54:10 GMT|[02/Jan/2027 16:54:10]", "<timestamp>|[<timestamp>]"],
  ["timestamps", "T <t@x> 1798908850 +0000 20270102165410_add.sql", "T <t@x> <timestamp> <timestamp>_add.sql"],
  [
    "hashes",
    "[main (root-commit) 3fa9c01] [main 1234567] index-0a1b2c3d.js",
    "[main (root-commit) <hash>] [main <hash>] index-<hash>.js",
  ],
  ["hashes", "id 123e4567-e89b-12d3-a456-426614174000", "id <hash>"],
  ["addresses", "<A object at 0x7f3a2c1d9e50>", "<A object at <address>>"],
  [
    "temporaryNames",
    "/tmp/tmpab_cd123/x /tmp/build-aBcDeF.log tmp.Zx81kQw0Lp",
    "/tmp/<random>/x /tmp/build-<random>.log tmp.<random>",
  ],
  ["secrets", "key=[REDACTED:env]", "key=<secret>"],
])("the preset %s normalizes %j", (preset, text, expected) => {
  expect(normalized(text, preset)).toBe(expected);
});

test("no preset touches counts, sizes, versions, places, addresses of hosts, colours or words", () => {
  const text =
    "3 tests, 12 skipped, 1234567 bytes, 5 MB, v1.2.3 a.ts:12:34 10.0.0.1:80 0xdeadbeef #a1b2c3d4 defaced /tmp/a.log 2027";
  expect(normalized(text, ...PRESET_NAMES)).toBe(text);
});

test("normalizing with presets loses nothing but the tokens", () => {
  const part = fc.constantFrom("12", ":", "34", "ms", " ", "s", "a1b2c3d", "/tmp/", "-", "0x", "\x1b[1m", "\n", "2027");
  const tokenize = createTokenizer({ pids: [[12, 40]], ports: [], paths: {} }, { patterns: [], presets: PRESET_NAMES });
  fc.assert(
    fc.property(fc.array(part, { maxLength: 40 }), (parts) => {
      const text = parts.join("");
      const borders = tokenize(text).flatMap(({ start, end }) => [start, end]);
      expect([0, ...borders, text.length]).toEqual([0, ...borders, text.length].sort((a, b) => a - b));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("compare applies presets to captures that exist, and suggests those that would help", async () => {
  const run = (text) => capture({ command: `echo ${text} | tee log`, fixture: scratch() });
  const [a, b, c] = await Promise.all(
    ["3 in 12ms at 10:00:01", "3 in 1.2s at 10:00:02", "4 in 9ms at 10:00:03"].map(run),
  );
  const noisy = compare(a, b);
  expect([noisy.verdict, noisy.suggestedPresets]).toEqual(["changed", ["durations", "timestamps"]]);
  expect(noisy.diff).toContain("With the presets [durations, timestamps], these runs would be unchanged.");
  expect(compare(a, b, { presets: noisy.suggestedPresets }).verdict).toBe("unchanged");
  expect(compare(a, c)).toMatchObject({ verdict: "changed", suggestedPresets: [] });
  expect(compare(a, c, { presets: noisy.suggestedPresets }).verdict).toBe("changed");
  expect(() => compare(a, b, { presets: ["time"] })).toThrow(/Invalid presets.*durations/);
});

test.each([
  ["a short hash that has only digits", "echo 1234567 first", "echo 3fa9c01 first", "unchanged"],
  ["progress that was drawn over", "printf '0/2\\r\\e[K2 passed'", "printf '1/2\\r\\e[K2 passed'", "unchanged"],
  ["a long number", "echo 1234567 bytes", "echo 7654321 bytes", "changed"],
  ["the colour of a slow test's time", "printf 'a\\e[32m 2ms\\e[m b'", "printf 'a\\e[33m 400ms\\e[m b'", "unchanged"],
])("with presets, a change of %s gets the right verdict", async (_, a, b, verdict) => {
  expect((await compareCommands(a, b, { normalize: { presets: ["hashes", "durations"] } })).verdict).toBe(verdict);
});

test("two short hashes with only digits are known from the objects that their runs made", async () => {
  const commit = (hash) =>
    `mkdir -p .git/objects/${hash.slice(0, 2)}; touch .git/objects/${hash.slice(0, 2)}/${hash.slice(2).padEnd(38, "a")}; echo ${hash} first`;
  const scenario = { fixture: scratch(), normalize: { presets: ["hashes"] } };
  expect((await compareCommands(commit("2532624"), commit("9081726"), scenario)).diff).toMatch(/^unchanged/);
});
