import { generateKeyPairSync } from "node:crypto";
import { lintSource } from "@secretlint/core";
import { creator } from "@secretlint/secretlint-rule-preset-recommend";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createRedactor } from "../../src/secrets/redactor.js";
import { SEEDED } from "../support/output.js";

const config = { rules: [{ id: creator.meta.id, rule: creator }] };
const reported = async (content) => {
  const source = { content, filePath: "/project/.npmrc", contentType: "text" };
  return (await lintSource({ source, options: { config } })).messages.map(({ messageId }) => messageId);
};

const key = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs1", format: "pem" });

/** `{n}` stands for that many random letters and digits, and `{nx}` for hexadecimal ones. */
test.for([
  "ghp_{36}",
  "github_pat_{22}_{59}",
  "npm_{36}",
  "//registry.example/:_authToken={32x}",
  "AWS_SECRET_ACCESS_KEY={40}",
  "xoxb-1234567890-1234567890-{24}",
  "https://hooks.slack.com/services/T{8}/B{8}/{24}",
  "SG.{22}.{43}",
  "shpca_{32x}",
  "shppa_{32x}",
  "sk-{20}T3BlbkFJ{20}",
  "sk-proj-{74}T3BlbkFJ{74}",
  "sk-ant-api03-{93}AA",
  "lin_api_{40}",
  "https://me:{16}@git.example.org/a",
  "mongodb+srv://app:{16}@cluster.example.org/main",
  "postgresql://app:{16}@db.example.org:5432/main",
  key,
])("secretlint finds a secret in %.40s, and none once it is redacted", async (shape) => {
  const samples = fc.sample(fc.infiniteStream(fc.noBias(fc.nat(61))), { ...SEEDED, numRuns: 5 });
  for (const random of samples) {
    const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const fill = (_, length, hex) =>
      Array.from({ length: Number(length) }, () => alphabet[random.next().value % (hex ? 16 : 62)]).join("");
    const text = `${shape.replace(/\{(\d+)(x?)\}/g, fill)}\n`;
    expect(await reported(text)).not.toEqual([]);
    // It would take a marker for a password, and knows this for a variable.
    const redacted = createRedactor()
      .text(text)
      .replace(/\[REDACTED:[\w-]+\]/g, "${SECRET}");
    expect(await reported(redacted)).toEqual([]);
  }
});
