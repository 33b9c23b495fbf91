import type { ExecutionOptions } from "../engine/execution.js";
import type { Plan, PlanParams } from "../engine/plan.js";
import type { Consumer } from "../engine/streaming.js";
import type { Conditions } from "../engine/waiting.js";
import type { Unsubscribe } from "../engine/watchers.js";
import type { Events } from "../jobs/events.js";
import type { Job } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import type { Readers } from "../jobs/readers.js";
import type { Refusals } from "../jobs/refusals.js";
import type { Requester } from "../jobs/requester.js";
import type { Shells } from "../jobs/shells.js";
import type { Backend } from "../process/backend.js";
import { MARK_VARIABLE, markInLimits } from "../process/mark.js";
import { HawserError } from "../protocol/errors.js";
import type { OperationName, Params, Result } from "../protocol/operations.js";
import type { JobEvent, JobResult, JobSummary, ListResult, Origin } from "../protocol/results.js";
import type { Caller, NoKeeper } from "../protocol/session.js";
import type { Store } from "../store/store.js";
import type { Session } from "./session.js";
import type { WarmExtension } from "./warm.js";

/** What operations run on: a keeper, or direct mode. */
export interface Runtime extends Pick<ExecutionOptions, "endsWithHost"> {
  readonly stateDir: string;
  readonly generation: string;
  readonly backend: Backend;
  readonly jobs: Jobs;
  /** Why no job can be handed back here, and the way forward. */
  readonly notDurable?: NoKeeper;
  /** What a caller must know of any job that is left running here. */
  readonly handBackWarning?: string;
  /** Direct mode has none. */
  readonly keeper?: KeeperParts;
  /** How a job for this call gets its caller's limits. It throws if none may start here now. */
  admitLaunch(call: Call, params: LaunchParams): Fit;
  /** Throws unless this call may change a job that runs here. */
  admitChange(call: Call): void;
  refuseIfLeaving(): void;
}

export interface KeeperParts {
  readonly store: Store;
  readonly readers: Readers;
  readonly events: Events;
  readonly shells: Shells;
  readonly remote: RemoteRunner;
  readonly services: ServiceRunner;
  readonly refusals: Refusals;
  warm(): Promise<WarmExtension>;
}

export interface Fit extends Pick<ExecutionOptions, "wrapper"> {
  /** What a job cannot be given of its caller's limits. */
  note?: string;
}

/** One call of an operation, as its handler sees it. */
export interface Call extends Requester, Consumer {
  runtime: Runtime;
  session: Session;
  origin: Origin;
  /** A model made it, through a tool. */
  fromTool: boolean;
  /** By the monotonic clock. */
  receivedAt: number;
  /** The caller's state when it made the call. Only a launch is sure to have it. */
  caller: Caller | undefined;
  /** The launch is another keeper's, which has named the job and may disown it until it starts. */
  relayed?: { jobId: string; checkOwned(): void };
}

export interface LaunchParams extends PlanParams {
  warm?: string;
  fingerprint?: string;
}

export function callerOf({ caller }: Call): Caller {
  if (!caller) throw new HawserError("protocol_error", "A launch must bring the caller's environment.");
  return caller;
}

/** By its id, a service's name, or the start of its id. */
export function findJob(id: string, { runtime: { jobs, keeper }, scope, session }: Call): Job {
  const exact = jobs.lookUp(scope, id) ?? keeper?.services.named(scope, id);
  return exact ?? jobs.find(scope, id, { namesScope: session.opening.interface === "cli" });
}

/** The job of this scope that the caller is a process of. */
export function callingJob(call: Call): Job | undefined {
  const { env, attributes } = callerOf(call);
  const marks = [markInLimits(attributes?.limits), Number(env[MARK_VARIABLE])];
  return call.runtime.jobs.live(call.scope).find(({ facts }) => marks.includes(facts.mark));
}

/** For what direct mode cannot do. `what` names it in the refusal. */
export function keeperOf({ runtime: { keeper, notDurable } }: Call, what = "This call"): KeeperParts {
  if (keeper) return keeper;
  const message = `${what} needs a keeper, and ${notDurable?.cause}. Nothing was run. ${notDurable?.remedy}`;
  throw new HawserError("not_durable", message);
}

export interface Started extends Pick<Conditions, "whyHopeless"> {
  job: Job;
  /** This call started it. Otherwise its key or its name found it. */
  fresh: boolean;
  /** How to start it again, if this call started it on this computer. */
  plan?(): Plan;
  /** It did so under an earlier keeper. */
  resumed?: boolean;
  note?: string;
}

/** The end of a launch's wait. */
export interface AwaitedLaunch {
  atPrompt: boolean;
  /** Asked once the job has been handed back, or `killed` because it could not be. */
  answer(killed: boolean): JobResult | Promise<JobResult>;
}

/** Where a job runs: on this computer, or on another. */
export interface Runner {
  /** Passes the guards and records the job. */
  start(params: LaunchParams, call: Call): Promise<Started>;
  /** Waits as the launch asks. Nothing, if a key's job has proved never to have run, and is gone now. */
  awaitLaunch(started: Started, params: LaunchParams, call: Call): Promise<AwaitedLaunch | undefined>;
}

export type Restarted = Started & { params: LaunchParams };

export type ServiceHealth = Pick<JobSummary, "restarting" | "failures">;

/** Its `start` takes a launch that has a name. Where a method has no scope, it is about every scope. */
export interface ServiceRunner extends Runner {
  /** A service's latest job. */
  named(scope: string, name: string): Job | undefined;
  restart(job: Job, call: Call): Promise<Restarted>;
  canRestart(job: Job): boolean;
  /** Keeps how to restart a job that is being handed back. */
  remember(started: Started, params: LaunchParams, call: Call): void;
  /** No crash of this job leads to a restart any more. Whether one was on its way. */
  keepDown(job: Job): boolean;
  /** The job in its place once a restart that is on its way is done, or else itself. */
  successorOf(job: Job, signal: AbortSignal): Promise<Job>;
  healthOf(job: Job): ServiceHealth;
  /** The services that have crashed and are about to be started again. */
  restarting(scope?: string): Job[];
  /** Of the services that were started last, those that have ended without being killed. */
  down(scope: string | undefined, limit: number): Job[];
  /** The services of which this caller has a notice to be told. */
  withNotices(call: Call): Job[];
  takeNotices(call: Call): JobEvent[];
  /** Calls `watcher` after any change of a service, until the returned function is called. */
  watch(watcher: () => void): Unsubscribe;
}

export interface RemoteRunner extends Runner {
  /** An operation on one of its jobs. `locally` answers from the record and the copy of the log here. */
  perform(name: OperationName, job: Job, params: object, call: Call, locally: () => unknown): Promise<unknown>;
  /** Asks each computer how its jobs stand, and then lists them as `locally` does. */
  list(call: Call, all: boolean, locally: () => ListResult): Promise<ListResult>;
  reach(params: Params<"reach">, call: Call): Promise<Result<"reach">>;
}
