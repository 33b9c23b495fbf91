import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellQuote, shellUnquote } from "../../src/protocol/quote.js";
import { apply, holds, revert } from "../../src/setup/changes.js";
import { Draft } from "../../src/setup/draft.js";
import { scratch } from "../support/scratch.js";

/** Adds a nested value and a list item, and takes them out again. */
function roundTrip(file, text) {
  const draft = new Draft();
  draft.write(file, text);
  const changes = [
    { kind: "value", file, key: ["env", "set", "PREFIX"], value: 'a "b" \\ é' },
    { kind: "value", file, key: ["servers", "hawser"], value: { args: ["mcp"], env: {} } },
    ...(file.endsWith(".json") ? [{ kind: "item", file, key: ["ask"], value: "hawser" }] : []),
  ];
  const applied = changes.map((change) => apply(change, draft));
  expect(changes.filter((change) => !holds(change, draft))).toEqual([]);
  const changed = draft.read(file);
  for (const change of applied.reverse()) revert(change, draft);
  expect(draft.read(file)).toBe(text);
  return changed;
}

test.each([
  undefined,
  "{}",
  "{}\n",
  '{"a":1}',
  '{ "a": 1, "ask": [ "x" ] }',
  '{\n  "a": 1 // why\n}\n',
  '{\n  "a": 1,\n  // last\n}\n',
  '// first\n{\n\t"env": {\n\t\t"B": "1",\n\t},\n\t"ask": [],\n}',
  '{\r\n    "env": {},\r\n    "ask": [\r\n        "x"\r\n    ]\r\n}\r\n',
  "{\n  // only a comment\n}\n",
  '{\n  "env": { "set": { "PREFIX": "theirs" } },\n  "n": 1.0\n}\n',
])("JSON comes back byte for byte after a change is reverted: %j", (text) => {
  roundTrip(join(scratch(), "settings.json"), text);
});

test.each([
  undefined,
  'model = "x" # why\n\n# a table\n[a.b]\nn = 1.0\nday = 1979-05-27\n',
  '[env]\ninherit = "all" # why\nset = { A = "1" }\n\n[servers.other]\ncommand="x"\n',
  'env.set.A = "1"\r\n[z]\r\nq=1\r\n',
  '[env.set]\nPREFIX = "theirs"\n',
])("TOML comes back byte for byte after a change is reverted: %j", (text) => {
  roundTrip(join(scratch(), "config.toml"), text);
});

test("what is added is laid out like the rest of the file", () => {
  const changed = roundTrip(join(scratch(), "settings.json"), '{\r\n\t"ask": ["x"] // why\r\n}\r\n');
  expect(changed).toContain('\t"ask": ["x", "hawser"], // why\r\n\t"env": {\r\n\t\t"set": {\r\n');
});

test("any settings survive a change and its revert, however they are indented", () => {
  const file = join(scratch(), "settings.json");
  const settings = fc.dictionary(fc.stringMatching(/^[A-Z]{1,3}$/), fc.jsonValue({ maxDepth: 2 }));
  fc.assert(
    fc.property(settings, fc.constantFrom(0, 2, 4, "\t"), (value, indent) => {
      roundTrip(file, JSON.stringify(value, null, indent));
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("a quoted word is read back as it was", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (text) => shellUnquote(shellQuote(text)) === text),
    { seed: 1 },
  );
  expect(shellUnquote(`'it'"'"'s '"\\$a \\n"\\!`)).toBe("it's $a \\n!");
});

test.each(["a b", "$a", '"$a"', "`a`", "'a';b", "'open", "*", "~"])("%s is not one literal word", (word) => {
  expect(shellUnquote(word)).toBeUndefined();
});
