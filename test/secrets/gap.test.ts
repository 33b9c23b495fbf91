import fc from "fast-check";
import { expect, test } from "vitest";
import { GapMask } from "../../src/secrets/gap.js";
import { chunkSizes, SEEDED, split } from "../support/output.js";

const GAP = "[REDACTED:gap]";
const KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";

test.each([
  ["the rest of the line", "0b2d and more\nnext line\n", `${GAP}\nnext line\n`],
  ["nothing where the gap ends a line", "\nnext line\n", "\nnext line\n"],
  ["no later line of numbers", "45\n46\n47\n", `${GAP}\n46\n47\n`],
  [
    "the rest of a private key",
    `Us8cKj\r\n${KEY_LINE}\r\nAbCd\r\n-----END\r\n$ `,
    `${GAP}\r\n${GAP}\r\n${GAP}\r\n-----END\r\n$ `,
  ],
  ["a key whose header was cut", `KEY-----\n  ${KEY_LINE}\n  ${KEY_LINE}`, `${GAP}\n${GAP}\n${GAP}`],
])("after a gap, it masks %s, however the reads fall", (_, text, expected) => {
  const holds = (sizes) => {
    const mask = new GapMask();
    expect(String(Buffer.concat([...split(text, sizes).map((chunk) => mask.push(chunk)), mask.flush()]))).toBe(
      expected,
    );
  };
  fc.assert(fc.property(chunkSizes, holds), SEEDED);
});
