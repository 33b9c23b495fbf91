import fs, { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { withSubstitute } from "../worker/import-hooks.js";
import { beforeCalls, intercept } from "../worker/intercept.js";
import { endOnceIdle } from "../worker/lifetime.js";
import { observePlugins } from "../worker/observer.js";
import { retireWorker } from "../worker/reuse.js";
import { ROOT } from "./package-root.js";

// Prettier's own CLI runs, on an API that remembers what it has formatted.

// The CLI awaits one file at a time, and the trips to the thread pool would be most of a warm run.
for (const name of ["readFile", "stat", "lstat"] as const) {
  intercept(fs.promises, name, async (original, self, args) => {
    const isSimple = args.every((arg) => typeof arg === "string");
    return Reflect.apply(isSimple ? fs[`${name}Sync`] : original, self, args);
  });
}
observePlugins((file) => file.startsWith(ROOT));
// Prettier warns of a deprecated option once in each process.
beforeCalls(
  process.stderr,
  ["write"],
  ([message]) => String(message).includes("deprecated") && retireWorker("an option is deprecated"),
);

const apiUrl = pathToFileURL(join(ROOT, "index.mjs")).href;
const api: { clearConfigCache(): Promise<void> } = await import(apiUrl);
const cliFile = ["legacy-cli.mjs", "cli.mjs"].map((name) => join(ROOT, "internal", name)).find(existsSync) ?? ROOT;

const rememberingApi = `data:text/javascript,${encodeURIComponent(`
  import * as api from ${JSON.stringify(apiUrl)};
  import { remembering, rememberingChecks } from ${JSON.stringify(new URL("./prettier-memo.js", import.meta.url))};
  export * from ${JSON.stringify(apiUrl)};
  export const formatWithCursor = remembering("format", api.formatWithCursor);
  export const check = remembering("check", api.check);
  export const __internal = { ...api.__internal, normalizeOptions: rememberingChecks(api.__internal.normalizeOptions) };
`)}`;

const clis = new Map<string, { run(args: string[]): Promise<void> }>();

export default async function prettier(args: string[]): Promise<void> {
  // The CLI notes the current directory as it loads, so each directory has a copy of it.
  const cwd = process.cwd();
  const url = `${withSubstitute(pathToFileURL(cliFile), "../index.mjs", rememberingApi)}&copy=${clis.size}`;
  const cli = clis.get(cwd) ?? (await import(url));
  clis.set(cwd, cli);
  await api.clearConfigCache();
  await cli.run(args);
  endOnceIdle();
}
