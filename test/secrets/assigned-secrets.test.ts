import { expect, test } from "vitest";
import { assignedSecrets } from "../../src/secrets/assigned-secrets.js";
import { variableRules } from "../../src/secrets/rules/known.js";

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

test("a value that is assigned again and again, under any name, is looked for once", () => {
  const value = "Vt7rKq2mXw9zLb4d";
  const many = Array.from({ length: 200 }, (_, n) => [`TOKEN_${n % 3}`, value]);
  expect(variableRules(many)).toHaveLength(variableRules([["TOKEN", value]]).length);
});
