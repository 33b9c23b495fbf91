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
const LOOK_MS = { soonest: 250, latest: 10_000 };
const MEASURE_MS = 1500;
/** After each round it rests so many times as long as the round took, which bounds its share of the keeper's time. */
const REST = 10;

interface Look extends Pick<JobRow, "waitsFor" | "lastLine"> {
  activity: number;
  dueAt: number;
}

export class Vitals {
  readonly #runtime: Runtime;
  readonly #looks = new WeakMap<Job, Look>();
  #usage = new WeakMap<Job, Usage>();

  /** It looks until `signal` aborts, and calls `changed` after each round that may have found something new. */
  constructor(runtime: Runtime, signal: AbortSignal, changed: () => void) {
    this.#runtime = runtime;
    const repeat = async (everyMs: number, round: () => Promise<boolean>): Promise<void> => {
      while (!signal.aborted) {
        const startedAt = performance.now();
        // A round that fails, as with no descriptor left, costs only its own findings.
        if (await round().catch(() => false)) changed();
        await delay(Math.max(everyMs, REST * (performance.now() - startedAt)));
      }
    };
    void repeat(LOOK_MS.soonest, () => inSlices(this.#lookAtDue(), "look", signal));
    void repeat(MEASURE_MS, () => this.#measure());
  }

  of(job: Job): Partial<JobRow> {
    const usage = job.released ? undefined : this.#usage.get(job);
    if (job.ended) return { ...usage };
    const { waitsFor, lastLine } = this.#looks.get(job) ?? {};
    return { ...usage, waitsFor, lastLine, ports: job.execution?.ports };
  }

  *#lookAtDue(): Steps<boolean> {
    let changed = false;
    for (const job of this.#runtime.jobs.live()) {
      const { execution } = job;
      const last = this.#looks.get(job);
      if (!execution || job.ended) continue;
      if (last?.activity === execution.activity && performance.now() < last.dueAt) continue;
      const waitsFor = waitOf(execution);
      const { activity, quietMs } = execution;
      const lastLine = last?.activity === activity ? last.lastLine : lastLineOf(job);
      const dueAt = performance.now() + Math.min(LOOK_MS.latest, quietMs / 2);
      this.#looks.set(job, { waitsFor, lastLine, activity, dueAt });
      changed ||= waitsFor !== last?.waitsFor || lastLine !== last?.lastLine;
      yield;
    }
    return changed;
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
