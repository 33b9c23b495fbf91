import assert from "node:assert/strict";
import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";

/** Node reads extra certificates at every start, which would add the same large amount to both sides of a ratio. */
export const ENV: NodeJS.ProcessEnv = { ...process.env };
delete ENV.NODE_EXTRA_CA_CERTS;

/** The stdout of a program that must succeed, by a bare `child_process.spawn`. */
export async function outputOf([program = "", ...args]: string[], options: SpawnOptions = {}): Promise<string> {
  const child = spawn(program, args, { env: ENV, stdio: ["ignore", "pipe", "pipe"], ...options });
  let [stdout, stderr] = ["", ""];
  child.stdout?.setEncoding("utf8").on("data", (text) => (stdout += text));
  child.stderr?.setEncoding("utf8").on("data", (text) => (stderr += text));
  const [code] = await once(child, "close");
  assert.equal(code, 0, `${program} failed: ${stderr}`);
  return stdout;
}
