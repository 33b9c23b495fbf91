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

type Normalize = (options: object, known: object, settings?: object) => object;

/** @public The CLI checks its flags and the configuration anew for each file, which would be half of a warm run. */
export function rememberingChecks(normalize: Normalize): Normalize {
  // Each command makes its own list of the known options, so nothing lasts into the next.
  const byKnown = new WeakMap<object, Map<string, object>>();
  return (options, known, settings) => {
    const results = byKnown.get(known) ?? new Map<string, object>();
    byKnown.set(known, results);
    const key = describe([options, settings]);
    const printed = bytesPrinted();
    const result = results.get(key) ?? normalize(options, known, settings);
    if (bytesPrinted() === printed) results.set(key, result);
    return { ...result };
  };
}
