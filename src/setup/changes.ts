// A change is plain data, and so is what it displaced. Both are kept in a receipt, from which `--undo` takes out
// exactly what was added, whatever the user or the host has edited since.
import { isDeepStrictEqual } from "node:util";
import { HawserError } from "../protocol/errors.js";
import type { Draft } from "./draft.js";
import { type Key, syntaxOf, valueAt } from "./syntax.js";

export type Change =
  /** A whole file of Hawser's own. */
  | { kind: "file"; file: string; text: string; executable?: boolean }
  /** A line at the end of a text file. */
  | { kind: "line"; file: string; text: string }
  /** A value in a JSON or TOML file, or one more item in a list there. */
  | { kind: "value" | "item"; file: string; key: string[]; value: unknown };

export type Applied = Change & {
  /** The file did not exist. */
  newFile: boolean;
  /** The text or value that was there. */
  previous?: unknown;
  /** How many parts of the key existed. */
  depth?: number;
};

/** Nothing, where the user's own settings say so already. */
export function apply(change: Change, draft: Draft): Applied | undefined {
  if (holds(change, draft)) return undefined;
  const present = draft.read(change.file);
  const applied = { ...change, newFile: present === undefined };
  const text = present ?? "";
  if (change.kind === "file") {
    draft.write(change.file, change.text, change.executable);
    return { ...applied, previous: present };
  }
  if (change.kind === "line") {
    // The line break goes where the file lacks one, so that taking both out leaves the file as it was.
    draft.write(change.file, /[^\n]$/.test(text) ? `${text}\n${change.text}` : `${text}${change.text}\n`);
    return applied;
  }

  const { file, key, value } = change;
  const root = syntaxOf(file).parse(file, text);
  const depth = key.filter((_, at) => valueAt(root, key.slice(0, at + 1)) !== undefined).length;
  const found = valueAt(root, key.slice(0, depth));
  const set = (at: Key, to: unknown): void => draft.write(file, syntaxOf(file).set(file, text, at, to));
  if (depth < key.length) {
    if (!isTable(found)) throw wrongType(file, key.slice(0, depth), "an object");
    const leaf = change.kind === "item" ? [value] : value;
    const branch = key.slice(depth + 1).reduceRight((inner, name) => ({ [name]: inner }), leaf);
    set(key.slice(0, depth + 1), branch);
  } else if (change.kind === "value") {
    set(key, value);
    return { ...applied, depth, previous: found };
  } else if (Array.isArray(found)) set([...key, found.length], value);
  else throw wrongType(file, key, "a list");
  return { ...applied, depth };
}

export function holds(change: Change, draft: Draft): boolean {
  if (change.kind === "file") return draft.read(change.file) === change.text;
  if (change.kind === "line") return draft.read(change.file)?.includes(change.text) ?? false;
  return placeOf(change, draft) !== undefined;
}

/** A setting that the user has changed since is theirs, and stays. */
export function revert(applied: Applied, draft: Draft): void {
  const { file, newFile, previous, depth = 0 } = applied;
  const text = draft.read(file);
  if (text === undefined) return;
  if (applied.kind === "file") {
    draft.write(file, previous as string | undefined);
    return;
  }
  if (applied.kind === "line") {
    const rest = text.replace(`${applied.text}\n`, "").replace(`\n${applied.text}`, "");
    draft.write(file, newFile && rest === "" ? undefined : rest);
    return;
  }

  const edit = (key: Key, value?: unknown): void =>
    draft.write(file, syntaxOf(file).set(file, draft.read(file) ?? "", key, value));
  const place = placeOf(applied, draft);
  if (place) edit(place, previous);
  for (let length = applied.key.length; length > depth; length--) {
    const key = applied.key.slice(0, length);
    if (isEmpty(settingAt(draft, file, key))) edit(key);
  }
  if (newFile && /^[\s{}]*$/.test(draft.read(file) ?? "")) draft.write(file, undefined);
}

export function settingAt(draft: Draft, file: string, key: Key): unknown {
  return valueAt(syntaxOf(file).parse(file, draft.read(file) ?? ""), key);
}

/** Where the change's value is, if it is there. */
function placeOf({ kind, file, key, value }: Extract<Change, { key: unknown }>, draft: Draft): Key | undefined {
  const found = settingAt(draft, file, key);
  if (kind === "value") return isDeepStrictEqual(found, value) ? key : undefined;
  const at = Array.isArray(found) ? found.findIndex((item) => isDeepStrictEqual(item, value)) : -1;
  return at < 0 ? undefined : [...key, at];
}

function isTable(value: unknown): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}

function wrongType(file: string, key: string[], expected: string): HawserError {
  return new HawserError("invalid_file", `${file}: ${key.join(".") || "the whole file"} must be ${expected}`);
}
