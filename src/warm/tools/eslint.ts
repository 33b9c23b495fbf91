import { createRequire } from "node:module";
import { join } from "node:path";
import { intercept } from "../worker/intercept.js";
import { observePlugins, whilePluginsWork } from "../worker/observer.js";
import { retireWorker } from "../worker/reuse.js";
import { describe, Memo, memoKey } from "./memo.js";
import { ROOT } from "./package-root.js";

// ESLint's own program runs, on a linter that remembers its findings.

/** The packages through which ESLint reads its arguments, finds files and keeps its cache file. */
const HELPERS =
  /\/node_modules\/(optionator|@humanfs|@humanwhocodes|@eslint\/config-array|find-up|locate-path|file-entry-cache|flat-cache)\//;
observePlugins((file) => file.startsWith(ROOT) || HELPERS.test(file));

interface Config {
  processor?: unknown;
  languageOptions?: { parserOptions?: Record<string, unknown> };
}

interface Linter {
  getSuppressedMessages(): unknown[];
}

type VerifyArguments = [
  text: string,
  configs: { getConfig?(file: string): Config | undefined },
  options: { filename: string; fix?: unknown; ruleFilter?: unknown },
];

const program = join(ROOT, "bin/eslint.js");
const require = createRequire(program);
const { prototype }: { prototype: Linter } = require("../lib/linter").Linter;
const { getSuppressedMessages } = prototype;

const memo = new Memo<{ report: unknown; suppressed: unknown[] }>();
const descriptions = new WeakMap<Config, string>();
/** Set while the linter's latest answer is a remembered one. */
let suppressed: unknown[] | undefined;

intercept(prototype, "verifyAndFix", (verify, linter, args) => {
  const key = keyOf(args as VerifyArguments);
  const known = key === undefined ? undefined : memo.get(key);
  suppressed = known?.suppressed;
  if (known) return known.report;
  const report = whilePluginsWork(() => Reflect.apply(verify, linter, args));
  if (key !== undefined) memo.set(key, { report, suppressed: getSuppressedMessages.call(linter) });
  return report;
});
intercept(prototype, "getSuppressedMessages", (original, linter) => suppressed ?? original.call(linter));

function keyOf([text, configs, options]: VerifyArguments): string | undefined {
  const config = configs?.getConfig?.(options?.filename);
  if (!config) return undefined;
  const { project, projectService, programs } = config.languageOptions?.parserOptions ?? {};
  // Linting with types keeps a compiler that assumes it will see each file once.
  if (project || projectService || programs) retireWorker("it lints with type information");
  if (!descriptions.has(config)) descriptions.set(config, memoKey(describe({ ...config })));
  // A processor's blocks have configurations of their own, and `--fix-type` hides its meaning in a function.
  if (config.processor || typeof options.fix === "function") return undefined;
  const settings = describe({ ...options, ruleFilter: String(options.ruleFilter), filterCodeBlock: undefined });
  return memoKey(text, process.cwd(), descriptions.get(config) ?? "", settings);
}

export default function eslint(): void {
  delete require.cache[program];
  // A new `require` each time, as each one keeps the modules that it has loaded.
  createRequire(program)(program);
}
