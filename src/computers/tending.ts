import { setTimeout as delay } from "node:timers/promises";
import type { Registry } from "../jobs/registry.js";
import { waitUntil } from "../jobs/waiting.js";
import { messageOf } from "../protocol/errors.js";
import { aboutJob, ask, isUnreachable } from "./ask.js";
import { type Allocation, AllocationGone } from "./nomad.js";
import type { RemoteJob } from "./remote-job.js";
import type { Watch } from "./wire.js";

/** Until Nomad has looked at a job, there is nothing to block a query on. */
const UNPLACED_MS = 100;
const MAX_FIRST_CONTACTS = 5;
/** A stream is answered only once its taker, which may be a pager, has had all of it. */
const LAST_ANSWERS_MS = 10 * 60_000;

/** Follows a job that no call may be watching, until nothing of it is left on its computer. */
export async function tend(registry: Registry, job: RemoteJob): Promise<void> {
  while (job.record.storedBytes === undefined) {
    try {
      await (job.settled ? letGoOnceAnswered(registry, job) : nextNews(registry, job));
    } catch {
      // Callers are told what is wrong when they ask. Here it only matters to try again.
      await job.place.channel.pause();
    }
  }
}

/** News of the end can overtake the answer to a call, which closing an allocation's link would then lose. */
async function letGoOnceAnswered(registry: Registry, job: RemoteJob): Promise<void> {
  const answered = (): boolean => [...job.readers.values()].every((calls) => calls === 0);
  if (job.place.allocation) await waitUntil(job, answered, undefined, LAST_ANSWERS_MS);
  await letGo(registry, job);
}

/** The outcome and the log are safe here by now, so an allocation has nothing more to give. */
export async function letGo(registry: Registry, job: RemoteJob): Promise<void> {
  const { allocation, channel } = job.place;
  if (allocation) {
    job.remote.gone = true;
    channel.close();
    await allocation.release();
  }
  registry.release(job);
  registry.save(job);
  job.changed();
}

/** Waits until the cluster runs the job's keeper and that answers, or the job has ended. */
export async function awaitPlacement(job: RemoteJob, allocation: Allocation): Promise<void> {
  const { channel } = job.place;
  const waitsFor = (reason: string, blocked: boolean): void => {
    job.queue &&= { reason, blocked };
    job.changed();
  };
  for (let index = 0, contacts = 0; job.queue; job.changed()) {
    try {
      const placement = await allocation.look(index);
      if (placement.state === "waiting") {
        waitsFor(placement.reason, placement.blocked);
        index = placement.index;
        if (!index) await delay(UNPLACED_MS);
        continue;
      }
      index = 0;
      contacts++;
      await channel.connect(undefined, 60_000);
      job.queue = undefined;
    } catch (error) {
      if (error instanceof AllocationGone || contacts >= MAX_FIRST_CONTACTS) return job.neverLaunched(messageOf(error));
      waitsFor(messageOf(error), contacts === 0);
      await channel.pause();
    }
  }
  if (job.ended) channel.close();
}

async function nextNews(registry: Registry, job: RemoteJob): Promise<void> {
  if (job.queue) return waitUntil(job, () => !job.queue);
  if (job.deferredLaunch) return launchDeferred(registry, job);
  if (job.launchers > 0 && job.record.state.status === "starting") {
    return waitUntil(job, () => job.launchers === 0 || job.record.state.status !== "starting");
  }
  if (job.launchesSent === 0) return job.neverLaunched("its keeper or its caller left before the launch was sent.");

  const controller = new AbortController();
  job.interrupt = () => controller.abort();
  const watch: Watch = { ended: job.ended && job.lastReport !== undefined, kill: job.remote.killOwed };
  try {
    await ask(registry, job, aboutJob(job, "watch", watch), { signal: controller.signal });
  } catch (error) {
    if (!controller.signal.aborted) throw error;
  }
}

async function launchDeferred(registry: Registry, job: RemoteJob): Promise<void> {
  job.launchers++;
  try {
    if (job.deferredLaunch) await ask(registry, job, job.deferredLaunch, { deadline: 0 });
    job.deferredLaunch = undefined;
  } catch (error) {
    if (isUnreachable(error)) throw error;
    job.deferredLaunch = undefined;
    job.refusal = messageOf(error);
  } finally {
    job.launchers--;
    job.changed();
  }
}
