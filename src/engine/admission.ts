import { type Guards, guardLaunch } from "../guard/guard.js";
import type { GuardedLaunch, Launch } from "../guard/launch.js";
import type { Io } from "../process/backend.js";
import { newMark } from "../process/mark.js";
import type { Plan } from "./plan.js";

/** The policy and the sandbox in force, and the places that they protect. */
export interface Admission extends Guards, Pick<Launch, "jobId" | "project" | "home" | "stateDir" | "otherStateDirs"> {}

/** What really runs. Only `admit` makes one, and it serves for one execution. */
export interface AdmittedPlan extends Plan, Pick<GuardedLaunch, "explain"> {
  /** What every process of the execution carries. */
  readonly mark: number;
  /** It runs under bubblewrap, whose own process outlasts the command by a moment. */
  readonly inWorkspace: boolean;
}

/** Passes a plan through the policy and the sandbox. It throws `denied` or `sandbox_unavailable`. */
export async function admit(plan: Plan, admission: Admission): Promise<AdmittedPlan> {
  const { jobId, project, home, stateDir, otherStateDirs, sandbox } = admission;
  const place = { jobId, project, home, stateDir, otherStateDirs };
  const { stdin, ...program } = await guardLaunch(
    { ...plan, ...place, stdin: plan.stdin?.toString(), terminal: plan.io.kind === "terminal" },
    admission,
  );
  return {
    ...plan,
    ...program,
    io: withSandboxStdin(plan, stdin),
    secrets: program.env === plan.env ? plan.secrets : { ...plan.secrets, ...program.env },
    mark: newMark(),
    inWorkspace: sandbox !== undefined && !("prepare" in sandbox),
  };
}

function withSandboxStdin({ io, stdin }: Plan, wanted: "open" | "closed" | undefined): Io {
  if (io.kind === "terminal" || !wanted) return io;
  return { ...io, stdin: wanted === "open" || stdin !== undefined ? "open" : "null" };
}
