import type { Job } from "../jobs/job.js";
import type { Backend } from "../process/backend.js";
import type { Caller } from "../protocol/session.js";
import type { Computer } from "../settings/settings.js";
import type { Store } from "../store/store.js";
import type { Remote } from "../store/stored-job.js";
import { Channel, type Route } from "./channel.js";
import { Allocation } from "./nomad.js";
import { reconcile } from "./reconcile.js";
import { type Place, RemoteExecution } from "./remote-execution.js";
import { argvOf } from "./transport.js";

/** The ways to other computers, and the jobs that run on them. */
export class Computers {
  readonly store: Store;
  readonly #own: Pick<Route, "backend" | "generation">;
  readonly #channels = new Map<string, Channel>();
  readonly #executions = new WeakMap<Job, RemoteExecution>();
  readonly #followed = new Set<RemoteExecution>();

  constructor(store: Store, backend: Backend, generation: string) {
    this.store = store;
    this.#own = { backend, generation };
  }

  /** Whether some job cannot be followed for want of a caller's environment. */
  get wantsCaller(): boolean {
    for (const { place } of this.#followed) if (!place.channel.route.caller) return true;
    return false;
  }

  /** The caller of a job's own scope knows best how to reach it, and any other is better than none. */
  offerCaller(caller: Caller, scope: string): void {
    for (const { place, job } of this.#followed) {
      if (job.facts.scope === scope || !place.channel.route.caller) place.channel.useCaller(caller);
    }
  }

  /** For a job that has just been recorded. */
  attach(job: Job, place: Place, launchesSent = 0): RemoteExecution {
    const execution = new RemoteExecution(job, place, launchesSent);
    this.#executions.set(job, execution);
    return execution;
  }

  executionOf(job: Job): RemoteExecution {
    const known = this.#executions.get(job);
    if (known) return known;
    const { computer = "", remote, generation } = job.facts;
    return this.attach(job, this.placeOf(computer, (remote as Remote).definition, job.id), Number(generation !== ""));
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

  /** Keeps the job's record in step with its computer, until it is released. */
  follow(execution: RemoteExecution): void {
    if (this.#followed.has(execution) || execution.job.released) return;
    this.#followed.add(execution);
    void reconcile(this.store, execution).then(() => this.#followed.delete(execution));
  }
}
