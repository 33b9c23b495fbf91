import { createRequire } from "node:module";
import type * as Jsonc from "jsonc-parser";
import { HawserError } from "../protocol/errors.js";
import { packageFile } from "../protocol/package.js";
import { orInvalidFile, placeIn, type Source } from "./source.js";

export function jsonc(): typeof Jsonc {
  return createRequire(packageFile("package.json"))("jsonc-parser");
}

/** A file is JSON by its name. Where the name says neither JSON nor YAML, its first character decides. */
export function isJson(file: string, text: string): boolean {
  return /\.jsonc?$/i.test(file) || (!/\.ya?ml$/i.test(file) && /^\s*[{[/]/.test(text));
}

/** JSON as editors take it: with comments and trailing commas. */
export function parseJson(file: string, text: string): Source {
  const { findNodeAtLocation, getNodePath, getNodeValue } = jsonc();
  const placeAt = (offset: number): string => placeIn(file, text, offset);
  return orInvalidFile(file, () => {
    const root = treeOf(text, placeAt);
    if (!root) return { value: null, placeOf: () => placeAt(0), findRespelled: () => undefined };
    const placeOf = (path: PropertyKey[]): string => {
      const node = findNodeAtLocation(root, [...path] as Jsonc.JSONPath);
      if (!node) return placeOf(path.slice(0, -1));
      return placeAt(node.parent?.type === "property" ? node.parent.offset : node.offset);
    };
    return {
      // The library's objects have no prototype.
      value: structuredClone(getNodeValue(root)),
      placeOf,
      findRespelled(keys) {
        for (const node of descendants(root)) {
          const { type, value, offset, length } = node;
          const spelling = text.slice(offset, offset + length);
          if (type !== "number" || spelling === String(value)) continue;
          if (getNodePath(node).some((key) => keys.includes(String(key))))
            return { value, spelling, place: placeAt(offset) };
        }
        return undefined;
      },
    };
  });
}

function treeOf(text: string, placeAt: (offset: number) => string): Jsonc.Node | undefined {
  const { parseTree, printParseErrorCode } = jsonc();
  const errors: Jsonc.ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [fault] = errors;
  if (fault) {
    const cause = printParseErrorCode(fault.error).replace(/\B[A-Z]/g, " $&");
    throw new HawserError("invalid_file", `${placeAt(fault.offset)}: not valid JSON: ${cause.toLowerCase()}`);
  }
  const repeated = root && repeatedKey(root);
  if (repeated) {
    throw new HawserError(
      "invalid_file",
      `${placeAt(repeated.offset)}: ${JSON.stringify(repeated.value)} is given twice`,
    );
  }
  return root;
}

/** The later of two equal keys would silently replace the earlier. */
function repeatedKey(root: Jsonc.Node): Jsonc.Node | undefined {
  for (const { type, children = [] } of descendants(root)) {
    if (type !== "object") continue;
    const seen = new Set<string>();
    for (const property of children) {
      const key = property.children?.[0];
      if (seen.has(key?.value)) return key;
      seen.add(key?.value);
    }
  }
  return undefined;
}

function* descendants(node: Jsonc.Node): Generator<Jsonc.Node> {
  yield node;
  for (const child of node.children ?? []) yield* descendants(child);
}

/** Takes an item and its comma out of a list. The library's own removal also takes the next item's comments. */
export function withoutItem(text: string, path: Jsonc.JSONPath): string {
  const { createScanner, findNodeAtLocation, parseTree } = jsonc();
  const root = parseTree(text);
  const item = root && findNodeAtLocation(root, path);
  if (!item) return text;
  const scanner = createScanner(text, true);
  const withoutCommaAfter = (node: Jsonc.Node, from: string): string => {
    scanner.setPosition(node.offset + node.length);
    scanner.scan();
    const at = scanner.getTokenOffset();
    return text[at] === "," ? from.slice(0, at) + from.slice(at + 1) : from;
  };
  const rest = withoutCommaAfter(item, text).slice(item.offset + item.length);
  const before = text.slice(0, item.offset);
  const endsLine = /^[ \t]*[\r\n]/.test(rest);
  const shorter = (endsLine ? before.replace(/\r?\n[ \t]*$/, "") : before) + rest;
  const [previous, last] = item.parent?.children?.slice(-2) ?? [];
  return previous && last === item ? withoutCommaAfter(previous, shorter) : shorter;
}
