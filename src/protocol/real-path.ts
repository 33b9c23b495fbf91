import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** An absolute path with its links resolved, as far as it exists. On macOS even `/tmp` is a link. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
  }
}
