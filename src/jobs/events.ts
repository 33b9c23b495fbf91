import { KIB } from "../protocol/limits.js";
import type { JobEvent } from "../protocol/results.js";
import { exitLabel, jobLabel, joinNotes } from "../protocol/text.js";
import type { Ending, EndingTable } from "../store/ending-table.js";
import type { Job } from "./job.js";
import { idOf, type Reader, type Readers } from "./readers.js";
import type { Requester } from "./requester.js";

const TAIL = { lines: 10, bytes: KIB };
const CRASH = { lines: 500, bytes: 2 * KIB };
const MAX_ANNOUNCED_AT_ONCE = 10;
const MAX_PEEKED = 10_000;
const FEWEST_RECOUNTED = 1000;

/** Tells the end of each handed-back job once. */
export class Events {
  readonly #table: EndingTable;
  readonly #readers: Readers;
  /** By scope, the readers that may have something to be announced. It keeps the store off the path of every other call. */
  readonly #withNews = new Map<string, Set<string>>();
  /** For each reader, the endings of others' jobs that it has seen, in case it takes over from them. */
  readonly #glimpsed = new Map<string, Map<string, string>>();
  #untilRecount = 0;
  readonly #listeners = new Set<(ending: Ending) => void>();

  constructor(table: EndingTable, readers: Readers) {
    this.#readers = readers;
    this.#table = table;
    this.#recount();
  }

  /** Call it in the transaction that stores the outcome, and `publish` after it. */
  record(job: Job): Ending {
    const { scope, reader } = job.facts;
    const ending = { jobId: job.id, scope, reader, announced: false, event: eventOf(job) };
    this.#table.save(ending);
    return ending;
  }

  publish(ending: Ending): void {
    if (ending.event) this.#noteNews(ending);
    for (const listener of this.#listeners) listener(ending);
    if (--this.#untilRecount <= 0) this.#recount();
  }

  listen(listener: (ending: Ending) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  peek(scope: string): JobEvent[] {
    return this.#table.eventsAfter(scope, 0, MAX_PEEKED).map(({ event }) => event);
  }

  /** The job that ended first, of those whose ending this reader has yet to be told. */
  nextUntold(reader: Requester): string | undefined {
    this.#settleGlimpsed(reader);
    const firsts = this.#table.firstUntoldOfEachReader(reader.scope);
    return firsts.find((ending) => this.#readers.standsFor(reader, ending.reader))?.jobId;
  }

  /** Whether there was an event to consume. */
  consume(jobId: string, requester: Requester): boolean {
    const ending = this.#table.byJob(jobId);
    if (ending?.scope !== requester.scope) return false;
    requester.noteStep?.({ type: "told", ending });
    this.#table.delete(jobId);
    requester.unlessReceived(() => this.untell(ending));
    return ending.event !== undefined;
  }

  /** Puts an ending back as it was, since the answer that told it has not arrived. */
  untell(ending: Ending): void {
    this.#table.save(ending);
    if (ending.event && !ending.announced) this.#table.setAnnounced(ending.jobId, false);
    this.#noteNews(ending);
  }

  /** For an answer that shows this job's outcome, and leaves its event standing. */
  markTold(jobId: string, requester: Requester, replacesEvent: boolean): void {
    const ending = this.#table.byJob(jobId);
    if (ending?.scope !== requester.scope) return;
    if (!this.#readers.standsFor(requester, ending.reader)) {
      const id = idOf(requester);
      if (replacesEvent) this.#glimpsed.set(id, (this.#glimpsed.get(id) ?? new Map()).set(jobId, ending.reader));
    } else if (!ending.event) this.consume(jobId, requester);
    else if (replacesEvent && !ending.announced) this.#markAnnounced(ending, requester);
  }

  /** The events that this reader has not been told, other than those of the jobs which the answer is about. */
  announce(requester: Requester, except: string[]): JobEvent[] | undefined {
    const owners = this.#withNews.get(requester.scope);
    if (!owners) return undefined;
    this.#settleGlimpsed(requester);
    const news: Ending[] = [];
    for (const owner of owners) {
      if (news.length === MAX_ANNOUNCED_AT_ONCE || !this.#readers.standsFor(requester, owner)) continue;
      const untold = this.#table.unannounced(requester.scope, owner, MAX_ANNOUNCED_AT_ONCE - news.length);
      if (untold.length === 0) owners.delete(owner);
      news.push(...untold.filter(({ jobId }) => !except.includes(jobId)));
    }
    for (const ending of news) this.#markAnnounced(ending, requester);
    return news.length > 0 ? news.flatMap(({ event }) => event ?? []) : undefined;
  }

  #settleGlimpsed(requester: Requester): void {
    const glimpsed = this.#glimpsed.get(idOf(requester));
    for (const [jobId, owner] of glimpsed ?? []) {
      if (this.#readers.standsFor(requester, owner) && glimpsed?.delete(jobId)) this.markTold(jobId, requester, true);
    }
  }

  #markAnnounced(ending: Ending, { unlessReceived, noteStep }: Requester): void {
    noteStep?.({ type: "told", ending });
    this.#table.setAnnounced(ending.jobId, true);
    unlessReceived(() => {
      this.#table.setAnnounced(ending.jobId, false);
      this.#noteNews(ending);
    });
  }

  #noteNews({ scope, reader }: Reader): void {
    this.#withNews.set(scope, (this.#withNews.get(scope) ?? new Set<string>()).add(reader));
  }

  /** Many readers never call again, and retention deletes their news. */
  #recount(): void {
    const readers = this.#table.readersWithNews();
    this.#withNews.clear();
    this.#glimpsed.clear();
    for (const reader of readers) this.#noteNews(reader);
    this.#untilRecount = Math.max(FEWEST_RECOUNTED, readers.length);
  }
}

function eventOf(job: Job): JobEvent | undefined {
  const { notify, name } = job.facts;
  if (notify === "never") return undefined;
  const { detail, endedAt = Date.now(), ...state } = job.state();
  const { log } = job.output;
  const end =
    name !== undefined && job.crashed ? log.digestOfEnd(CRASH.lines, CRASH.bytes) : log.tail(TAIL.lines, TAIL.bytes);
  const tail = end.trimEnd();
  const quietSuccess = state.status === "completed" && state.exitCode === 0 && tail === "";
  if (quietSuccess && notify !== "always") return undefined;

  const label = jobLabel({ jobId: job.id, name, command: job.title });
  const headline = joinNotes(`${label}: Process exited with ${exitLabel(state)}.`, detail, job.sequel?.());
  const text = [headline, tail].filter(Boolean).join("\n");
  // A job has one event, so the job's id serves for both.
  return { id: job.id, ...state, name, command: job.title, text, at: endedAt };
}
