// Joins a job to its processes on this computer: an execution of the engine, or what an earlier keeper left.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { AdmittedPlan } from "../engine/admission.js";
import { Execution, type ExecutionOptions, notLaunched } from "../engine/execution.js";
import { decideOutcome } from "../engine/outcome.js";
import type { Backend, ProcessInfo, ProcessTree } from "../process/backend.js";
import type { Leftover } from "../protocol/results.js";
import { abridge } from "../protocol/text.js";
import type { Job, Processes } from "./job.js";

const MAX_NAMED = 20;
const SEARCH_AT_START_MS = 500;

export interface StartOptions extends Omit<ExecutionOptions, "observer" | "graceSec"> {
  /** Runs once, just before anyone sees the outcome. */
  beforeOutcome?(launched: boolean): void;
}

/** Launches a recorded job. A launch that fails is the job's outcome. */
export function startJob(job: Job, plan: AdmittedPlan, { beforeOutcome, ...options }: StartOptions): void {
  let execution: Execution;
  try {
    execution = new Execution(plan, {
      ...options,
      graceSec: () => job.graceSec,
      observer: {
        exited: () => job.apply({ type: "exited" }),
        ended: (outcome, hasLeftovers) => {
          beforeOutcome?.(true);
          job.end(outcome, hasLeftovers);
          // An adopted job may have had its outcome, and its leftovers until now.
          if (!hasLeftovers) job.release();
        },
        emptied: () => job.release(),
        outputClosed: () => (job.execution = undefined),
      },
    });
  } catch (error) {
    beforeOutcome?.(false);
    job.end(notLaunched(plan, error), false);
    return;
  }
  job.execution = execution;
  job.explainDenials = plan.explain;
  job.processes = processesOf(job, execution.child.tree, execution);
  execution.watch(() => job.wake());
  job.apply({ type: "started", facts: { pid: execution.child.pid } });
}

/** For an earlier keeper's jobs that nobody held: those that had not ended are lost, and their processes are leftovers. */
export async function recoverJobs(jobs: Job[], backend: Backend): Promise<void> {
  const trees = new Map(jobs.map((job) => [job, backend.findTree(job.facts.mark)]));
  for (const [job, tree] of trees) {
    job.processes = processesOf(job, tree);
    job.end(decideOutcome({ kind: "lost" }), true);
  }
  const deadline = performance.now() + SEARCH_AT_START_MS;
  for (const [job, tree] of trees) {
    // Each search reads the process table, so with very many jobs the keeper serves calls in between.
    if (performance.now() > deadline) await nextTurn();
    if (tree.isEmpty()) job.release();
    else void tree.emptied().then(() => job.release());
  }
}

/** For a job in a copy of a state directory, whose processes belong to the original's keeper. */
export function disown(job: Job): void {
  const detail = "Its record is a copy from another state directory: treat it as not running here.";
  job.end(decideOutcome({ kind: "lost", detail }), false);
  job.release();
}

/** The processes that have left the job's session, as daemons do. */
export function detachedOf(job: Job): Leftover[] {
  const members = job.execution?.child.tree.members() ?? [];
  // The `ps` of macOS shows every session as 0.
  return nameAll(
    job,
    members.filter(({ sid }) => sid !== 0 && sid !== job.facts.pid && !job.execution?.plan.inWorkspace),
  );
}

function processesOf(job: Job, tree: ProcessTree, execution?: Execution): Processes {
  return {
    async kill(detail, graceSec) {
      const stopping = execution?.stop({ reason: "manual-cancel", detail }, graceSec);
      return nameAll(job, await (stopping ?? tree.terminate((graceSec ?? job.graceSec) * 1000)));
    },
    members: () => nameAll(job, tree.members()),
    unchecked: () => tree.unchecked,
    signal: (signal) => (execution ?? tree).signal(signal),
  };
}

function nameAll({ output }: Job, processes: ProcessInfo[]): Leftover[] {
  return processes
    .slice(0, MAX_NAMED)
    .map(({ pid, command }) => ({ pid, command: abridge(output.redactor.text(command)) }));
}
