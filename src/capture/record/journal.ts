import type { JournalEntry } from "../format.js";

/** The clock of a run, and the order of all that happened in it. */
export class Journal {
  readonly entries: JournalEntry[] = [];
  readonly #startedAt = performance.now();

  /** Milliseconds since the launch, to a tenth. */
  now(): number {
    return Math.round((performance.now() - this.#startedAt) * 10) / 10;
  }

  /** Returns the time of the entry. */
  note(entry: Omit<JournalEntry, "atMs">): number {
    const atMs = this.now();
    this.entries.push({ atMs, ...entry });
    return atMs;
  }
}
