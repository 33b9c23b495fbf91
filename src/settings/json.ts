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

/**
 * Adds a last item to a list, or a last property to an object, laid out like its neighbours.
 * The library's own insertion lays those out anew.
 */
export function withItem(text: string, path: Jsonc.JSONPath, value: unknown): string {
  const parent = nodeAt(text, path.slice(0, -1)) as Jsonc.Node;
  const last = parent.children?.at(-1);
  const name = parent.type === "object" ? `${JSON.stringify(path.at(-1))}: ` : "";
  const at = text.slice(0, endOf(parent) - 1).trimEnd().length;
  const closing = text.slice(at, endOf(parent) - 1);
  const comma = last && commaAfter(text, last) !== undefined ? "," : "";
  const before = last && !comma ? `${text.slice(0, endOf(last))},${text.slice(endOf(last), at)}` : text.slice(0, at);
  if (last && !closing.includes("\n")) return `${before} ${name}${JSON.stringify(value)}${comma}${text.slice(at)}`;

  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const margin = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", parent.offset) + 1))?.[0] ?? "";
  const lineBreak = (text.includes("\r\n") ? "\r\n" : "\n") + margin;
  const item = `\n${name}${JSON.stringify(value, null, step)}${comma}`.replaceAll("\n", lineBreak + step);
  return before + item + (closing.includes("\n") ? "" : lineBreak) + text.slice(at);
}

/** Takes an item or a property out, with its comma. The library's own removal also takes the next one's comments. */
export function withoutItem(text: string, path: Jsonc.JSONPath): string {
  const value = nodeAt(text, path);
  const item = value?.parent?.type === "property" ? value.parent : value;
  if (!item) return text;
  const without = (at: number | undefined, from: string): string =>
    at === undefined ? from : from.slice(0, at) + from.slice(at + 1);
  const comma = commaAfter(text, item);
  const rest = without(comma, text).slice(endOf(item));
  const before = text.slice(0, item.offset);
  const [previous, last] = item.parent?.children?.slice(-2) ?? [];
  if (!last && /[[{]\s*$/.test(before) && /^\s*[\]}]/.test(rest)) return before.trimEnd() + rest.trimStart();
  const endsLine = /^[ \t]*[\r\n]/.test(rest);
  const shorter = before.replace(endsLine ? /(\r?\n)?[ \t]*$/ : last === item ? / $/ : /$/, "") + rest;
  return previous && last === item && comma === undefined ? without(commaAfter(text, previous), shorter) : shorter;
}

function nodeAt(text: string, path: Jsonc.JSONPath): Jsonc.Node | undefined {
  const root = jsonc().parseTree(text);
  return root && jsonc().findNodeAtLocation(root, path);
}

function endOf({ offset, length }: Jsonc.Node): number {
  return offset + length;
}

function commaAfter(text: string, node: Jsonc.Node): number | undefined {
  const scanner = jsonc().createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}
