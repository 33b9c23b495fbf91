import { readFileSync } from "node:fs";
import { HawserError, messageOf } from "../protocol/errors.js";

/** A parsed file, whatever its syntax. */
export interface Source {
  value: unknown;
  /** `file:line:column` of the deepest part of this path that the file has. */
  placeOf(path: PropertyKey[]): string;
  /** The first number or boolean, at any depth under these keys, that does not print as it is spelled. */
  findRespelled(keys: readonly string[]): Literal | undefined;
}

export interface Literal {
  value: unknown;
  /** As the file spells it. */
  spelling: string;
  place: string;
}

export function readText(file: string): string {
  return orInvalidFile(file, () => new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)));
}

export function placeIn(file: string, text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
}

export function orInvalidFile<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (cause instanceof HawserError) throw cause;
    throw new HawserError("invalid_file", `${file}: cannot be read: ${messageOf(cause)}`, { cause });
  }
}
