import { expect, test } from "vitest";
import { assignedSecrets } from "../../src/secrets/assigned-secrets.js";

test.for([
  [String.raw`"s3cret\$value\n"`, [String.raw`s3cret\$value\n`, String.raw`s3cret$value\n`]],
  [String.raw`s3cret\!value`, [String.raw`s3cret\!value`, "s3cret!value"]],
  [String.raw`'s3cret\$value'`, [String.raw`s3cret\$value`]],
  [String.raw`$'s3\x63ret\'value\041'`, [String.raw`s3\x63ret\'value\041`, "s3cret'value!"]],
  [`"s3"'cret'value`, [`"s3"'cret'value`, "s3cretvalue"]],
  ["s3cret$(date)", []],
  ['"$FROM_ELSEWHERE"', []],
])("the value %s is a secret as it is written and as the shell reads it", ([written, secrets]) => {
  expect(Object.values(assignedSecrets(`DB_PASSWORD=${written} deploy`) ?? {})).toEqual(secrets);
});

test("a value as long as a command may be is read", () => {
  const value = "a".repeat(1_000_000);
  expect(Object.values(assignedSecrets(`A_TOKEN="${value}" B_TOKEN=${value}$`))).toEqual([value]);
});

test("a word of very many assignments is read once", () => {
  expect(assignedSecrets(`${"A_TOKEN=\\ ".repeat(100_000)}$ B_TOKEN=literal`)).toEqual({ "0_B_TOKEN": "literal" });
});
