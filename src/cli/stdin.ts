// `hawser exec` leaves its own stdin alone unless it is told to forward it, since that may be a script's, or a host's.
import { fstatSync } from "node:fs";
import { createRequire } from "node:module";
import { HawserError } from "../protocol/errors.js";
import { formatBytes, LIMITS } from "../protocol/limits.js";
import { packageFile } from "../protocol/package.js";

export const UNREAD_INPUT_NOTE =
  "Input was waiting on stdin, and the command did not get it. Use --stdin - to forward it.";

const FIONREAD = 0x541b;

export async function readStdin(): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes <= LIMITS.inputBytes) continue;
    const message = `Stdin is over the limit of ${formatBytes(LIMITS.inputBytes)}. Nothing was run. hawser run has no limit.`;
    throw new HawserError("limit_exceeded", message);
  }
  return Buffer.concat(chunks);
}

/** A way to ask whether input is waiting, without reading it. What that takes is loaded while the job runs. */
export async function stdinProbe(): Promise<() => boolean> {
  const stats = fstatSync(0);
  // macOS gives the bytes in a pipe as its size. Linux tells them only to an ioctl.
  if (process.platform !== "linux" || !(stats.isFIFO() || stats.isSocket())) return () => fstatSync(0).size > 0;
  await new Promise(setImmediate);
  try {
    const koffi: typeof import("koffi") = createRequire(packageFile("package.json"))("koffi");
    const ioctl = koffi.load(null).func("int ioctl(int, unsigned long, void *)");
    const unread = new Int32Array(1);
    return () => ioctl(0, FIONREAD, unread) === 0 && unread[0] !== 0;
  } catch {
    return () => false;
  }
}
