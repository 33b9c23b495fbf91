import { HawserError, messageOf } from "../protocol/errors.js";
import type { Backend } from "./backend.js";

/** The back end of that name, or else the best one that works here. */
export async function loadBackend(name: string | undefined = process.env.HAWSER_BACKEND): Promise<Backend> {
  if (!name) return loadLinux().catch(loadPortable);
  if (name === "portable") return loadPortable();
  if (name !== "linux") {
    throw new HawserError("invalid_settings", `Unknown back end "${name}". Set HAWSER_BACKEND to linux or portable.`);
  }
  return loadLinux().catch((cause) => {
    const message = `The linux back end cannot run here: ${messageOf(cause)}. Set HAWSER_BACKEND to portable.`;
    throw new HawserError("unsupported", message, { cause });
  });
}

async function loadLinux(): Promise<Backend> {
  if (process.platform !== "linux") throw new Error(`this is ${process.platform}`);
  if (process.arch !== "x64" && process.arch !== "arm64") throw new Error(`it does not know ${process.arch}`);
  // Asking these for libuv's poll handles ends the process, so it cannot be tried.
  if (process.versions.bun || process.versions.deno) throw new Error("it needs Node's event loop");
  return (await import("./linux/index.js")).linuxBackend();
}

async function loadPortable(): Promise<Backend> {
  return (await import("./portable/index.js")).portableBackend;
}
