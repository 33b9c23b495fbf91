import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRedactor } from "../../src/secrets/redactor.js";
import { cleanText } from "../../src/text/clean.js";
import { chunkSizes, SEEDED, split } from "../support/output.js";
import { HARMLESS, NAMED, PASSWORD, unmarked } from "./samples.js";

const redact = (text, options = {}) => createRedactor(options).text(text);
const anyKind = (text) => text.replace(/\[REDACTED:[\w-]+\]|«.*?»/g, "■");

function stream(chunks, options = {}) {
  const redactor = createRedactor(options);
  return Buffer.concat([...chunks.map((chunk) => redactor.push(chunk)), redactor.flush()]);
}

describe("a secret that is known by its name or its place", () => {
  test.each(NAMED)("is masked in %j", (sample) => {
    const text = unmarked(sample);
    const masked = redact(text);
    expect(anyKind(masked)).toBe(anyKind(sample));
    expect(redact(masked)).toBe(masked);
    expect(stream(split(text, [1])).toString()).toBe(masked);
    const padding = `${"a line\n".repeat(100)}`;
    expect(redact(`${padding}${text}\n${padding}`)).toBe(`${padding}${masked}\n${padding}`);
    expect(redact(` ${padding}${text}\n${padding}`)).toBe(` ${padding}${masked}\n${padding}`);
  });

  test.each([
    ["with Windows line endings", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
    ["with a byte order mark", (text) => Buffer.from(`\ufeff${text}`)],
    ["in UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
    ["in big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("is masked in a file %s", (_, save) => {
    for (const sample of NAMED.filter((each) => /^[\0-\xff]*$/.test(each))) {
      const shown = cleanText(stream(split(save(`${unmarked(sample)}\n`), [5])));
      expect(shown).not.toContain(/«(.*)»/.exec(sample)[1].slice(-6));
    }
  });

  test("is masked between the zero bytes of `env -0`", () => {
    expect(redact(`A=1\0DB_PASSWORD=${PASSWORD}\0B=2\0`)).toBe("A=1\0DB_PASSWORD=[REDACTED:secret]\0B=2\0");
  });

  test("is masked in the argument after its flag", () => {
    expect(createRedactor().words(["é", "--password", PASSWORD, `TOKEN=${PASSWORD} x`, ""])).toEqual([
      "é",
      "--password",
      "[REDACTED:secret]",
      "TOKEN=[REDACTED:secret] x",
      "",
    ]);
  });

  test.each(["token=", "password:", "_key ", " -u a:", "*:*:", "://a", "a\0", '"secret":"'])(
    "gets through %j over and over",
    (start) =>
      expect(stream([Buffer.from(`${start.repeat(50_000 / start.length)} the end\n`)]).toString()).toMatch(/ end\n$/),
  );
});

test.each(HARMLESS)("code, placeholders and what merely looks random stay: %j", (text) => {
  expect(redact(text)).toBe(text);
});

test.each([
  "Password: ",
  "Enter your API token: ",
  "Retype the password again:",
  "Password: ********",
  "on http://localhost",
])("the prompt %j is shown whole while nothing follows it", (prompt) => {
  const redactor = createRedactor();
  expect(`${redactor.push(Buffer.from(prompt))}${redactor.preview()}`).toBe(prompt);
});

test("the start of a value is not shown while the rest is to come", () => {
  const redactor = createRedactor();
  expect(`${redactor.push(Buffer.from("API_TOKEN=Vt7rKq2"))}${redactor.preview()}`).toBe("API_TOKEN=");
});

describe("a variable's value", () => {
  test.for([
    ["PGPASSWORD", "postgres", "/var/lib/postgresql image: postgres"],
    ["DB_PASSWORD", "password", "def check(password)"],
    ["PROJECT_KEY", "frontend", "cd frontend"],
    ["PROJECT_KEY", "web-frontend", "cd web-frontend"],
    ["DEPLOY_KEY", "/etc/deploy/id", "ssh -i /etc/deploy/id"],
  ])("that is an everyday word is masked only beside its name: %s=%s", ([name, value, elsewhere]) => {
    const text = (shown) => `${elsewhere}\n${name}=${shown}\n{"${name}": "${shown}"}\n`;
    expect(stream(split(text(value), [1]), { env: { [name]: value } }).toString()).toBe(text("[REDACTED:env]"));
  });

  test("of random letters is masked anywhere", () => {
    expect(redact("is qzjxkvwpfmgh", { env: { DB_PASSWORD: "qzjxkvwpfmgh" } })).toBe("is [REDACTED:env]");
  });

  const value = `${PASSWORD}8sHn3YcE6uJf1aRgT5oP0iWk`;
  const env = { API_TOKEN: value };

  test("is masked where it is cut short or wrapped", () => {
    expect(redact(`${value.slice(0, 19)}...`, { env })).toBe("[REDACTED:env]...");
    expect(redact(`${value.slice(0, 20)}\n${value.slice(20)}`, { env })).toBe("[REDACTED:env]\n3YcE[REDACTED:env]");
  });

  test.each(["", "me:", "u:", "user:x:"])("is masked in base64, after %j", (before) => {
    const encoded = Buffer.from(`${before}${value}\n`).toString("base64");
    expect(redact(encoded, { env })).toMatch(/^.{0,10}\[REDACTED:env\].{0,5}$/);
  });
});

test("the host can have the values of some names shown", () => {
  const url = `postgres://app:${PASSWORD}@db`;
  const options = { redact: { except: ["DEV_URL", "DEV_TOKEN"] }, env: { DEV_TOKEN: "ghp_8sHn3YcE6uJf1aRgT5oP0iWk" } };
  const shown = `DEV_URL=${url}\n"DEV_TOKEN": "${PASSWORD}"\n${options.env.DEV_TOKEN}\n`;
  expect(stream(split(`${shown}NOT_DEV_TOKEN=${PASSWORD}`, [3]), options).toString()).toBe(
    `${shown}NOT_DEV_TOKEN=[REDACTED:secret]`,
  );
});

test("under any chunking, the result is that of the whole text", () => {
  const whole = fc.constantFrom(...NAMED.map(unmarked), ...HARMLESS, "PGPASSWORD=postgres", "some text ".repeat(60));
  const part = fc.tuple(whole, fc.nat(60), fc.nat(20)).map(([text, end, start]) => text.slice(start, end));
  const wide = whole.map((text) => [...text].join("\0"));
  const glue = fc.constantFrom(..." \n\0\x1b.,;:=@\\\"'(&-", "\x1b[1m");
  const options = { env: { PGPASSWORD: "postgres", API_TOKEN: `${PASSWORD.slice(3)}8sHn3YcE6uJf1aRg` } };
  fc.assert(
    fc.property(fc.array(fc.oneof(whole, part, part, wide, glue, glue)), chunkSizes, (pieces, sizes) => {
      const text = pieces.join("");
      expect(stream(split(text, sizes), options).toString()).toBe(redact(text, options));
    }),
    SEEDED,
  );
});
