import type { Environment } from "../process/backend.js";

/** One command, with nothing left to default. */
export interface Invocation {
  args: readonly string[];
  cwd: string;
  env: Environment;
  umask: number;
  stdin: "null" | "open";
  streams: "merged" | "separate";
}
