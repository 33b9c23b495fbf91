import type { Job } from "../jobs/job.js";
import type { Registry } from "../jobs/registry.js";
import type { Backend } from "../process/backend.js";
import type { Caller } from "../protocol/session.js";
import type { Computer } from "../settings/settings.js";
import type { Remote, StoredJob } from "../store/stored-job.js";
import { Channel, type Route } from "./channel.js";
import { Allocation } from "./nomad.js";
import { type Place, RemoteJob } from "./remote-job.js";
import { tend } from "./tending.js";
import { argvOf } from "./transport.js";

/** The ways to other computers, and the jobs that run on them. */
export class Computers {
  readonly #registry: Registry;
  readonly #own: Pick<Route, "backend" | "generation">;
  readonly #channels = new Map<string, Channel>();
  readonly #tended = new Set<RemoteJob>();

  constructor(registry: Registry, backend: Backend, generation: string) {
    this.#registry = registry;
    this.#own = { backend, generation };
  }

  /** Takes over an earlier keeper's job. It can be followed once a caller has lent its environment. */
  adopt(record: StoredJob): void {
    const job = this.jobOf(record);
    job.record.handedBack ||= !job.ended;
    this.#registry.hold(job);
    this.tend(job);
  }

  /** Whether some job cannot be followed for want of a caller's environment. */
  get wantsCaller(): boolean {
    for (const { place } of this.#tended) if (!place.channel.route.caller) return true;
    return false;
  }

  /** The caller of a job's own scope knows best how to reach it, and any other is better than none. */
  lend(caller: Caller, scope: string): void {
    for (const { place, record } of this.#tended) {
      if (record.scope === scope || !place.channel.route.caller) place.channel.lend(caller);
    }
  }

  /** Nothing for a job on this computer. */
  remoteOf(job: Job): RemoteJob | undefined {
    if (job instanceof RemoteJob) return job;
    return job.record.remote && this.jobOf(job.record);
  }

  jobOf(record: StoredJob): RemoteJob {
    const place = this.placeOf(record.computer ?? "", (record.remote as Remote).definition, record.jobId);
    return new RemoteJob(this.#registry, record, place);
  }

  /** All jobs of a computer share one channel, except on a cluster, where each has a keeper of its own. */
  placeOf(name: string, definition: Computer, jobId: string): Place {
    const route = { ...this.#own, name, caller: undefined };
    if ("nomad" in definition) {
      const channel: Channel = new Channel({ ...route, argv: () => allocation.bridge() });
      const allocation = new Allocation(definition.nomad, jobId, () => channel.caller.env);
      return { channel, allocation };
    }
    const key = JSON.stringify([name, definition]);
    const channel = this.#channels.get(key) ?? new Channel({ ...route, argv: () => argvOf(definition) });
    this.#channels.set(key, channel);
    return { channel };
  }

  tend(job: RemoteJob): void {
    if (this.#tended.has(job) || job.record.storedBytes !== undefined) return;
    this.#tended.add(job);
    void tend(this.#registry, job).then(() => this.#tended.delete(job));
  }
}
