import type { ResolveFnOutput, ResolveHookContext } from "node:module";
import { fileURLToPath } from "node:url";
import type { MessagePort } from "node:worker_threads";
import { fingerprint } from "../fingerprint.js";
import { pathsBehind } from "./resolution.js";

/** The URL under which a module loads anew, with another module in the place of one that it imports. */
export function withSubstitute(url: URL, specifier: string, substitute: string): string {
  return `${url.href}?${new URLSearchParams({ replace: specifier, with: substitute })}`;
}

export function substituteFor(specifier: string, parentURL = ""): string {
  const query = new URLSearchParams(parentURL.split("?")[1]);
  return (query.get("replace") === specifier && query.get("with")) || specifier;
}

export function pathsBehindImport(specifier: string, parentURL: string | undefined, url: string | undefined): string[] {
  return pathsBehind(specifier, pathOf(parentURL), pathOf(url ?? specifier));
}

function pathOf(url: string | undefined): string | undefined {
  return url?.startsWith("file:") ? fileURLToPath(url) : undefined;
}

// The rest runs on the loader's thread, where Node is too old to have hooks on the main one.

const seen = new Set<string>();
let port: MessagePort;

export function initialize(data: MessagePort): void {
  port = data;
}

export async function resolve(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string) => Promise<ResolveFnOutput>,
): Promise<ResolveFnOutput> {
  const { parentURL } = context;
  let resolved: ResolveFnOutput | undefined;
  try {
    resolved = await next(substituteFor(specifier, parentURL));
    return resolved;
  } finally {
    for (const path of pathsBehindImport(specifier, parentURL, resolved?.url)) {
      if (!seen.has(path)) port.postMessage(fingerprint(path));
      seen.add(path);
    }
  }
}
