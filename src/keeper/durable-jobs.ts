import { Events } from "../jobs/events.js";
import { Expiry } from "../jobs/expiry.js";
import { Jobs } from "../jobs/jobs.js";
import { Mirror } from "../jobs/mirror.js";
import { Persistence } from "../jobs/persistence.js";
import { Readers } from "../jobs/readers.js";
import { Trace } from "../jobs/trace.js";
import { traceFileIn } from "../protocol/state-dir.js";
import { Store } from "../store/store.js";
import type { Home } from "./home.js";

export interface DurableJobs {
  store: Store;
  jobs: Jobs;
  readers: Readers;
  events: Events;
  mirror: Mirror;
  persistence: Persistence;
  expiry: Expiry;
  trace: Trace;
}

/** A keeper's jobs, and all that follows from their transitions. */
export function openJobs({ stateDir, logDir, storePath }: Home): DurableJobs {
  const store = new Store(storePath);
  const readers = new Readers(store.readers);
  const events = new Events(store.endings, readers);
  const mirror = new Mirror(store.db, stateDir);
  const persistence = new Persistence(store, logDir, events, mirror);
  const jobs = new Jobs(persistence);
  const expiry = new Expiry(jobs, persistence);
  const trace = new Trace(traceFileIn(stateDir));
  jobs.subscribe((transition) => trace.transition(transition));
  store.db.onReplaced = () => {
    expiry.recount();
    jobs.forget();
    for (const { record } of jobs.live()) store.jobs.save(record);
  };
  return { store, jobs, readers, events, mirror, persistence, expiry, trace };
}
