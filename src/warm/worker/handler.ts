import { existsSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";

export type Handler = (args: string[]) => unknown;

/** The handler, or the reason why the module is none. What the module throws as it loads is passed on. */
export async function loadHandler(path: string): Promise<Handler | string> {
  if (!existsSync(path)) return "does not exist";
  if (statSync(path).isDirectory()) return "is a directory, not a module";
  const { default: exported } = await import(pathToFileURL(path).href);
  // A module compiled to CommonJS keeps its default export one level down.
  const handler = exported?.__esModule ? exported.default : exported;
  return typeof handler === "function" ? handler : "has no default export that is a function";
}

export async function callHandler(handler: Handler): Promise<void> {
  const result = await handler(process.argv.slice(2));
  if (typeof result === "number") process.exitCode = result;
}
