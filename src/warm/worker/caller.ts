import { fileURLToPath } from "node:url";
import { packageFile } from "../../protocol/package.js";

export const OWN_CODE = packageFile("dist/");
/** A trace costs by its length, and the caller is nearly always within the first few frames. */
const DEPTHS = [6, 16];

const paths = new Map<string, string>();

/**
 * The file whose code made the call that has led to `below`. Nothing if it is Node's module loader, which is watched
 * elsewhere.
 */
export function callerOf(below: (...args: never[]) => unknown): string | undefined {
  for (const depth of DEPTHS) {
    for (const site of callSites(below, depth)) {
      const name = site.getFileName() ?? "node:";
      if (name.startsWith("node:internal/modules/")) return undefined;
      if (!name.startsWith("node:") && !pathOf(name).startsWith(OWN_CODE)) return pathOf(name);
    }
  }
  return undefined;
}

function callSites(below: (...args: never[]) => unknown, depth: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const trace: { stack?: NodeJS.CallSite[] } = {};
  Error.stackTraceLimit = depth;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.captureStackTrace(trace, below);
  const sites = trace.stack ?? [];
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites;
}

function pathOf(name: string): string {
  const path = paths.get(name) ?? (name.startsWith("file:") ? fileURLToPath(name) : name);
  paths.set(name, path);
  return path;
}
