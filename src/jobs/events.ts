import { KIB } from "../protocol/limits.js";
import type { JobEvent } from "../protocol/results.js";
import { exitLabel } from "../protocol/text.js";
import type { Ending, EndingTable } from "../store/ending-table.js";
import type { Job } from "./job.js";
import type { Requester } from "./requester.js";

const TAIL = { lines: 10, bytes: KIB };
const MAX_ANNOUNCED_AT_ONCE = 10;
const MAX_PEEKED = 10_000;
const FEWEST_RECOUNTED = 1000;

type Audience = Pick<Requester, "scope" | "reader">;

/** Tells the end of each handed-back job once. */
export class Events {
  readonly #table: EndingTable;
  /** Readers that may have something to be announced. It keeps the store off the path of every other call. */
  #withNews = new Set<string>();
  #recountAt = 0;
  readonly #listeners = new Set<(ending: Ending) => void>();

  constructor(table: EndingTable) {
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
    if (ending.event) this.#withNews.add(keyOf(ending));
    for (const listener of this.#listeners) listener(ending);
    if (this.#withNews.size >= this.#recountAt) this.#recount();
  }

  listen(listener: (ending: Ending) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  peek(scope: string): JobEvent[] {
    return this.#table.eventsAfter(scope, 0, MAX_PEEKED).map(({ event }) => event);
  }

  /** The reader's job that ended first, of those whose outcome it has not collected. */
  nextUncollected({ scope, reader }: Audience): string | undefined {
    return this.#table.oldest(scope, reader)?.jobId;
  }

  /** Whether there was an event to consume. */
  consume(jobId: string, requester: Requester): boolean {
    const ending = this.#table.byJob(jobId);
    if (ending?.scope !== requester.scope || !this.#table.delete(jobId)) return false;
    requester.unlessReceived(() => {
      this.#table.save(ending);
      this.#withNews.add(keyOf(ending));
    });
    return ending.event !== undefined;
  }

  /** The events that this reader has not been told, other than that of the job which the answer is about. */
  announce(requester: Requester, except?: string): JobEvent[] | undefined {
    const key = keyOf(requester);
    if (!this.#withNews.has(key)) return undefined;
    const untold = this.#table.unannounced(requester.scope, requester.reader, MAX_ANNOUNCED_AT_ONCE);
    if (untold.length === 0) this.#withNews.delete(key);
    const news = untold.filter(({ jobId }) => jobId !== except);
    if (news.length === 0) return undefined;

    for (const { jobId } of news) this.#table.setAnnounced(jobId, true);
    requester.unlessReceived(() => {
      for (const { jobId } of news) this.#table.setAnnounced(jobId, false);
      this.#withNews.add(key);
    });
    return news.flatMap(({ event }) => event ?? []);
  }

  /** Many readers never call again, and retention deletes their news. */
  #recount(): void {
    this.#withNews = new Set(this.#table.readersWithNews().map(keyOf));
    this.#recountAt = Math.max(FEWEST_RECOUNTED, 2 * this.#withNews.size);
  }
}

function keyOf({ scope, reader }: Audience): string {
  return `${scope}\0${reader}`;
}

function eventOf(job: Job): JobEvent | undefined {
  const { notify } = job.facts;
  if (notify === "never") return undefined;
  const { detail, endedAt = Date.now(), ...state } = job.state();
  const tail = job.output.log.tail(TAIL.lines, TAIL.bytes).trimEnd();
  const quietSuccess = state.status === "completed" && state.exitCode === 0 && tail === "";
  if (quietSuccess && notify !== "always") return undefined;

  const headline = [`Job ${job.id} (${job.title}): Process exited with ${exitLabel(state)}.`, detail].filter(Boolean);
  const text = [headline.join(" "), tail].filter(Boolean).join("\n");
  // A job has one event, so the job's id serves for both.
  return { id: job.id, ...state, command: job.title, text, at: endedAt };
}
