import { bytesPrinted, describe, Memo, memoKey } from "./memo.js";

type Format = (text: string, options: object) => Promise<unknown>;

const memo = new Memo<unknown>();

/** @public The module that stands in for Prettier's API imports this. */
export function remembering(name: string, format: Format): Format {
  return async (text, options) => {
    // Plugins are found from the current directory.
    const key = memoKey(text, name, process.cwd(), describe(options));
    const known = memo.get(key);
    if (known !== undefined) return known;
    const printed = bytesPrinted();
    const result = await format(text, options);
    // The comments are nodes of the syntax tree, and only the CLI's debugging flags read them.
    if (bytesPrinted() === printed) memo.set(key, result instanceof Object ? { ...result, comments: [] } : result);
    return result;
  };
}
