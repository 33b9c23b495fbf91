// What no transition tells of a running job: that it waits for input, its last line, its ports, its CPU and memory.
import { setTimeout as delay } from "node:timers/promises";
import type { Execution } from "../../engine/execution.js";
import type { Job } from "../../jobs/job.js";
import { usageOfTrees } from "../../process/usage.js";
import { inSlices, type Steps } from "../../protocol/slices.js";
import type { JobRow, Usage } from "../../protocol/view.js";
import type { Runtime } from "../call.js";
import { lastLineOf, lookAtPortsOf } from "../list.js";

/** A job is looked at less often the longer it has been silent. */
const LOOK_MS = { soonest: 250, latest: 20_000 };
/** Of a thousand jobs only some get a look in one round, the most overdue first. */
const ROUND_MS = 15;
const MEASURE_MS = { least: 1500, perJob: 5 };

interface Look extends Pick<JobRow, "waitsFor" | "lastLine"> {
  activity: number;
  at: number;
}

export class Vitals {
  readonly #runtime: Runtime;
  readonly #looks = new WeakMap<Job, Look>();
  #usage = new WeakMap<Job, Usage>();

  /** It looks until `signal` aborts, and calls `changed` after each round that may have found something new. */
  constructor(runtime: Runtime, signal: AbortSignal, changed: () => void) {
    this.#runtime = runtime;
    const repeat = async (restMs: () => number, round: () => Promise<boolean>): Promise<void> => {
      while (!signal.aborted) {
        // A round that fails, as with no descriptor left, costs only its own findings.
        if (await round().catch(() => false)) changed();
        await delay(restMs());
      }
    };
    void repeat(
      () => LOOK_MS.soonest,
      () => inSlices(this.#lookAtDue(), "look", signal),
    );
    void repeat(
      () => MEASURE_MS.least + MEASURE_MS.perJob * runtime.jobs.liveCount,
      () => this.#measure(),
    );
  }

  of(job: Job): Partial<JobRow> {
    const usage = job.released ? undefined : this.#usage.get(job);
    if (job.ended) return { ...usage };
    const { waitsFor, lastLine } = this.#looks.get(job) ?? {};
    return { ...usage, waitsFor, lastLine, ports: job.execution?.ports };
  }

  *#lookAtDue(): Steps<boolean> {
    const due = this.#runtime.jobs
      .live()
      .map((job) => ({ job, urgency: this.#urgencyOf(job) }))
      .filter(({ urgency }) => urgency >= 1)
      .sort((a, b) => b.urgency - a.urgency);
    const deadline = performance.now() + ROUND_MS;
    let changed = false;
    for (const { job } of due) {
      const { execution } = job;
      if (!execution) continue;
      const last = this.#looks.get(job);
      const waitsFor = waitOf(execution);
      const { activity } = execution;
      const lastLine = last?.activity === activity ? last.lastLine : lastLineOf(job);
      this.#looks.set(job, { waitsFor, lastLine, activity, at: performance.now() });
      changed ||= waitsFor !== last?.waitsFor || lastLine !== last?.lastLine;
      if (performance.now() > deadline) break;
      yield;
    }
    return changed;
  }

  /** From 1 on, a look is due. */
  #urgencyOf(job: Job): number {
    if (!job.execution || job.ended) return 0;
    const last = this.#looks.get(job);
    const waitedMs = last ? performance.now() - last.at : LOOK_MS.latest;
    // A job that has printed nothing is the least likely to have asked for something.
    const quietMs = job.facts.terminal || job.execution.activity > 0 ? job.execution.quietMs : 10 * job.durationMs;
    return waitedMs / Math.min(LOOK_MS.latest, Math.max(LOOK_MS.soonest, quietMs / 2));
  }

  async #measure(): Promise<boolean> {
    const jobs = this.#runtime.jobs.live().filter(({ facts }) => !facts.remote);
    if (jobs.length === 0) return false;
    const [table] = await Promise.all([this.#runtime.backend.usage(), lookAtPortsOf(jobs)]);
    // The pid of a job that has ended may be another process's by now.
    const trees = jobs.map((job) => ({ job, mark: job.facts.mark, pid: job.ended ? undefined : job.facts.pid }));
    this.#usage = new WeakMap();
    for (const [{ job }, { cpuPercent, residentBytes }] of usageOfTrees(trees, table))
      this.#usage.set(job, { cpuPercent: Math.round(cpuPercent), residentBytes });
    return true;
  }
}

function waitOf(execution: Execution): JobRow["waitsFor"] {
  if (execution.prompt() === "no") return undefined;
  return execution.input.isAtPasswordPrompt ? "password" : "input";
}
