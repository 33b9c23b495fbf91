import { createRequire } from "node:module";
import { type ZodType, z } from "zod";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import { readDocument, readYaml } from "./documents.js";

/** People write `[seq, 1, 100]` and `PORT: 3000`. */
export const typedText = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/**
 * Reads a file whose schema has `typedText` under these keys. YAML takes `007` and `1.10` for numbers, and a program
 * would be given `7` and `1.1`, so those are refused.
 */
export function readTypedDocument<T>(path: string, schema: ZodType<T>, textKeys: readonly string[]): T {
  const content = readDocument(path, schema);
  const { isPair, visit }: typeof import("yaml") = createRequire(packageFile("package.json"))("yaml");
  const { document, placeOf } = readYaml(path);
  visit(document, {
    Scalar(_, { value, source, range }, ancestors) {
      if (value === null || typeof value === "symbol" || source === String(value)) return;
      if (!ancestors.some((node) => isPair(node) && textKeys.includes(String(node.key)))) return;
      const message = `${placeOf(range?.[0] ?? 0)}: ${source} would be read as ${value}. Put it in quotes.`;
      throw new HawserError("invalid_file", message);
    },
  });
  return content;
}
