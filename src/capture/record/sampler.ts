import { setTimeout as sleep } from "node:timers/promises";
import type { Child, ProcessInfo } from "../../process/backend.js";
import type { SampledProcess } from "../format.js";
import type { Journal } from "./journal.js";
import { isRunnable, latestPid, newPortsOf, pidsBetween } from "./kernel.js";
import type { Admitted } from "./launch.js";
import type { PidNamespace } from "./pid-namespace.js";

const INTERVAL_MS = 20;
/** However dear a sample is, sampling takes at most one part in this many of the time. */
const REST_FACTOR = 10;
const STEADY_SAMPLES = 5;
const LONGEST_SETTLING_MS = 2000;

/** Watches a run's process tree. */
export class ProcessSampler {
  readonly processes: SampledProcess[] = [];
  readonly ports = new Set<number>();
  readonly #child: Child;
  readonly #journal: Journal;
  readonly #namespace: PidNamespace | undefined;
  /** From each sampled pid to the one by which the program knows that process. */
  readonly #ownPids = new Map<number, number>();
  readonly #byPid = new Map<number, SampledProcess>();
  readonly #sockets = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #lastPid: number;
  /** A sample can miss a process that forks and leaves, but a sandbox's own first process stays until all are gone. */
  #isOver = false;

  constructor(child: Child, { plan, pidNamespace }: Admitted, journal: Journal, fail: (error: unknown) => void) {
    const { pid } = child;
    this.#child = child;
    this.#journal = journal;
    this.#namespace = pidNamespace;
    this.#lastPid = pid;
    this.#record({ pid, ppid: process.pid, pgid: pid, sid: pid, command: plan.argv.join(" ") });
    const tick = (): void => {
      const start = performance.now();
      try {
        this.sample();
        this.#timer = setTimeout(tick, Math.max(INTERVAL_MS, REST_FACTOR * (performance.now() - start)));
      } catch (error) {
        fail(error);
      }
    };
    this.#timer = setTimeout(tick, INTERVAL_MS / 2);
  }

  sample(): SampledProcess[] {
    const tree = this.#child.tree.members();
    this.#isOver = tree.length === 0;
    const members = tree.filter(({ pid }) => {
      const ownPid = this.#namespace ? (this.#ownPids.get(pid) ?? this.#namespace.translate(pid)) : pid;
      if (ownPid !== undefined) this.#ownPids.set(pid, ownPid);
      return ownPid !== undefined;
    });
    const pids = members.map(({ pid }) => pid);
    for (const port of newPortsOf(pids, this.#sockets)) this.ports.add(port);
    return members.map((member) => this.#record(member));
  }

  /**
   * Marks what outlives the program. At the moment of its exit some processes are still dying of the hangup, and others
   * have forked but not yet become what they will be, so this waits until the tree is at rest.
   */
  async markLeftovers(isCancelled: () => boolean): Promise<void> {
    const deadline = performance.now() + LONGEST_SETTLING_MS;
    let members = this.sample();
    let previous = "";
    let steady = 0;
    while (!this.#isOver && steady < STEADY_SAMPLES && performance.now() < deadline) {
      await sleep(INTERVAL_MS);
      if (isCancelled()) return;
      members = this.sample();
      const current = members.map(({ pid, command }) => `${pid} ${command}`).join("\n");
      steady = current === previous && !members.some(({ pid }) => isRunnable(pid)) ? steady + 1 : 0;
      previous = current;
    }
    for (const member of members) member.leftover = true;
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#lastPid = latestPid();
  }

  /** Every pid that a process of this run can have had, as inclusive ranges. */
  pids(): [number, number][] {
    const sampled = [...this.#ownPids.values()];
    const span = this.#namespace ? this.#namespace.span(sampled) : ([this.#child.pid, this.#lastPid] as const);
    const ranges = span ? pidsBetween(span[0], span[1]) : [];
    const outside = sampled.filter((pid) => !ranges.some(([first, last]) => pid >= first && pid <= last));
    return [...ranges, ...outside.map((pid): [number, number] => [pid, pid])];
  }

  #record(member: ProcessInfo): SampledProcess {
    const known = this.#byPid.get(member.pid);
    if (known) {
      // An orphan's new parent says nothing about the run, and a dying process has lost its command.
      const current = known.leftover ? {} : { pgid: member.pgid, sid: member.sid, command: member.command };
      return Object.assign(known, current, { lastSeenMs: this.#journal.now() });
    }
    const atMs = this.#journal.note({ kind: "process", index: this.processes.length });
    const sampled = { ...member, firstSeenMs: atMs, lastSeenMs: atMs };
    this.processes.push(sampled);
    this.#byPid.set(member.pid, sampled);
    return sampled;
  }
}
