import type { Retention } from "../settings/settings.js";
import type { Transition } from "./job.js";
import type { Jobs } from "./jobs.js";
import type { Persistence } from "./persistence.js";
import { DEFAULT_RETENTION, expired } from "./retention.js";
import type { Lifecycle } from "./state.js";

/** Deletes a keeper's ended jobs once retention no longer covers them. */
export class Expiry {
  limits: Required<Retention> = DEFAULT_RETENTION;
  readonly #jobs: Jobs;
  readonly #persistence: Persistence;
  /** The size of all released jobs. It is read from the store once, and then kept up to date. */
  #storedBytes: number | undefined;
  #planned = false;

  constructor(jobs: Jobs, persistence: Persistence) {
    this.#jobs = jobs;
    this.#persistence = persistence;
    jobs.subscribe((transition) => this.#count(transition));
  }

  /** Deletes a batch, and plans the next. */
  sweep(): void {
    this.#planned = false;
    try {
      const { records } = this.#persistence;
      this.#storedBytes ??= records.storedBytes();
      const batch = expired(records, this.#storedBytes, this.limits);
      if (batch.length === 0) return;
      const ids = batch.map(({ id }) => id);
      this.#persistence.delete(ids);
      this.#jobs.forget(ids);
      for (const { bytes } of batch) this.#storedBytes -= bytes;
      this.#plan();
    } catch {
      // The store cannot be written now. The next sweep tries again.
    }
  }

  /** For a store that has been replaced. */
  recount(): void {
    this.#storedBytes = undefined;
  }

  #count({ job, before }: Transition): void {
    const growth = sizeOf(job.lifecycle) - sizeOf(before);
    if (this.#storedBytes === undefined || growth === 0) return;
    this.#storedBytes += growth;
    if (this.#storedBytes > this.limits.totalBytes) this.#plan();
  }

  #plan(): void {
    if (!this.#planned) setImmediate(() => this.sweep());
    this.#planned = true;
  }
}

function sizeOf({ phase }: Lifecycle): number {
  return phase.name === "released" ? phase.storedBytes : 0;
}
