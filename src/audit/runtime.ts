import { spawnSync } from "node:child_process";
import type { Launch } from "../guard/launch.js";
import { guardStandalone, type Situation } from "../guard/standalone.js";
import { findProgram } from "../process/find-program.js";
import { lastName, mentionsOf } from "./programs.js";
import type { AuditResult } from "./records.js";

const BUN_NAMES = new Set(["bun", "bun.exe", "bunx"]);

/** The version of the first Bun that one of these commands names, where the policy lets it be asked. */
export async function bunRuntime(
  commands: Pick<Launch, "argv" | "env" | "explicitEnv" | "cwd">[],
  situation: Situation,
): Promise<Pick<AuditResult, "bunVersion" | "bunRevision">> {
  for (const { argv, env, explicitEnv, cwd } of commands) {
    const named = [argv[0] ?? "", ...mentionsOf(argv, BUN_NAMES).map(({ program }) => program)];
    const bun = named.find((program) => BUN_NAMES.has(lastName(program)));
    const file = bun && findProgram(bun.replace(/bunx$/, "bun"), env.PATH, cwd);
    if (!file) continue;
    const question = { argv: [file, "--revision"], env, explicitEnv, cwd };
    const allowed = await guardStandalone(question, situation).catch(() => undefined);
    if (!allowed) continue;
    const [program = file, ...args] = allowed.argv;
    const { stdout } = spawnSync(program, args, { env: allowed.env, encoding: "utf8", timeout: 10_000 });
    const [, bunVersion, bunRevision] = /^(\S+)\+(\w+)$/m.exec(stdout ?? "") ?? [];
    if (bunVersion) return { bunVersion, bunRevision };
  }
  return {};
}
