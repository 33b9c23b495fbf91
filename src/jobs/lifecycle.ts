import { setImmediate as nextTurn } from "node:timers/promises";
import type { Backend, Exit, LaunchRequest } from "../process/backend.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import type { Redactor } from "../secrets/redactor.js";
import type { StoredJob } from "../store/stored-job.js";
import type { Job } from "./job.js";
import { JobOutput } from "./job-output.js";
import { decideOutcome, type Facts, type Stop } from "./outcome.js";
import type { Registry } from "./registry.js";
import { Run } from "./run.js";

const SEARCH_AT_START_MS = 500;

type Finalized = Pick<Facts & { kind: "exited" }, "finalizerError" | "remark">;

export interface Launch {
  record: StoredJob;
  request: LaunchRequest;
  launch: Backend["launch"];
  newRedactor(): Redactor;
  logBytes: number;
  timeoutSec?: number;
  idleTimeoutSec?: number;
  /** The intent must survive a power cut too. */
  synced: boolean;
  /** Stores more with the intent, all or nothing. */
  alsoRecord?(): void;
  /** Runs before anyone sees the outcome. It has no exit if the program never started. */
  finalize?(exit?: Exit, stop?: Stop): Promise<Finalized>;
}

/** Records the intent, and only then launches. It throws only if nothing was launched. */
export function startJob(registry: Registry, launch: Launch): Job {
  recordIntent(registry, launch);
  const job = registry.jobOf(launch.record);
  registry.hold(job);
  try {
    job.begin(runOf(job, launch));
  } catch (error) {
    conclude(registry, job, { kind: "not-launched", error: launch.newRedactor().text(messageOf(error)) });
    void launch.finalize?.();
    return job;
  }
  registry.save(job);
  void follow(registry, job, launch);
  return job;
}

/** Takes over what earlier keepers left: their unfinished jobs are lost, and their processes are leftovers. */
export function recoverJobs(registry: Registry, backend: Backend, adoptRemote: (record: StoredJob) => void): void {
  const records = registry.store.jobs.withProcesses();
  for (const record of records) if (record.remote) adoptRemote(record);
  const jobs = records.filter(({ remote }) => !remote).map((record) => registry.jobOf(record));
  for (const job of jobs) {
    registry.hold(job);
    job.tree = backend.findTree(job.record.mark);
    if (job.ended) continue;
    decide(job, { kind: "lost" });
    registry.saveOutcome(job);
  }
  void lookForLeftovers(registry, jobs);
}

/** Each search reads the process table, so with very many jobs the keeper serves calls in between. */
async function lookForLeftovers(registry: Registry, jobs: Job[]): Promise<void> {
  const deadline = performance.now() + SEARCH_AT_START_MS;
  for (const job of jobs) {
    if (performance.now() > deadline) await nextTurn();
    if (releaseWhenEmpty(registry, job)) registry.save(job);
    job.changed();
  }
}

export function recordIntent(registry: Registry, intent: Pick<Launch, "record" | "synced" | "alsoRecord">): void {
  if (registry.liveCount >= LIMITS.runningJobs) {
    const message = `${LIMITS.runningJobs} jobs are running, which is the limit. Wait for some, or kill them.`;
    throw new HawserError("limit_exceeded", message);
  }
  const { store } = registry;
  const { record, synced, alsoRecord } = intent;
  const save = (): void => {
    store.jobs.save(record);
    alsoRecord?.();
  };
  try {
    if (synced || alsoRecord) store.db.transaction(save, { synced });
    else save();
  } catch (cause) {
    throw new HawserError("store_failed", `${messageOf(cause)} Nothing was run.`, { cause });
  }
}

function runOf(job: Job, { request, launch, newRedactor, logBytes, timeoutSec, idleTimeoutSec }: Launch): Run {
  return new Run({
    launch: (listener) => launch(request, listener),
    openOutput: (child) =>
      new JobOutput(job.record, job.logPath, {
        newRedactor,
        limitBytes: logBytes,
        separate: request.io.kind === "pipes" && request.io.streams === "separate",
        reply: (bytes) => void child.write(bytes),
      }),
    timeoutSec,
    idleTimeoutSec,
    onOutput: () => job.changed(),
  });
}

async function follow(registry: Registry, job: Job, { finalize }: Launch): Promise<void> {
  const run = job.run as Run;
  const { exit, stop } = await run.ended;
  conclude(registry, job, { kind: "exited", exit, stop, ...(finalize && (await finalize(exit, stop))) });
  await run.outputClosed;
  run.output.close();
  job.run = undefined;
}

function conclude(registry: Registry, job: Job, facts: Facts): void {
  decide(job, facts);
  releaseWhenEmpty(registry, job);
  registry.saveOutcome(job);
  job.changed();
}

function decide(job: Job, facts: Facts): void {
  job.record.state = decideOutcome(facts, Date.now());
  job.record.logIncomplete = job.output.log.incomplete;
}

/** Whether it is empty already. */
function releaseWhenEmpty(registry: Registry, job: Job): boolean {
  if (!job.tree || job.tree.members().length === 0) {
    registry.release(job);
    return true;
  }
  void job.tree.emptied().then(() => {
    job.run?.child.drain();
    registry.release(job);
    registry.saveSoon(job);
    job.changed();
  });
  return false;
}
