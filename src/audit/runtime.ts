import { spawnSync } from "node:child_process";
import type { Environment } from "../process/backend.js";
import { findProgram } from "../process/find-program.js";
import { lastName, mentionsIn, scriptOf } from "./programs.js";
import type { AuditResult } from "./records.js";

const BUN_NAMES = new Set(["bun", "bun.exe", "bunx"]);

/** The version of the first Bun that one of these commands names. */
export function bunRuntime(
  commands: { argv: string[]; env: Environment; cwd: string }[],
): Pick<AuditResult, "bunVersion" | "bunRevision"> {
  for (const { argv, env, cwd } of commands) {
    const named = [argv[0] ?? "", ...mentionsIn(scriptOf(argv) ?? "", BUN_NAMES).map(({ program }) => program)];
    const bun = named.find((program) => BUN_NAMES.has(lastName(program)));
    const file = bun && findProgram(bun.replace(/bunx$/, "bun"), env.PATH, cwd);
    if (!file) continue;
    const { stdout } = spawnSync(file, ["--revision"], { env, encoding: "utf8", timeout: 10_000 });
    const [, bunVersion, bunRevision] = /^(\S+)\+(\w+)$/m.exec(stdout ?? "") ?? [];
    if (bunVersion) return { bunVersion, bunRevision };
  }
  return {};
}
