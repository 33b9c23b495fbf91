import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ancestors } from "./ancestors.js";
import { readable } from "./readable.js";
import type { ConfigurationRules } from "./tools/catalog.js";

/**
 * A text that is the same for two commands only if they load the same plugins and configuration, in the same way. It has
 * their directory, each argument but the files to check, and the configuration files above all that they name. So
 * `a.js` and `b.js` can share a worker. A directory or a glob counts as written: more configuration may lie below it.
 */
export function configurationOf(rules: ConfigurationRules, cwd: string, args: readonly string[]): string {
  const words: string[] = [];
  const starts = new Set<string>();
  for (const [index, arg] of args.entries()) {
    const before = args[index - 1] ?? "";
    const isOperand = !arg.startsWith("-") && (!/^-[^=]*$/.test(before) || rules.beforeFiles.test(before));
    const path = resolve(cwd, arg);
    const isFile = isOperand && readable(() => statSync(path).isFile());
    if (!isFile) words.push(arg);
    if (isOperand) starts.add(isFile ? dirname(path) : path);
  }
  const filesIn = new Map<string, string[]>();
  const filesAbove = (start: string): string[] =>
    [...ancestors(start)].flatMap((directory) => {
      const files = filesIn.get(directory) ?? rules.files.map((name) => join(directory, name)).filter(existsSync);
      filesIn.set(directory, files);
      return files;
    });
  const chains = new Set([...(starts.size > 0 ? starts : [cwd])].map((start) => filesAbove(start).join("\0")));
  const texts = [...filesIn.values()].flat().map((file) => readable(() => readFileSync(file, "utf8")));
  // Where the files have several configurations, which of those are loaded, and in what order, depends on each file.
  return JSON.stringify([cwd, chains.size > 1 ? args : words, [...chains], texts]);
}
