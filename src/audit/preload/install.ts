// Bundled into one CommonJS file, which every Bun and Node process of an audit loads before its own code.
import { type BunGlobal, traceBun } from "./bun.js";
import { traceNode } from "./node.js";
import { Tracer, type TraceSettings } from "./tracer.js";

export interface PreloadSettings extends TraceSettings {
  /** Where masked programs are run from. */
  mirror: string;
}

export function install(settings: PreloadSettings): void {
  // A runtime that was started from the mirror would otherwise pass that path on, and its launches would go unmasked.
  if (process.execPath.startsWith(`${settings.mirror}/`)) {
    process.execPath = process.execPath.slice(settings.mirror.length);
    process.argv[0] = process.execPath;
  }
  try {
    const { Bun } = globalThis as { Bun?: BunGlobal };
    if (Bun) traceBun(new Tracer(settings), Bun);
    else traceNode(new Tracer(settings));
  } catch {
    // A runtime that refuses the hooks still runs, and the sentinels still see its launches.
  }
}
