import { readFileSync } from "node:fs";

/** The first process of a pid namespace that may last for only one command: a sandbox's init, or the caller itself. */
const BRIEF_INIT = /^[^\0]*\b(bwrap|firejail|nsjail|codex-linux-sandbox)\0|\bhawser(\.cjs)?\0(exec|run)\0/;

/** A warning, for a keeper whose pid namespace takes every process along when its sandbox ends. */
export function enclosureWarning(): string | undefined {
  try {
    if (!BRIEF_INIT.test(readFileSync("/proc/1/cmdline", "utf8"))) return undefined;
    return "It runs inside a sandbox, and dies when that ends, which may be with this call. Start it outside to keep it.";
  } catch {
    return undefined;
  }
}
