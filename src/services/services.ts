// A service is a name above jobs: each start is a job of its own, and the name means the latest. This starts services,
// restarts them and any other job that was handed back, and follows their transitions to restart one after a crash.
// The store has each name's job and port. How to start it again is a `Run`, which holds the environment and so stays
// in memory. `guards.ts` decides who may restart, `health.ts` notices breakage, and `notices.ts` tells of it.
import { setTimeout as delay } from "node:timers/promises";
import { withPort } from "../engine/plan.js";
import { firstOf, type Unsubscribe } from "../engine/watchers.js";
import { waitForJob } from "../jobs/answer.js";
import type { Job, Transition } from "../jobs/job.js";
import { isPerson } from "../jobs/readers.js";
import type {
  AwaitedLaunch,
  Call,
  LaunchParams,
  Restarted,
  Runtime,
  ServiceHealth,
  ServiceRunner,
  Started,
} from "../operations/call.js";
import { callingJob } from "../operations/call.js";
import { conditionsOf, DEFAULT_WAIT_MS, hasCondition } from "../operations/conditions.js";
import { launchedEarlier } from "../operations/keys.js";
import { stopToReplace } from "../operations/kill.js";
import { localRunner, startLocally } from "../operations/local-runner.js";
import { OneAtATime } from "../operations/one-at-a-time.js";
import type { Holder } from "../process/backend.js";
import { runsOnlyOnce } from "../protocol/effect-key.js";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { JobEvent } from "../protocol/results.js";
import { joinNotes } from "../protocol/text.js";
import type { ServiceTable } from "../store/service-table.js";
import { callAfterCrash, guardsOfRestart } from "./guards.js";
import { whyStalled } from "./health.js";
import { noticesFor, takeNotices } from "./notices.js";
import { afterCrash, crashSentence, identityOf, newRun, recipeOf, withReader } from "./run.js";
import { type Entry, Runs } from "./runs.js";
import { stablePort } from "./stable-port.js";

interface Start {
  params: LaunchParams;
  /** The job that it follows, which is stopped first. */
  previous: Job | undefined;
  /** Only for a restart. */
  again?: Entry;
  /** Only after a crash. */
  crashes?: number;
}

export class Services implements ServiceRunner {
  readonly #runtime: Runtime;
  readonly #table: ServiceTable;
  readonly #runs: Runs;
  readonly #turns = new OneAtATime();

  constructor(runtime: Runtime, table: ServiceTable, holder: Holder | undefined) {
    this.#runs = new Runs(holder);
    this.#runtime = runtime;
    this.#table = table;
    runtime.jobs.subscribe((transition) => this.#follow(transition));
  }

  /** Goes on with the last keeper's runs. Call it once that one's jobs have been adopted. */
  recover(): void {
    const entries = this.#runs.recover((jobId, { recipe }) => {
      const job = this.#runtime.jobs.lookUp(recipe.opening.scope, jobId);
      return job && this.#latestOf(job).id === jobId ? job : undefined;
    });
    for (const entry of entries) this.#supervise(entry);
  }

  named(scope: string, name: string): Job | undefined {
    const jobId = this.#table.byName(scope, name)?.jobId;
    return jobId ? this.#runtime.jobs.lookUp(scope, jobId) : undefined;
  }

  start(params: LaunchParams, call: Call): Promise<Started> {
    const name = params.name as string;
    return this.#turns.run(`${call.scope}\0${name}`, async () => {
      const previous = this.named(call.scope, name);
      const entry = previous && this.#runs.of(previous);
      const stays = previous?.phase.name === "running" && !previous.execution?.stopping;
      if (!stays || entry?.run.recipe.identity !== identityOf(params, call))
        return this.#launch({ params, previous }, call);
      this.#join(entry, params, call);
      return { job: entry.job, fresh: false };
    });
  }

  awaitLaunch(started: Started, params: LaunchParams, call: Call): Promise<AwaitedLaunch | undefined> {
    const entry = this.#runs.of(started.job);
    return localRunner.awaitLaunch(
      { ...started, whyHopeless: entry && (() => whyStalled(entry.run, entry.job)) },
      params,
      call,
    );
  }

  restart(job: Job, call: Call): Promise<Restarted> {
    const asked = this.#latestOf(job);
    return this.#turns.run(slotOf(asked), async () => {
      const previous = this.#latestOf(job);
      const earlier = launchedEarlier(call);
      if (earlier) return { ...earlier, params: this.#runs.of(previous)?.run.recipe.params ?? {} };
      const again = this.#restartable(previous);
      const { params } = again.run.recipe;
      // Another caller's restart came first, and serves this one too.
      if (previous.id !== asked.id) return { job: previous, fresh: false, params };
      return { ...(await this.#launch({ params, previous, again }, call)), params };
    });
  }

  remember({ job, plan }: Started, params: LaunchParams, call: Call): void {
    if (!plan || this.#runs.of(job) || runsOnlyOnce(job.facts) || params.wrapped) return;
    this.#supervise(this.#runs.add(job, newRun(job, recipeOf(params, plan(), call)), call.session));
  }

  canRestart(job: Job): boolean {
    return this.#runs.of(job) !== undefined && !runsOnlyOnce(job.facts);
  }

  keepDown(job: Job): boolean {
    const entry = this.#runs.of(job);
    if (!entry) return false;
    const { restarting = false } = this.healthOf(job);
    entry.wanted.abort();
    entry.run.keptDown = true;
    entry.run.restartAt = undefined;
    entry.job.sequel = undefined;
    this.#runs.changed(entry);
    return restarting;
  }

  async successorOf(job: Job, signal: AbortSignal): Promise<Job> {
    while (this.healthOf(job).restarting && !signal.aborted) await firstOf(signal, undefined, (it) => this.watch(it));
    return this.#turns.run(slotOf(job), async () => this.#latestOf(job));
  }

  healthOf(job: Job): ServiceHealth {
    const run = this.#runs.of(job)?.run;
    return { restarting: run?.restartAt !== undefined || undefined, failures: run?.noticed.failures || undefined };
  }

  restarting(scope?: string): Job[] {
    return this.#runs.services(scope).flatMap(({ job, run }) => (run.restartAt === undefined ? [] : job));
  }

  down(scope: string | undefined, limit: number): Job[] {
    const latest = this.#table
      .latestJobs(scope, limit)
      .flatMap((row) => this.#runtime.jobs.lookUp(row.scope, row.jobId) ?? []);
    return latest.filter((job) => job.ended && job.state().exitReason !== "manual-cancel");
  }

  withNotices(call: Call): Job[] {
    return this.#runs
      .services(call.scope)
      .flatMap(({ run, job }) => (noticesFor(run, job, call).length > 0 ? job : []));
  }

  takeNotices(call: Call): JobEvent[] {
    return this.#runs.services(call.scope).flatMap((entry) => {
      const event = takeNotices(entry.run, entry.job, call);
      if (event) this.#runs.changed(entry);
      return event ?? [];
    });
  }

  watch(watcher: () => void): Unsubscribe {
    return this.#runs.watch(watcher);
  }

  /** A repeat starts nothing, but its caller is told the notices too, and may say anew when it is ready, and what to do about a failure. */
  #join(entry: Entry, repeat: LaunchParams, call: Call): void {
    const { restartOn, alert, untilOutput, untilPort, untilHttp, waitMs } = repeat;
    const until = hasCondition(repeat) && !repeat.fromNow && { untilOutput, untilPort, untilHttp, waitMs };
    const { run } = entry;
    const { params } = run.recipe;
    run.readers = withReader(run.readers, readerFor(call));
    run.recipe.params = { ...params, ...until, restartOn: restartOn ?? params.restartOn, alert: alert ?? params.alert };
    if (run.recipe.params.alert !== params.alert) this.#runs.watchHealth(entry);
    this.#runs.changed(entry);
  }

  #latestOf(job: Job): Job {
    const { scope, name, restartedAs } = job.facts;
    if (name !== undefined) return this.named(scope, name) ?? job;
    const next = restartedAs === undefined ? undefined : this.#runtime.jobs.lookUp(scope, restartedAs);
    return next ? this.#latestOf(next) : job;
  }

  #restartable(job: Job): Entry {
    const { facts } = job;
    const entry = this.#runs.of(job);
    if (entry && this.canRestart(job)) return entry;
    const why =
      (runsOnlyOnce(facts) && "a job with a key runs only once") ||
      (facts.remote && "it is on another computer") ||
      (!job.handedBack && facts.name === undefined && "it was never handed back") ||
      "its environment was kept in memory only, and is gone";
    throw new HawserError("not_restartable", `Job ${job.id} cannot be restarted: ${why}. Call exec again.`);
  }

  /** The guards are passed before the previous job is stopped, so a refusal leaves that one running. */
  async #launch({ params, previous, again, crashes }: Start, call: Call): Promise<Started> {
    const { name } = params;
    const recipe = again?.run.recipe;
    const { session, alsoPasses } = again
      ? guardsOfRestart(again, call)
      : { session: call.session, alsoPasses: undefined };
    // A person who restarts an agent's service does not take it from the agent.
    const { reader, origin } =
      again && isPerson(call.reader) ? again.job.facts : { reader: readerFor(call), origin: call.origin };
    const launcher = { ...call, session, origin, caller: recipe?.caller ?? call.caller };
    const replaces = !again && previous?.ended === false;
    let portNote: string | undefined;

    const started = await startLocally(params, launcher, {
      plan: recipe?.plan,
      alsoPasses,
      facts: { name, reader, ...(crashes !== undefined && { handedBack: true }) },
      async amend(plan) {
        if (name === undefined || "PORT" in plan.explicitEnv) return plan;
        const { port, note } = await stablePort(name, previous, call);
        portNote = note;
        return withPort(plan, port);
      },
      makeRoom: async () => previous && stopToReplace(previous, again ? "restarted" : "replaced", call),
      alsoRecord: (jobId) => name !== undefined && this.#table.save(call.scope, name, { jobId }),
    });

    const { job, plan } = started;
    const before = previous && this.#runs.of(previous);
    if (before) this.#runs.drop(before);
    previous?.apply({ type: "amended", facts: { restartedAs: job.id } });
    const run = newRun(job, recipe ?? recipeOf(params, plan(), call), crashes, before?.run.readers);
    this.#supervise(this.#runs.add(job, run, again ? again.host : call.session));
    return {
      ...started,
      note: joinNotes(replaces && `It replaces job ${previous.id}, which was stopped.`, portNote, started.note),
    };
  }

  #supervise(entry: Entry): void {
    const { job, run } = entry;
    if (!run.keptDown) job.sequel = () => crashSentence(afterCrash(run, job));
    if (job.ended) this.#ended(entry);
  }

  #follow({ job, change }: Transition): void {
    const entry = this.#runs.of(job);
    if (entry && change.type === "ended") this.#ended(entry);
    if (entry && change.type === "removed") this.#runs.drop(entry);
  }

  #ended(entry: Entry): void {
    const { job, run, wanted } = entry;
    const { crashes, backoffMs } = (!wanted.signal.aborted && afterCrash(run, job)) || {};
    if (backoffMs !== undefined) run.restartAt ??= Date.now() + backoffMs;
    this.#runs.ended(entry);
    this.#runs.changed(entry);
    if (backoffMs !== undefined) void this.#restartAfterCrash(entry, backoffMs, crashes);
  }

  async #restartAfterCrash(again: Entry, backoffMs: number, crashes?: number): Promise<void> {
    const { job: previous, run, wanted } = again;
    const { params } = run.recipe;
    try {
      await delay(backoffMs, undefined, { signal: wanted.signal });
      const call = callAfterCrash(again, this.#runtime);
      const { job } = await this.#turns.run(slotOf(previous), async () => {
        wanted.signal.throwIfAborted();
        return this.#launch({ params, previous, again, crashes }, call);
      });
      // Only a wait credits a job with a port that is published from outside its tree.
      const waiting = { waitMs: DEFAULT_WAIT_MS.poll, ...params };
      const conditions = conditionsOf(waiting, { ...call, signal: new AbortController().signal });
      if (hasCondition(params)) await waitForJob(job, conditions(job));
    } catch (error) {
      if (wanted.signal.aborted) return;
      this.keepDown(previous);
      this.#runs.tell(again, [{ kind: "not-restarted", why: messageOf(error) }]);
    }
  }
}

function slotOf({ id, facts }: Job): string {
  return facts.name === undefined ? id : `${facts.scope}\0${facts.name}`;
}

/** An agent that runs `hawser up` is the reader of what that starts. */
function readerFor(call: Call): string {
  return (call.reader === "cli" && callingJob(call)?.facts.reader) || call.reader;
}
