import type { JobEvent } from "../protocol/results.js";
import type { Database } from "./database.js";

/** The end of a handed-back job that nobody has collected yet. One that is not worth telling has no event. */
export interface Ending {
  jobId: string;
  scope: string;
  reader: string;
  announced: boolean;
  event?: JobEvent;
}

interface Row extends Omit<Ending, "announced" | "event"> {
  announced: number;
  event: JobEvent | null;
}

export class EndingTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Does nothing if the job has an ending already, or has been deleted. */
  save({ jobId, scope, reader, announced, event }: Ending): void {
    this.#db.run(
      `INSERT OR IGNORE INTO endings (job_id, scope, reader, announced, event)
       SELECT id, ?, ?, ?, ? FROM jobs WHERE id = ?`,
      scope,
      reader,
      Number(announced || !event),
      event ? JSON.stringify(event) : null,
      jobId,
    );
  }

  byJob(jobId: string): Ending | undefined {
    return this.#select("job_id = ?", jobId)[0];
  }

  /** Whether there was one. */
  delete(jobId: string): boolean {
    return this.#db.run("DELETE FROM endings WHERE job_id = ?", jobId) > 0;
  }

  setAnnounced(jobId: string, announced: boolean): void {
    this.#db.run("UPDATE endings SET announced = ? WHERE job_id = ?", Number(announced), jobId);
  }

  /** The scope's events that were stored after `cursor`, each with the cursor that follows it. */
  eventsAfter(scope: string, cursor: number, limit: number): { event: JobEvent; cursor: number }[] {
    const source = "endings WHERE scope = ? AND event IS NOT NULL AND seq > ? ORDER BY seq LIMIT ?";
    return this.#db.select("json_object('event', json(event), 'cursor', seq)", source, scope, cursor, limit);
  }

  /** The cursor that follows all that is stored now. */
  cursor(): number {
    return this.#db.select<number>("ifnull(max(seq), 0)", "endings")[0] ?? 0;
  }

  unannounced(scope: string, reader: string, limit: number): Ending[] {
    return this.#select("scope = ? AND reader = ? AND announced = 0 ORDER BY seq LIMIT ?", scope, reader, limit);
  }

  /** The oldest first. An ending with no event is untold for as long as it is here. */
  firstUntoldOfEachReader(scope: string): Ending[] {
    const untold = "FROM endings WHERE scope = ? AND (announced = 0 OR event IS NULL)";
    return this.#select(`seq IN (SELECT min(seq) ${untold} GROUP BY reader) ORDER BY seq`, scope);
  }

  readersWithNews(): { scope: string; reader: string }[] {
    const readers = "(SELECT DISTINCT scope, reader FROM endings WHERE announced = 0)";
    return this.#db.select("json_object('scope', scope, 'reader', reader)", readers);
  }

  #select(clause: string, ...values: (string | number)[]): Ending[] {
    const row =
      "json_object('jobId', job_id, 'scope', scope, 'reader', reader, 'announced', announced, 'event', json(event))";
    return this.#db
      .select<Row>(row, `endings WHERE ${clause}`, ...values)
      .map((ending) => ({ ...ending, announced: ending.announced === 1, event: ending.event ?? undefined }));
  }
}
