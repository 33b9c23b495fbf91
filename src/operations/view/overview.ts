// Every scope's jobs, as a stream of changes. All its work belongs to the call, so none is done while nobody watches.
import { setTimeout as delay } from "node:timers/promises";
import { Watchers, waitUntil } from "../../engine/watchers.js";
import type { Job } from "../../jobs/job.js";
import { each, inSlices } from "../../protocol/slices.js";
import type { OverviewUpdate, Row } from "../../protocol/view.js";
import { type Call, keeperOf } from "../call.js";
import { rowOf } from "./rows.js";
import { Vitals } from "./vitals.js";

const MOST_ENDED = 100;
/** Changes that come faster are sent together. */
const GAP_MS = { least: 50, perRow: 0.25 };

export async function overview(_: unknown, call: Call): Promise<Record<string, never>> {
  const { runtime, signal } = call;
  const { services, refusals } = keeperOf(call, "The live view");
  const { jobs } = runtime;
  const ended = new Map<string, Job>();
  const note = (job: Job): void => {
    if (job.phase.name === "removed") ended.delete(job.id);
    else if (job.ended) ended.set(job.id, job);
    const [oldest = ""] = ended.keys();
    if (ended.size > MOST_ENDED) ended.delete(oldest);
  };
  for (const job of jobs.list(undefined, MOST_ENDED)) note(job);

  const changes = new Watchers();
  let isStale = true;
  const changed = (): void => {
    isStale = true;
    changes.notify();
  };
  const vitals = new Vitals(runtime, signal, changed);
  const subscriptions = [
    services.watch(changed),
    refusals.watch(changed),
    jobs.subscribe(({ job, change }) => {
      if (change.type === "read") return;
      note(job);
      changed();
    }),
  ];

  const differences = new Differences();
  try {
    while (!signal.aborted) {
      isStale = false;
      const rows = new Map<string, Row>(refusals.latest);
      const shown = [...ended.values(), ...services.restarting(), ...jobs.live()];
      const add = (job: Job): unknown => rows.set(job.id, Object.assign(rowOf(job, services), vitals.of(job)));
      await inSlices(each(shown, add), "overview", signal);
      const update = differences.next(rows);
      if (update) await call.emit(update);
      await delay(GAP_MS.least + GAP_MS.perRow * rows.size);
      await waitUntil(changes, () => isStale, signal);
    }
    return {};
  } finally {
    for (const unsubscribe of subscriptions) unsubscribe();
  }
}

class Differences {
  #sent: Map<string, string> | undefined;

  /** Nothing if the rows are as they were last time. */
  next(rows: Map<string, Row>): OverviewUpdate | undefined {
    const before = this.#sent;
    const now = new Map([...rows].map(([id, row]) => [id, JSON.stringify(row)]));
    this.#sent = now;
    const changed = [...rows].filter(([id]) => before?.get(id) !== now.get(id));
    const gone = [...(before?.keys() ?? [])].filter((id) => !now.has(id));
    if (before && changed.length === 0 && gone.length === 0) return undefined;
    return { kind: "overview", first: !before, changed: Object.fromEntries(changed), gone };
  }
}
