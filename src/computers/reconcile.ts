import { setTimeout as delay } from "node:timers/promises";
import { waitUntil } from "../engine/watchers.js";
import { messageOf } from "../protocol/errors.js";
import type { Store } from "../store/store.js";
import { aboutJob, ask, isUnreachable } from "./ask.js";
import { type Allocation, AllocationGone } from "./nomad.js";
import type { RemoteExecution } from "./remote-execution.js";
import type { Watch } from "./wire.js";

/** Until Nomad has looked at a job, there is nothing to block a query on. */
const UNPLACED_MS = 100;
const MAX_FIRST_CONTACTS = 5;
/** A stream is answered only once its consumer, which may be a pager, has had all of it. */
const LAST_ANSWERS_MS = 10 * 60_000;

/** Follows a job that no call may be watching, until nothing of it is left on its computer. */
export async function reconcile(store: Store, execution: RemoteExecution): Promise<void> {
  while (!execution.job.released) {
    try {
      await (execution.settled ? releaseOnceAnswered(execution) : nextReport(store, execution));
    } catch {
      // Callers are told what is wrong when they ask. Here it only matters to try again.
      await execution.place.channel.pause();
    }
  }
}

/** The report of the end can overtake the answer to a call, which closing an allocation's link would then lose. */
async function releaseOnceAnswered(execution: RemoteExecution): Promise<void> {
  const answered = (): boolean => [...execution.readers.values()].every((calls) => calls === 0);
  if (execution.place.allocation) await waitUntil(execution.job, answered, undefined, LAST_ANSWERS_MS);
  await release(execution);
}

/** The outcome and the log are safe here by now, so an allocation has nothing more to give. */
export async function release(execution: RemoteExecution): Promise<void> {
  const { allocation, channel } = execution.place;
  if (allocation) {
    execution.note({ gone: true });
    channel.close();
    await allocation.release();
  }
  execution.job.release();
}

/** Waits until the cluster runs the job's keeper and that answers, or the job has ended. */
export async function awaitPlacement(execution: RemoteExecution, allocation: Allocation): Promise<void> {
  const { job, place } = execution;
  for (let index = 0, contacts = 0; execution.queued; ) {
    try {
      const placement = await allocation.look(index);
      if (placement.state === "waiting") {
        job.apply({ type: "queued", reason: placement.reason, blocked: placement.blocked });
        index = placement.index;
        if (!index) await delay(UNPLACED_MS);
        continue;
      }
      index = 0;
      contacts++;
      await place.channel.connect(undefined, 60_000);
      job.apply({ type: "placed" });
    } catch (error) {
      const reason = messageOf(error);
      if (error instanceof AllocationGone || contacts >= MAX_FIRST_CONTACTS) return execution.neverLaunched(reason);
      job.apply({ type: "queued", reason, blocked: contacts === 0 });
      await place.channel.pause();
    }
  }
  if (job.ended) place.channel.close();
}

async function nextReport(store: Store, execution: RemoteExecution): Promise<void> {
  const { job } = execution;
  const launching = (): boolean => execution.launchers > 0 && execution.starting;
  if (execution.queued) return waitUntil(job, () => !execution.queued);
  if (execution.deferredLaunch) return launchDeferred(store, execution);
  if (launching()) return waitUntil(job, () => !launching());
  if (execution.launchesSent === 0) {
    return execution.neverLaunched("its keeper or its caller left before the launch was sent.");
  }

  const controller = new AbortController();
  execution.interrupt = () => controller.abort();
  const watch: Watch = { ended: job.ended && execution.lastReport !== undefined, kill: execution.remote.killOwed };
  try {
    await ask(store, execution, aboutJob(job, "watch", watch), { signal: controller.signal });
  } catch (error) {
    if (!controller.signal.aborted) throw error;
  }
}

async function launchDeferred(store: Store, execution: RemoteExecution): Promise<void> {
  const { deferredLaunch } = execution;
  try {
    if (deferredLaunch) await execution.launching(() => ask(store, execution, deferredLaunch, { deadline: 0 }));
  } catch (error) {
    if (isUnreachable(error)) throw error;
    execution.refusal = { message: messageOf(error), callerWaits: false };
  }
  execution.deferredLaunch = undefined;
  execution.job.wake();
}
