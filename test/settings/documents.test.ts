import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { parseValue, readDocument } from "../../src/settings/documents.js";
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
  ["# nothing\n", "plan: the file is empty"],
  [Buffer.from("\ufeffsteps: []", "utf16le"), "not valid for encoding utf-8"],
])("names the place and the cause in %j", (content, message) => {
  expect(() => read(content)).toThrow(
    expect.objectContaining({ code: "invalid_file", message: expect.stringContaining(message) }),
  );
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
