// When and how a keeper leaves. It ends its jobs first, unless it hands them over: see `handover.ts`.
import { setTimeout as delay } from "node:timers/promises";
import { waitUntil } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import type { Holder } from "../process/backend.js";
import { REPLACE_ME } from "../process/holder-protocol.js";
import { HawserError } from "../protocol/errors.js";
import { pace } from "../protocol/pace.js";
import type { Peer } from "../protocol/peer.js";
import type { DurableJobs } from "./durable-jobs.js";
import type { Home } from "./home.js";

const IDLE_MS = 5 * 60_000;
/** How long a keeper that is leaving waits for outcomes, and then for its last answers to be taken. */
const LAST_OUTCOMES_MS = 5000;
const LAST_ANSWERS_MS = 200;

interface Parts {
  home: Home;
  holder: Holder | undefined;
  durable: DurableJobs;
  /** Whether something other than a job would be lost, such as a named shell. */
  hasState(): boolean;
  stopWorkers(): Promise<void> | undefined;
}

export class Departure {
  readonly #parts: Parts;
  readonly #peers = new Set<Peer>();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #idleness = setTimeout(() => this.#leaveIfIdle(), IDLE_MS);
  #outdated = false;
  #leaving: Promise<void> | undefined;

  constructor(parts: Parts) {
    const { jobs } = parts.durable;
    this.#parts = parts;
    jobs.subscribe(({ effects }) => effects.includes("release") && jobs.liveCount === 0 && this.#workEnded());
  }

  get isIdle(): boolean {
    return this.#parts.durable.jobs.liveCount === 0 && !this.#parts.hasState();
  }

  /** The jobs that end with this keeper. Those on other computers go on, and the next keeper finds them. */
  dependents(): Job[] {
    const { durable, home } = this.#parts;
    return durable.jobs.live().filter(({ facts }) => home.ephemeral || !facts.remote);
  }

  stayForPeer(peer: Peer): void {
    this.#peers.add(peer);
    void peer.closed.then(() => {
      this.#peers.delete(peer);
      this.#idleness.refresh();
    });
  }

  stayForCall(answer: Promise<unknown>): void {
    const done = (): void => {
      this.#calls.delete(answer);
      if (this.#outdated) this.#workEnded();
    };
    this.#calls.add(answer);
    answer.then(done, done);
  }

  /** From now on it leaves as soon as it is idle. */
  noteOutdated(): void {
    this.#outdated = true;
    this.#leaveIfIdle();
  }

  /** An idle keeper leaves, so that the caller can start one that suits it. */
  retireIfIdle(): void {
    if (this.isIdle) void this.leave("its keeper was replaced by another");
    this.refuseIfLeaving();
  }

  refuseIfLeaving(): void {
    if (this.#leaving) throw retired();
  }

  /** Ends every job, records the outcomes, and exits. */
  leave(because: string): Promise<void> {
    this.#leaving ??= this.#endJobs(because).then(() => void this.#exit());
    return this.#leaving;
  }

  /** Exits with its jobs running. The holder has them, and starts `program` to adopt them. */
  async leaveTo(program: string[]): Promise<never> {
    const { durable, holder, home, stopWorkers } = this.#parts;
    const { jobs, trace } = durable;
    this.#leaving = new Promise(() => {});
    trace.note(`keeper ${process.pid} is handing over`);
    for (const { execution } of jobs.live()) execution?.holdOutput();
    await stopWorkers();
    // A finalizer that is cut short would run twice, and an answer that is cut short would be lost.
    const deadline = performance.now() + LAST_OUTCOMES_MS;
    const isQuiet = (): boolean =>
      [...this.#peers].every(({ flushed }) => flushed) && !jobs.live().some(({ phase }) => phase.name === "finalizing");
    while (!isQuiet() && performance.now() < deadline) await delay(1);
    holder?.setSuccessor([...program, home.stateDir]);
    try {
      this.#flush();
    } finally {
      process.exit(REPLACE_ME);
    }
  }

  #workEnded(): void {
    if (this.#outdated) setImmediate(() => this.#leaveIfIdle());
    else this.#idleness.refresh();
  }

  #leaveIfIdle(): void {
    // An outdated keeper waits only for calls: an older client would repeat one that is cut, and start an old keeper.
    const callers = this.#outdated ? this.#calls : this.#peers;
    if (!this.isIdle || callers.size > 0) this.#idleness.refresh();
    else void this.leave("its keeper left");
  }

  async #endJobs(because: string): Promise<void> {
    this.#parts.durable.trace.note(`keeper ${process.pid} is leaving: ${because}`);
    await Promise.all(
      this.dependents().map(async (job) => {
        await pace();
        await job.kill(`It was killed, because ${because}.`);
        await waitUntil(job, () => job.released || (job.ended && !!job.unchecked), undefined, LAST_OUTCOMES_MS);
      }),
    );
    await this.#parts.stopWorkers();
  }

  async #exit(): Promise<never> {
    const { durable, holder, home } = this.#parts;
    await Promise.race([Promise.allSettled(this.#calls), delay(LAST_ANSWERS_MS)]);
    await delay(0);
    try {
      this.#flush();
      durable.store.db.checkpoint();
    } finally {
      holder?.setSuccessor([]);
      // Connections close with the process, so whoever sees that knows that the lock is free.
      home.release();
      if (this.#calls.size === 0) for (const peer of this.#peers) peer.farewell();
      process.exit(0);
    }
  }

  #flush(): void {
    this.#parts.durable.trace.flush();
    this.#parts.durable.persistence.flush();
  }
}

export function retired(): HawserError {
  return new HawserError("keeper_retired", "The keeper is leaving, and did not take the call.");
}

export function refuseIfAny(jobs: Job[], why: string): void {
  const list = jobs.map((job) => `\n  ${job.id}  ${job.title}`).join("");
  if (list) throw new HawserError("keeper_busy", why + list);
}
