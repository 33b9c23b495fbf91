import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRedactor } from "../../src/secrets/redactor.js";
import { cleanText } from "../../src/text/clean.js";
import { chunkSizes, SECRET, SEEDED, split } from "../support/output.js";

const env = {
  PASSPHRASE: "it's a secret",
  DEMO_TOKEN: SECRET,
  DB_PASSWORD: 'pä"ss/wörd',
  SHORT_TOKEN: "1234567",
  SSH_KEY_PATH: "/home/a/.ssh/id",
};
const redact = (text, options = {}) => createRedactor({ env, ...options }).text(text);
const filler = (length) => "a1B2c3D4e5".repeat(10).slice(0, length);
const pem = (options = {}) =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem", ...options });

/** What comes before a secret, the secret, what follows it, and its kind. */
const SECRETS = [
  ["", `ghp_${filler(36)}`, "", "github-token"],
  ["", `github_pat_${filler(22)}_${filler(59)}`, "", "github-token"],
  ["", `glpat-${filler(20)}`, ".", "gitlab-token"],
  ["_authToken=", `npm_${filler(36)}`, "", "npm-token"],
  ["id=", `AKIA${filler(16).toUpperCase()}`, "", "aws-access-key"],
  ["?key=", `AIza${filler(35)}`, "&q=1", "google-api-key"],
  ["", `xoxb-1234-5678-${filler(24)}`, "", "slack-token"],
  ['"', `sk_live_${filler(24)}`, '"', "stripe-key"],
  ['"a\\n', `sk-${filler(48)}`, '"', "api-key"],
  ["", `sk-ant-api03-${filler(40)}-x_y`, "", "api-key"],
  ["", `eyJ${filler(17)}.eyJ${filler(30)}.${filler(43)}`, "", "jwt"],
  ["> Authorization: Bearer ", "abc.def-ghi", "", "authorization"],
  ["curl -H 'proxy-authorization: Basic ", "dTpw", "' x", "authorization"],
  ['{\\"Authorization\\": \\"token ', "0123abcd", '\\"}', "authorization"],
  ["HTTP_AUTHORIZATION=", filler(20), "", "authorization"],
  ["Authorization: Custom ", filler(20), "", "authorization"],
  ["Authorization: Digest ", 'username="a", response="6629"', "\n", "authorization"],
  ["?next=%2F%3Ftoken%3D", `ghp_${filler(36)}`, "%26a", "github-token"],
  ['"\\u001b[32m', `ghp_${filler(36)}`, "\\u001b[0m", "github-token"],
  ["token\\u003d", `ghp_${filler(36)}`, "", "github-token"],
  ["", `rubygems_${filler(48)}`, "", "rubygems-token"],
  ["https://", `discord.com/api/webhooks/1234567890/${filler(60)}`, "", "discord-webhook"],
  ["", `ATATT3${filler(100)}=0A1B`, "", "atlassian-token"],
  ["", `sntryu_${filler(64)}`, "", "sentry-token"],
  ["", `sbp_${filler(40)}`, "", "supabase-key"],
  ["--authkey=", `tskey-auth-${filler(12)}-${filler(32)}`, "", "tailscale-key"],
  ["> x-api-key: ", filler(32), "", "api-key"],
  ["//registry.example/:_authToken=", filler(32), "", "npm-token"],
  ["aws_secret_access_key = ", `${filler(20)}/${filler(19)}`, "", "aws-secret-key"],
  ['"SessionToken": "', `${filler(100)}==`, '",', "aws-session-token"],
  ["AccountName=a;AccountKey=", `${filler(86)}==`, ";Suffix=b", "azure-key"],
  ["    client-key-data: ", filler(100), "", "private-key"],
  ["postgres://app:", "p@ss#w0rd", "@db:5432/x", "url-password"],
  ["mysql://root:", `${filler(10)}/a+${filler(10)}=`, "@db/x", "url-password"],
  ['"https:\\/\\/u:', "hunter2", '@h\\/"', "url-password"],
  ['"name": "Authorization", "value": "Bearer ', filler(20), '"', "authorization"],
  ["Authorization%3A%20Bearer%20", filler(20), "", "authorization"],
  ['Authorization: Bearer "', filler(20), '"', "authorization"],
  [`Authorization${" ".repeat(30)}Basic `, "dTpw", "", "authorization"],
  ["+ echo '", "it'\\''s a secret", "'", "env"],
  ["phrase=", "it%27s+a+secret", "", "env"],
  ["redis://:", "hunter2", "@cache", "url-password"],
  ["x", SECRET, "y", "env"],
  ["", env.DB_PASSWORD, "", "env"],
  ["", encodeURIComponent(env.DB_PASSWORD), "", "env"],
  ['"', JSON.stringify(env.DB_PASSWORD).slice(1, -1), '"', "env"],
];

const ORDINARY = [
  "commit 3f786850e387550fdab836ed7e6dc881de23001b 123e4567-e89b-12d3-a456-426614174000",
  "const token = getToken(); password: string; authorization: req.headers.authorization,",
  "Authorization: `Bearer ${token}`, 'Authorization': 'Bearer ' + key, Authorization: Bearer $TOKEN",
  "Authorization: Bearer <token>. Authorization: Bearer token. Authorization failed for user12345678",
  "http://localhost:3000/@vite/client ssh://git@host:22/x http://[::1]:80 http://h:80?to=a@b.c",
  "postgres://app:${DB_PASSWORD}@db https://user:***@host",
  "task-1234567890123456789012345 sk-learn-compatible-estimators-and-more npm_config_user_agent",
  `QUJD/AKIA${filler(16).toUpperCase()}+xyz data:application/json;base64,eyJ${filler(80)}`,
  'const BEGIN = "-----BEGIN PRIVATE KEY-----"; const END = "-----END PRIVATE KEY-----";',
  `-----BEGIN CERTIFICATE-----\n${filler(64)}\n-----END CERTIFICATE-----`,
  "authorization = base64.decodebytes(x) Authorization: https://example.com/rfc6749",
  "failed authorization: token expired. Authorization: Bearer ACCESS_TOKEN",
  "secretAccessKey: process.env.AWS_SECRET_ACCESS_KEY, 'x-api-key': options.apiKey, //r/:_authToken=${NPM_TOKEN}",
  "docker://alpine:3.18@sha256:0a1b git+ssh://git@host:someorganization/repo@v1 http://localhost:PORT/node/modules/@scope",
  "1234567 /home/a/.ssh/id fake-7c1e",
];

function stream(chunks, redactor = createRedactor({ env })) {
  return Buffer.concat([...chunks.map((chunk) => redactor.push(chunk)), redactor.flush()]);
}

describe("secrets", () => {
  test.each(SECRETS)("masks %s%s", (before, secret, after, kind) => {
    const expected = `${before}[REDACTED:${kind}]${after}\n`;
    expect(redact(`${before}${secret}${after}\n`)).toBe(expected);
    expect(stream(split(`${before}${secret}${after}\n`, [1])).toString()).toBe(expected);
    expect(redact(expected)).toBe(expected);
  });

  test.each([
    ["as it is", (key) => key],
    ["on a terminal", (key) => key.replaceAll("\n", "\r\n")],
    ["in JSON", (key) => JSON.stringify(key)],
    ["in a diff", (key) => key.replace(/^(?=.)/gm, "+")],
    ["with a prefix on each line", (key) => key.replace(/^(?=.)/gm, "web-1  | 12:00:01 ")],
    ["cut off", (key) => `${key.split("\n").slice(0, -2).join("\n")}\n`],
  ])("masks a private key %s, and keeps the line numbers", (_, print) => {
    for (const key of [pem(), pem({ cipher: "aes-128-cbc", passphrase: "open" })]) {
      const text = `${print(key)}the next line\n`;
      const result = stream(split(text, [7])).toString();
      expect(result).toContain("[REDACTED:private-key]");
      expect(result).toMatch(/the next line\n$/);
      for (const line of key.match(/^[\w+/=]+$/gm)) expect(result).not.toContain(line);
      expect(result.split("\n")).toHaveLength(text.split("\n").length);
    }
  });

  test("masks a value in UTF-16 text, which reads as plain text once cleaned", () => {
    expect(cleanText(stream([Buffer.from(`token ${SECRET}\n`, "utf16le")]))).toBe("token [REDACTED:env]\n");
  });

  test("masks overlapping secrets as one", () => {
    expect(redact("<abcdefghijkl>", { redact: { values: ["abcdefgh", "efghijkl"] } })).toBe("<[REDACTED:value]>");
  });

  test("masks the host's own values and patterns, unless it turns redaction off", () => {
    const options = { redact: { values: ["walrus"], patterns: ["^PIN \\d+$", "ü-[a-f]{4}"] } };
    const result = stream(split("PIN 1234\r\né ü-beef walrus", [3]), createRedactor(options));
    expect(result.toString()).toBe("[REDACTED:pattern]\r\né [REDACTED:pattern] [REDACTED:value]");
    expect(redact(SECRET, { redact: false })).toBe(SECRET);
  });

  test("masks a typed password from then on, and a very short one only as a word", () => {
    const redactor = createRedactor();
    for (const typed of ["hunter2\n", "ab", ""]) redactor.addSecret(typed, "password");
    const text = "xhunter2 ab about cab and so on, to ab";
    expect(redactor.text(text)).toBe("x# # about cab and so on, to #".replaceAll("#", "[REDACTED:password]"));
    expect(createRedactor().text(text)).toBe(text);
  });

  test("follows an environment that changes between jobs", () => {
    const changing = { API_KEY: "first-value" };
    createRedactor({ env: changing });
    changing.API_KEY = "second-value";
    expect(redact("first-value second-value", { env: changing })).toBe("first-value [REDACTED:env]");
  });

  test("gives spans as string indices", () => {
    expect(createRedactor({ env }).spans(`🐙é ${SECRET}`)).toEqual([{ start: 4, end: 20, kind: "env" }]);
  });
});

describe("ordinary text", () => {
  test.each(ORDINARY)("leaves %s alone", (text) => expect(redact(text)).toBe(text));

  test("leaves a lock file alone", () => {
    const lock = readFileSync(new URL("../../package-lock.json", import.meta.url), "utf8");
    expect(redact(lock)).toBe(lock);
  });

  test("holds back only a tail that could begin a secret, and previews no telling part of it", () => {
    const parts = (text) => {
      const redactor = createRedactor({ env });
      return [redactor.push(Buffer.from(text)).toString(), redactor.preview().toString()];
    };
    expect(parts("Name: ")).toEqual(["Name: ", ""]);
    expect(parts("is it fake")).toEqual(["is it ", "fake"]);
    expect(parts("is it fake-7c1e")).toEqual(["is it ", ""]);
    expect(parts("on http://localhost:3000")).toEqual(["on http://localhost:", "3000"]);
    expect(parts(`t ghp_${filler(36)}`)).toEqual(["t ", "[REDACTED:github-token]"]);
  });

  test.each(["sk-", "eyJ-", "eyJ.", "uthorization:1", `-----BEGIN PRIVATE KEY-----${filler(40)}\n`])(
    "gets through %j over and over",
    (start) => {
      expect(stream([Buffer.from(`${start.repeat(250_000 / start.length)} the end\n`)]).toString()).toMatch(/ end\n$/);
    },
  );

  test("masks a token up to 16 KiB, and a key block up to 32 KiB", () => {
    expect(redact(`ghp_${"a".repeat(16_384)}bc`)).toBe("[REDACTED:github-token]bc");
    const block = (lines) => `-----BEGIN PRIVATE KEY-----\n${`${filler(64)}\n`.repeat(lines)}-----END PRIVATE KEY-----`;
    expect(redact(block(500)).trim()).toBe("[REDACTED:private-key]");
    expect(redact(block(510))).toContain(filler(64));
  });

  test("holds back a bounded amount", () => {
    const redactor = createRedactor({ redact: { patterns: ["secret\\d"] } });
    const released = split("x".repeat(1_000_000), [10_000]).reduce(
      (sum, chunk) => sum + redactor.push(chunk).length,
      0,
    );
    expect(released).toBeGreaterThan(900_000);
  });

  test("finds a pattern that a read splits in the middle of a huge line", () => {
    const chunks = split("some secret1 ".repeat(30_000), [50_001]);
    expect(stream(chunks, createRedactor({ redact: { patterns: ["secret\\d"] } })).includes("secret")).toBe(false);
  });
});

describe("under any chunking", () => {
  test("a secret is masked with colour codes inside it", () => {
    const colour = fc.constantFrom("\x1b[01;31m\x1b[K", "\x1b[m\x1b[K", "\x1b(B\x1b[m", "\x1b[38;5;9m");
    const marks = fc.array(fc.tuple(fc.nat(), colour));
    fc.assert(
      fc.property(fc.constantFrom(...SECRETS), marks, chunkSizes, ([before, secret, after, kind], colours, sizes) => {
        const characters = [...`${before}${secret}${after} `];
        for (const [at, code] of colours) characters[at % characters.length] += code;
        const result = stream(split(characters.join(""), sizes));
        expect(cleanText(result)).toContain(`${before}[REDACTED:${kind}]${after.trim()}`);
      }),
      SEEDED,
    );
  });

  test("the result is that of the whole text", () => {
    const whole = fc.constantFrom(...SECRETS.map((parts) => parts.slice(0, 3).join("")), ...ORDINARY, pem());
    const part = fc.tuple(whole, fc.nat(200)).map(([text, length]) => text.slice(0, length));
    const piece = fc.oneof(whole, part, fc.constantFrom(" ", "\n", "\x1b[1m", "\x1b[2A", "\x1b", ".", "\\", "-"));
    fc.assert(
      fc.property(fc.array(piece), chunkSizes, (pieces, sizes) => {
        expect(stream(split(pieces.join(""), sizes)).toString()).toBe(redact(pieces.join("")));
      }),
      SEEDED,
    );
  });

  test("other bytes pass unchanged", () => {
    fc.assert(
      fc.property(fc.uint8Array({ size: "medium" }), chunkSizes, (bytes, sizes) => {
        expect(stream(split(bytes, sizes))).toEqual(Buffer.from(bytes));
      }),
      SEEDED,
    );
  });
});

test("a value of several lines is found on one line, indented, and in part", () => {
  const lines = [filler(64), `Z${filler(63)}`, "tail=="];
  const options = { env: { SIGNING_KEY: lines.join("\n") } };
  expect(redact(`key ${lines.join(" ")}.`, options)).toBe("key [REDACTED:env].");
  expect(redact(`  ${lines[0]}\n  ${lines[1]}\n`, options)).toBe("  [REDACTED:env]\n  [REDACTED:env]\n");
  expect(redact("tail==", options)).toBe("tail==");
});
