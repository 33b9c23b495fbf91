import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { parseValue, readDocument } from "../../src/settings/documents.js";
import { withoutItem } from "../../src/settings/json.js";
import { scratch } from "../support/scratch.js";

const schema = z.strictObject({
  steps: z.array(z.strictObject({ name: z.string(), tries: z.number().default(1) })),
  redact: z.union([z.boolean(), z.strictObject({ values: z.array(z.string()) })]).optional(),
});

const read = (content, using = schema) => readDocument(join(scratch({ plan: content }), "plan"), using);

test.each([
  ["YAML", "steps:\n  - name: é\n"],
  ["YAML with a byte order mark and CRLF", "\ufeffsteps:\r\n  - name: é\r\n"],
  ["YAML with CR alone", "steps:\r  - name: é\r"],
  ["JSON indented with tabs", '{\n\t"steps": [\n\t\t{"name": "é"}\n\t]\n}'],
  ["JSON with comments and trailing commas", '// a\n{"steps": [ /* b */\n// c\n{"name": "é",}, // d\n],}'],
  ["JSON with a byte order mark, and comments that end in CR", '\ufeff{"steps": [\r// a\r{"name": "é"}]}'],
])("reads %s", (_, content) => {
  expect(read(content)).toEqual({ steps: [{ name: "é", tries: 1 }] });
});

test("reads any JSON object as JSON.parse does", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify({ value }, null, 2);
      expect(read(text, z.unknown())).toEqual(JSON.parse(text));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test.each([
  ["steps:\n  - name: a\n    trys: 2\n", "plan:3:5: steps[0].trys: unknown key (the valid keys are name, tries)"],
  ["steps:\n  - name: a\n  - tries: 2\n", "plan:3:5: steps[1].name: required, but missing"],
  ["steps:\n  - name: 7\n", "plan:2:5: steps[0].name: expected string, received number"],
  ["steps: []\nredact: 3\n", "plan:2:1: redact: expected boolean or object"],
  ["steps: []\nredact: { values: [1] }\n", "plan:2:20: redact.values[0]: expected string, received number"],
  ["steps: []\nsteps: []\n", "plan:2:1: Map keys must be unique"],
  ["steps:\n  - name: !x a\n", "plan:2:11: Unresolved tag: !x"],
  ["steps: []\n---\nsteps: []\n", "plan:2:1: the file holds more than one document"],
  ['{"steps": [],\n "steps": []}', 'plan:2:2: "steps" is given twice'],
  ['{"steps": [\n  {"name": "a"}\n  {"name": "b"}]}', "plan:3:3: not valid JSON: comma expected"],
  ['{"steps": [\n  # no comment in JSON\n]}', "plan:2:3: not valid JSON: invalid symbol"],
  ['{"steps": []}\n{"redact": true}', "plan:2:1: not valid JSON: end of file expected"],
  ['{"steps": [\r\n  {"name": "a", "trys": 2}]}', "plan:2:17: steps[0].trys: unknown key"],
  ['{"steps": [\n  {}]}', "plan:2:3: steps[0].name: required, but missing"],
  ['{"steps": [], "__proto__": {}}', "__proto__"],
  ["steps: []\nredact:\n  values: [\n    // the door\n    sesame]\n", "plan:4:5: a comment in YAML starts with #"],
  ["// nothing\n", "plan: the file is empty"],
  ["# nothing\n", "plan: the file is empty"],
  [Buffer.from("\ufeffsteps: []", "utf16le"), "not valid for encoding utf-8"],
])("names the place and the cause in %j", (content, message) => {
  expect(() => read(content)).toThrow(
    expect.objectContaining({ code: "invalid_file", message: expect.stringContaining(message) }),
  );
});

test("a comment between any two tokens of JSON changes nothing", () => {
  const comment = fc.stringMatching(/^[a-z"#:,{}\]]*$/).chain((text) => fc.constantFrom(`// ${text}`, `/* ${text} */`));
  fc.assert(
    fc.property(fc.jsonValue(), comment, (value, remark) => {
      const text = JSON.stringify({ value }, null, 2);
      expect(read(text.replaceAll("\n", ` ${remark}\n`), z.unknown())).toEqual(JSON.parse(text));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("a number that stands for text keeps its spelling or is refused, in JSON too", () => {
  const file = join(scratch({ "plan.json": '{"tries": 1.0, "argv": [1.10]}' }), "plan.json");
  expect(() => readDocument(file, z.unknown(), ["argv"])).toThrow("plan.json:1:25: 1.10 would be read as 1.1");
});

test.each([
  ["[\n  1,\n  // two\n  2\n]", 0, "[\n  // two\n  2\n]"],
  ["[\n  1, // one\n  2\n]", 1, "[\n  1 // one\n]"],
  ["[1,2,]", 1, "[1,]"],
  ["[1]", 0, "[]"],
])("taking an item out of %j leaves the others' comments", (text, at, rest) => {
  expect(withoutItem(text, [at])).toBe(rest);
});

test("names a file that is not there", () => {
  expect(() => readDocument(join(scratch(), "absent"), schema)).toThrow(/absent: cannot be read: ENOENT/);
});

test("words the faults of a value in code the same way", () => {
  expect(parseValue(schema, { steps: [] }, "plan")).toEqual({ steps: [] });
  expect(() => parseValue(schema, { step: [] }, "plan", "invalid_settings")).toThrow(
    expect.objectContaining({
      code: "invalid_settings",
      message: "Invalid plan: steps: required, but missing; step: unknown key (the valid keys are steps, redact)",
    }),
  );
});

test("counts the faults past the first ten", () => {
  expect(() => parseValue(schema, { steps: Array(25).fill({}) }, "plan")).toThrow(/; and 15 more$/);
});
