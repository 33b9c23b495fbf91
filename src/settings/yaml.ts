import { createRequire } from "node:module";
import type * as Yaml from "yaml";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import { type Literal, orInvalidFile, placeIn, type Source } from "./source.js";

export function yaml(): typeof Yaml {
  return createRequire(packageFile("package.json"))("yaml");
}

/** It also gives the syntax tree, with its comments, for a caller that edits it. */
export function parseYaml(file: string, saved: string): Source & { document: Yaml.Document } {
  const { isPair, parseDocument, visit } = yaml();
  const text = saved.replace(/\r\n?/g, "\n");
  const placeAt = (offset = 0): string => placeIn(file, text, offset);
  const document = parseDocument(text, { merge: true, prettyErrors: false });
  // A warning, such as an unknown tag, means that part of what was typed would be dropped.
  const fault = document.errors[0] ?? document.warnings[0];
  if (fault) {
    const cause =
      fault.code === "MULTIPLE_DOCS" ? "the file holds more than one document" : `${fault.message} (not valid YAML)`;
    throw new HawserError("invalid_file", `${placeAt(fault.pos[0])}: ${cause}`);
  }
  visit(document, {
    Scalar(_, { type, range }) {
      // YAML would join such a line to the text around it.
      if (type !== "PLAIN" || !/^\s*(\/\/\s|\/\*\s)/m.test(text.slice(range?.[0], range?.[1]))) return;
      throw new HawserError(
        "invalid_file",
        `${placeAt(range?.[0])}: a comment in YAML starts with #. If this is text, put it in quotes`,
      );
    },
  });
  return {
    document,
    value: orInvalidFile(file, () => document.toJS()),
    placeOf: (path) => placeAt(offsetOf(document, path)),
    findRespelled(keys) {
      let found: Literal | undefined;
      visit(document, {
        Scalar(_, { value, source = "", range }, ancestors) {
          if (value === null || typeof value === "symbol" || source === String(value)) return;
          if (!ancestors.some((node) => isPair(node) && keys.includes(String(node.key)))) return;
          found ??= { value, spelling: source, place: placeAt(range?.[0]) };
        },
      });
      return found;
    },
  };
}

function offsetOf(document: Yaml.Document, path: PropertyKey[]): number {
  const { isMap, isNode, isSeq } = yaml();
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => String(item.key) === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}
