import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SCHEMA_VERSION } from "../../src/capture/format.js";
import { capture, compare, readCapture, renderAsciicast, writeCapture } from "../../src/capture/index.js";
import { scratch } from "../support/scratch.js";
import { withOwnStateDir } from "./support.js";

withOwnStateDir();

// `hawser capture` made these. They never change, and each new format adds its own.
const fixture = (name) => join(import.meta.dirname, `fixtures/${name}.capture`);
const formats = Array.from({ length: SCHEMA_VERSION }, (_, index) => index + 1);

test.each(formats)("a capture of format %i opens, and compares unchanged with a run of today", async (format) => {
  const path = fixture(`format-${format}`);
  const saved = readCapture(path);
  expect(saved).toMatchObject({
    exit: { reason: "exit", code: 3 },
    transcript: "Name: Ada\nHéllo Ada from <pid> in <workdir> after <time>\n\n",
    files: { created: [{ text: "<pid>\n" }], modified: [{ path: "edited" }], deleted: [{ path: "gone" }] },
  });
  const today = await capture({ ...saved.scenario, fixture: scratch({ edited: "one\n", gone: "" }) });
  expect(compare(path, today).diff).toMatch(/^unchanged/);
  expect(renderAsciicast(path)).toContain('"m","greeted"');
});

test.each(formats)("a partial capture of format %i opens", (format) => {
  expect(readCapture(fixture(`format-${format}-partial`))).toMatchObject({
    failure: { code: "process_capture_failed" },
    transcript: "Nome:\n",
  });
});

test("a fixed port that format 1 took for the system's choice counts again", () => {
  const [a, b] = [5432, 3306].map((port) =>
    changed("format-1", (text) =>
      text.replace('"ports":[]', `"ports":[${port}]`).replace(/"rawText":"\d+/, `"rawText":"${port}`),
    ),
  );
  expect(compare(a, b).dimensions.files.verdict).toBe("changed");
});

test("a baseline of format 2 opens, and matches a run of today", async () => {
  const { scenario } = readCapture(fixture("format-2"));
  const today = await capture({ ...scenario, fixture: scratch({ edited: "one\n", gone: "" }) });
  expect(compare(fixture("format-2-baseline"), today).diff).toMatch(/^unchanged/);
});

test("a capture is the same after it was saved and read, and its file begins with its format", async () => {
  const path = join(scratch(), "a.json");
  const result = await capture({ command: "echo $$ > made; cat made", fixture: scratch() });
  writeCapture(path, result);
  expect(readCapture(path)).toEqual(result);
  expect(readFileSync(path, "utf8")).toMatch(/^{\n {2}"schemaVersion": 2,\n/);
});

const changed = (name, change) => join(scratch({ "a.json": change(readFileSync(fixture(name), "utf8")) }), "a.json");

test.each(["format-1", "format-1-partial"])("a newer format is refused as such, whatever else is new: %s", (name) => {
  const path = changed(name, (text) =>
    text.replace('"schemaVersion": 1', '"schemaVersion": 3').replace("steps", "acts"),
  );
  const message = `${path} has format 3, and this Hawser reads up to 2. Upgrade Hawser.`;
  expect(() => readCapture(path)).toThrow(expect.objectContaining({ code: "version_mismatch", message }));
});

test.each([
  ["a wrong value", (text) => text.replace('"sequence":0', '"sequence":"x"'), "frames[0].sequence: expected number"],
  ["a cut in a text", (text) => text.slice(0, text.indexOf('"command"') + 15), "a.json:3:"],
  ["a cut after a key", (text) => text.slice(0, text.indexOf('"cleanup"') + 10), "a.json:4:"],
  ["a merge conflict", (text) => text.replace('  "cleanup"', '<<<<<<< HEAD\n  "cleanup"'), "a.json:4:"],
  ["a stray character", (text) => text.replace('"cleanup": ', '"cleanup": @'), "a.json:4:"],
  ["a scenario in its place", () => '{ "command": "true" }', "this is not a capture"],
])("a file with %s is refused, and the error says where", (_, damage, message) => {
  expect(() => readCapture(changed("format-1", damage))).toThrow(message);
});
