import * as toml from "@decimalturn/toml-patch";
import { HawserError, messageOf } from "../protocol/errors.js";
import { jsonc, parseJson, withItem, withoutItem } from "../settings/json.js";

export type Key = (string | number)[];

/** Reads and edits a settings file's text, and keeps its comments and layout. */
interface Syntax {
  parse(file: string, text: string): unknown;
  /** The key's parent exists. With no value, the key is taken out. */
  set(file: string, text: string, key: Key, value: unknown): string;
}

export function syntaxOf(file: string): Syntax {
  return file.endsWith(".toml") ? tomlSyntax : jsonSyntax;
}

export function valueAt(root: unknown, key: Key): unknown {
  return key.reduce((parent, name) => (parent as Record<string, unknown> | undefined)?.[name], root);
}

const jsonSyntax: Syntax = {
  parse: (file, text) => parseJson(file, text).value ?? {},
  set(file, given, key, value) {
    const { applyEdits, modify, parseTree } = jsonc();
    const text = parseTree(given) ? given : `${given}{}\n`;
    if (value === undefined) return withoutItem(text, key);
    const exists = valueAt(this.parse(file, text), key) !== undefined;
    return exists ? applyEdits(text, modify(text, key, value, {})) : withItem(text, key, value);
  },
};

const tomlSyntax: Syntax = {
  parse(file, text) {
    try {
      // The library's tables have no prototype.
      return structuredClone(toml.parse(text));
    } catch (cause) {
      // Its message quotes the line, which may hold a secret.
      const { line = 1, column = 0 } = cause as { line?: number; column?: number };
      const fault = messageOf(cause).split("\n").at(-1);
      throw new HawserError("invalid_file", `${file}:${line}:${column + 1}: not valid TOML: ${fault}`, { cause });
    }
  },
  set(_, text, key, value) {
    const root = toml.parse(text);
    const parent = valueAt(root, key.slice(0, -1)) as Record<string, unknown>;
    const name = key.at(-1) as string;
    if (value === undefined) delete parent[name];
    else parent[name] = value;
    return toml.patch(text, root, { inlineTableStart: 2 });
  },
};
