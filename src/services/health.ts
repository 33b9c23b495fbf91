// Notices a service that breaks and stays alive: a new failure in its output, or a port that closes and stays closed.
// Output is judged a moment after it comes and a piece at a time, so that a flood costs other calls nothing.
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import type { Execution } from "../engine/execution.js";
import { lookAtPorts } from "../engine/ports.js";
import { waitUntil } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import { type Failure, FailureJudge } from "../log/digest/judge.js";
import { KIB, MIB } from "../protocol/limits.js";
import { startOfLine } from "../text/bytes.js";
import { cleanLines } from "../text/clean.js";
import { compilePattern } from "../text/pattern.js";
import type { News, Run } from "./run.js";

/** A failure is told once the output has paused for this long, or has gone on for ten times that. */
const PAUSE_MS = 100;
const MOST_PAUSES = 10;
const PIECE_BYTES = 32 * KIB;
/** Of a flood that outruns the judge, only this much at the end is judged. */
const MOST_BEHIND_BYTES = 16 * MIB;
const MOST_DISTINCT = 50;
/** Longer than a watcher takes to start a server again. */
const STAYS_CLOSED_MS = 3000;
const STALLED_MS = 2000;

/** A watcher outlives the program that it runs, so a wait for that one to be ready would only run out. */
export async function whyStalled({ noticed }: Run, { execution }: Job): Promise<string | undefined> {
  const mayBe = (): boolean => noticed.failures > 0 && execution !== undefined && execution.quietMs > STALLED_MS;
  if (!execution || !mayBe()) return undefined;
  try {
    // A program that is only waiting to try again would be newer than its watcher.
    const newest = (await execution.backend.watchActivity(execution.child.tree)()).at(-1);
    await lookAtPorts([execution]);
    const stalled = newest?.blockedOn?.kind === "serving" && execution.ports.length === 0 && mayBe();
    return stalled ? "It has failed, and now only waits for a file to change." : undefined;
  } catch {
    return undefined;
  }
}

export class Health {
  readonly execution: Execution;
  readonly #run: Run;
  readonly #tell: (news: News[]) => void;
  readonly #stopped = new AbortController();
  readonly #judge: FailureJudge;
  #closedSince: number | undefined;

  /** `tell` is called after each change of `run.noticed`, with what is new in it. */
  constructor(run: Run, execution: Execution, tell: (news: News[]) => void) {
    const { alert } = run.recipe.params;
    this.execution = execution;
    this.#run = run;
    this.#tell = tell;
    this.#judge = new FailureJudge(alert ? compilePattern(alert) : undefined);
    for (const { lines } of run.noticed.distinct) {
      this.#judge.push(lines);
      this.#judge.flush();
    }
    void this.#followOutput();
  }

  stop(): void {
    this.#stopped.abort();
  }

  /** Call it after each look at the execution's ports. */
  checkPorts(): void {
    const { noticed } = this.#run;
    if (this.#notePorts()) this.#tell([]);
    if (this.#closedSince === undefined || noticed.closed) return;
    if (performance.now() - this.#closedSince < STAYS_CLOSED_MS) return;
    noticed.closed = true;
    this.#tell([{ kind: "closed" }]);
  }

  /** Whether that changed what has been noticed. */
  #notePorts(): boolean {
    const { noticed, recipe } = this.#run;
    const { ports, lastOpenPorts, plan } = this.execution;
    const main = recipe.params.untilPort || plan.port || 0;
    const known = lastOpenPorts.length > 0 ? lastOpenPorts : noticed.ports;
    // Once it has opened the port that it was given, no other stands in for that one.
    const expected = known.includes(main) || noticed.ports.includes(main) ? [main] : known;
    const isOpen = expected.some((port) => ports.includes(port));
    const reopened = isOpen && noticed.closed;
    const changed = reopened || expected.join() !== noticed.ports.join();
    noticed.ports = expected;
    this.#closedSince = isOpen || expected.length === 0 ? undefined : (this.#closedSince ?? performance.now());
    if (reopened)
      Object.assign(noticed, { closed: false, untold: noticed.untold.filter(({ kind }) => kind !== "closed") });
    return changed;
  }

  async #followOutput(): Promise<void> {
    const { signal } = this.#stopped;
    const { log } = this.execution.output;
    const { noticed } = this.#run;
    for (let seen = noticed.position; !signal.aborted; ) {
      await waitUntil(this.execution, () => log.size > seen, signal);
      const repeatsBefore = this.#judge.repeats;
      const failures: Failure[] = [];
      for (let pauses = 0; log.size > seen && pauses < MOST_PAUSES && !signal.aborted; pauses++) {
        seen = log.size;
        failures.push(...(await this.#judgeUpTo(seen)));
        await delay(PAUSE_MS);
      }
      if (log.size === seen) failures.push(...this.#judge.flush());
      const count = failures.length + this.#judge.repeats - repeatsBefore;
      if (count > 0) await this.#report(failures.slice(0, MOST_DISTINCT), count);
    }
  }

  async #judgeUpTo(end: number): Promise<Failure[]> {
    const { log } = this.execution.output;
    const { noticed } = this.#run;
    const failures: Failure[] = [];
    noticed.position = Math.max(noticed.position, end - MOST_BEHIND_BYTES);
    while (noticed.position < end && !this.#stopped.signal.aborted) {
      const { bytes, position } = log.raw(noticed.position, PIECE_BYTES);
      // An unfinished line waits for its end, unless that is far off.
      const length = startOfLine(bytes, bytes.length) || (position < log.size ? bytes.length : 0);
      if (length === 0) break;
      const start = position - bytes.length;
      const from = { line: log.pointAt(start).line, alternate: false, columns: log.columns };
      const found = this.#judge.push(cleanLines(bytes.subarray(0, length), from).lines);
      if (failures.length < MOST_DISTINCT) failures.push(...found);
      noticed.position = start + length;
      await nextTurn();
    }
    return failures;
  }

  async #report(failures: Failure[], count: number): Promise<void> {
    const { noticed } = this.#run;
    const { position } = noticed;
    if (failures.length > 0) await lookAtPorts([this.execution]);
    // Only now, so that no list counts a failure whose notice is not there yet.
    noticed.failures += count;
    if (this.#stopped.signal.aborted) return;
    this.#notePorts();
    // One notice tells of a failure and of the port that it closed.
    if (failures.length > 0 && this.#closedSince !== undefined) noticed.closed = true;
    noticed.distinct = [...noticed.distinct, ...failures].slice(-MOST_DISTINCT);
    this.#tell(failures.map((failure) => ({ kind: "failure", failure, position })));
  }
}
