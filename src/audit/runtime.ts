import { admit } from "../engine/admission.js";
import { Execution } from "../engine/execution.js";
import type { Plan } from "../engine/plan.js";
import { waitUntil } from "../engine/watchers.js";
import { type Situation, standaloneGuards } from "../guard/standalone.js";
import type { Backend } from "../process/backend.js";
import { findProgram } from "../process/find-program.js";
import { KIB } from "../protocol/limits.js";
import { BUN_NAMES, lastName, mentionsOf } from "./programs.js";
import type { AuditResult } from "./records.js";

const ANSWER_BYTES = 64 * KIB;

/** The version of the first Bun that one of these steps names, where the policy lets it be asked. */
export async function bunRuntime(
  plans: Plan[],
  situation: Situation,
  backend: Backend,
): Promise<Pick<AuditResult, "bunVersion" | "bunRevision">> {
  for (const plan of plans) {
    const named = [plan.argv[0] ?? "", ...mentionsOf(plan.argv, BUN_NAMES).map(({ program }) => program)];
    const bun = named.find((program) => BUN_NAMES.has(lastName(program)));
    const file = bun && findProgram(bun.replace(/bunx$/, "bun"), plan.env.PATH, plan.cwd);
    if (!file) continue;
    const question = { ...plan, command: undefined, argv: [file, "--revision"], timeoutSec: 10 };
    const answer = await outputOf(question, situation, backend).catch(() => "");
    const [, bunVersion, bunRevision] = /^(\S+)\+(\w+)$/m.exec(answer) ?? [];
    if (bunVersion) return { bunVersion, bunRevision };
  }
  return {};
}

async function outputOf(plan: Plan, situation: Situation, backend: Backend): Promise<string> {
  const admitted = await admit(plan, standaloneGuards(situation));
  const execution = new Execution(admitted, {
    backend,
    log: { limitBytes: ANSWER_BYTES },
    endsWithHost: "until-outcome",
  });
  await waitUntil(execution, () => execution.ended);
  return execution.output.log.since(0, ANSWER_BYTES).output;
}
