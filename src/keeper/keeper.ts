import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Computers } from "../computers/computers.js";
import { ComputerRunner } from "../computers/remote-runner.js";
import { serveRelay } from "../computers/serve.js";
import { RELAY } from "../computers/wire.js";
import { waitUntil } from "../engine/watchers.js";
import type { Job } from "../jobs/job.js";
import type { Jobs } from "../jobs/jobs.js";
import { disown, recoverJobs } from "../jobs/local.js";
import { DEFAULT_RETENTION } from "../jobs/retention.js";
import { Shells } from "../jobs/shells.js";
import type { Call, Fit, KeeperParts, LaunchParams, Runtime } from "../operations/call.js";
import { Connection } from "../operations/connection.js";
import { callOf, dispatch } from "../operations/dispatch.js";
import { runOwedFinalizers } from "../operations/finalizers.js";
import { Session } from "../operations/session.js";
import { type Credentials, validateCredentials, validateOpening } from "../operations/validation.js";
import type { WarmExtension } from "../operations/warm.js";
import type { Backend, Holder } from "../process/backend.js";
import { HeldValues } from "../process/held-values.js";
import { REPLACE_ME } from "../process/holder-protocol.js";
import { HawserError } from "../protocol/errors.js";
import { isEndless } from "../protocol/operations.js";
import { keeperProgram, packageVersion } from "../protocol/package.js";
import type { IncomingCall, Peer } from "../protocol/peer.js";
import type { KeeperStatus } from "../protocol/results.js";
import { type NoKeeper, type Opened, type Opening, PROTOCOL_VERSION } from "../protocol/session.js";
import { joinNotes } from "../protocol/text.js";
import { Services } from "../services/services.js";
import { readSettings } from "../settings/read-settings.js";
import { type DurableJobs, openJobs } from "./durable-jobs.js";
import { enclosureWarning } from "./enclosure.js";
import { CallerFit } from "./fit.js";
import type { Home } from "./home.js";
import { Installation } from "./installation.js";
import { Survival } from "./survival.js";
import { isNewer } from "./versions.js";

const IDLE_MS = 5 * 60_000;
const SWEEP_MS = 60_000;
/** How long a keeper that is leaving waits for outcomes, and then for its last answers to be taken. */
const LAST_OUTCOMES_MS = 5000;
const LAST_ANSWERS_MS = 200;

interface StopParams {
  force?: boolean;
  credentials?: unknown;
}

const EPHEMERAL: NoKeeper = { cause: "this host is ephemeral", remedy: "" };

/** The one process that owns the jobs of a state directory: its connections, and when it leaves. */
export class Keeper implements Runtime {
  readonly generation: string;
  readonly handBackWarning = enclosureWarning();
  readonly stateDir: string;
  readonly backend: Backend;
  readonly jobs: Jobs;
  readonly notDurable: NoKeeper | undefined;
  readonly keeper: KeeperParts & { remote: ComputerRunner };
  readonly #home: Home;
  readonly #holder: Holder | undefined;
  readonly #survival: Survival | undefined;
  readonly #installation = new Installation();
  readonly #durable: DurableJobs;
  readonly #fit = new CallerFit(() => this.#makeWayIfIdle());
  readonly #version = packageVersion();
  readonly #peers = new Set<Peer>();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #idleness = setTimeout(() => this.#leaveIfIdle(), IDLE_MS);
  #warm: Promise<WarmExtension> | undefined;
  #outdated = false;
  #served = false;
  #replacing: Promise<never> | undefined;
  #leaving: Promise<void> | undefined;

  /** Warm sessions stand above the keeper, so whoever starts it says how to load them. */
  constructor(home: Home, backend: Backend, holder: Holder | undefined, loadWarm: () => Promise<WarmExtension>) {
    const held = new HeldValues<string>(holder, "keeper");
    this.generation = held.recover().get("generation") ?? randomUUID();
    this.#home = home;
    this.#holder = holder;
    this.stateDir = home.stateDir;
    this.notDurable = home.ephemeral ? EPHEMERAL : undefined;
    this.backend = backend;
    this.#durable = openJobs(home);
    const { store, jobs, readers, events, trace } = this.#durable;
    const remote = new ComputerRunner(new Computers(store, backend, this.generation));
    const shells = new Shells(store, readers, join(home.stateDir, "shells"), holder);
    this.jobs = jobs;
    const services = new Services(this, store.services, holder);
    this.keeper = { store, readers, events, shells, remote, services, warm: () => (this.#warm ??= loadWarm()) };

    trace.note(`keeper ${process.pid} of version ${this.#version} began`);
    const earlier = store.jobs.withProcesses().map((record) => jobs.restore(record));
    for (const job of earlier) if (job.facts.remote) remote.adopt(job);
    this.#survival = holder && new Survival(this, holder);
    const unheld = earlier.filter((job) => !job.facts.remote && !this.#survival?.adopt(job));
    if (home.copied) for (const job of unheld) disown(job);
    else void recoverJobs(unheld, backend);
    services.recover();
    held.keep("generation", this.generation);
    jobs.subscribe(({ effects }) => effects.includes("release") && jobs.liveCount === 0 && this.#workEnded());
    setImmediate(() => this.#sweep());
    setInterval(() => this.#sweep(), SWEEP_MS);
  }

  accept(socket: Socket): void {
    const connection: Connection = new Connection(socket, (call) => this.#serve(connection, call));
    const { peer } = connection;
    this.#peers.add(peer);
    void peer.closed.then(() => {
      this.#peers.delete(peer);
      this.#idleness.refresh();
    });
  }

  admitLaunch(call: Call, params: LaunchParams): Fit {
    if (!this.#home.repair()) void this.leave("its state directory was deleted");
    this.refuseIfLeaving();
    return this.#fit.forLaunch(call, params);
  }

  admitChange({ session }: Call): void {
    this.#fit.checkMayChange(session.opening);
  }

  refuseIfLeaving(): void {
    if (this.#leaving) throw retired();
  }

  /** Ends every job, records the outcomes, and exits. */
  leave(because: string): Promise<void> {
    this.#leaving ??= this.#endJobs(because).then(() => void this.#exit());
    return this.#leaving;
  }

  #serve(connection: Connection, call: IncomingCall): unknown {
    // These three need no session, so that any version of the client can see and stop any keeper.
    if (call.name === "status") return this.#status();
    if (call.name === "replace") return this.#restart(validateCredentials(call.params));
    if (call.name === "stop") return this.#stop(call.params as StopParams | undefined);
    this.refuseIfLeaving();
    if (call.name === "open") return this.#opened(connection.open((peer) => this.#open(peer, call.params)));

    const answer = this.#dispatch(connection.session, call);
    if (isEndless(call.name)) return answer;
    const done = (): void => {
      this.#calls.delete(answer);
      if (!this.#served) this.#holder?.noteServed();
      this.#served = true;
      if (this.#outdated) this.#workEnded();
    };
    this.#calls.add(answer);
    answer.then(done, done);
    return answer;
  }

  async #dispatch(session: Session, incoming: IncomingCall): Promise<unknown> {
    const call = callOf(this, session, incoming);
    if (incoming.name === RELAY) return serveRelay(incoming, call);
    return this.keeper.readers.during(call, session.lifeline, () => dispatch(call, incoming));
  }

  #open(peer: Peer, params: unknown): Session {
    const { protocol, version = "" } = (params ?? {}) as Partial<Opening>;
    const outdated = isNewer(version, this.#version) || this.#installation.changed;
    if (outdated) this.#upgrade(peer, validateCredentials(params));
    if (protocol !== PROTOCOL_VERSION) {
      const fault = `The running keeper (${this.#version}) speaks protocol ${PROTOCOL_VERSION}, and this client (${version}) speaks ${protocol}.`;
      if (!(Number(protocol) > PROTOCOL_VERSION))
        throw new HawserError("version_mismatch", `${fault} Upgrade this client.`);
      this.#makeWayIfIdle();
      const remedy = "It has jobs, so it stays. Wait for them, or set HAWSER_HOME to a state directory of your own.";
      throw new HawserError("version_mismatch", `${fault} ${remedy}`);
    }
    const opening = validateOpening(params);
    this.#outdated ||= outdated && this.#fit.hasSameRights(opening);
    if (this.#outdated) this.#leaveIfIdle();
    this.refuseIfLeaving();

    const session = new Session(peer, opening, this.stateDir);
    this.#readRetention();
    setImmediate(() => runOwedFinalizers(this, session));
    if (opening.callbacks.mirror) this.#durable.mirror.addHost(peer, opening.scope);
    void this.keeper.remote.connected(session);
    return session;
  }

  #status(): KeeperStatus {
    return {
      pid: process.pid,
      holderPid: this.#holder?.pid,
      version: this.#version,
      protocol: PROTOCOL_VERSION,
      backend: this.backend.name,
      limitations: [...this.backend.limitations],
      generation: this.generation,
      stateDir: this.stateDir,
      runningJobs: this.jobs.liveCount,
      residentBytes: process.memoryUsage.rss(),
    };
  }

  async #stop(params: StopParams | undefined): Promise<{ note?: string }> {
    if (params?.credentials) this.#fit.checkMayChange(validateCredentials(params.credentials));
    // The next keeper gets the call.
    await this.#replacing?.catch(() => {});
    if (!params?.force) refuseIfAny(this.#dependents(), "These jobs still run. Kill them, or use --force:");
    await this.leave("its keeper was stopped");
    return { note: joinNotes(...this.#dependents().map((job) => job.unchecked)) };
  }

  async #restart(credentials: Credentials): Promise<void> {
    const { keeperProgram: theirs } = credentials;
    this.#fit.checkMayChange(credentials);
    this.refuseIfLeaving();
    if (this.#holder?.pid !== undefined) return this.#replace(theirs ?? keeperProgram());
    const why = "This keeper has no holder, so a restart would end";
    refuseIfAny(this.#dependents(), `${why} these jobs. Wait for them, or kill them:`);
    if (!this.#isIdle) throw new HawserError("keeper_busy", `${why} its named shells. Use hawser keeper stop.`);
    await this.leave("its keeper was restarted");
  }

  /** Has a newer client's keeper take over. If that one is not fit to, the client is served when it comes again. */
  #upgrade(peer: Peer, credentials: Credentials): void {
    const program = [credentials.keeperProgram ?? [], keeperProgram()].find((it) => this.#installation.isCandidate(it));
    const isOwn = !this.#installation.changed && program?.join() === keeperProgram().join();
    if (!program || isOwn || this.#holder?.pid === undefined || !this.#fit.hasSameRights(credentials)) return;
    this.#replace(program).catch(() => peer.close());
    throw retired();
  }

  /** It resolves never, since the keeper exits. It rejects if the keeper stays. */
  #replace(program: string[]): Promise<never> {
    this.#replacing ??= this.#handOver(program).finally(() => {
      this.#replacing = undefined;
    });
    return this.#replacing;
  }

  async #handOver(program: string[]): Promise<never> {
    await this.#installation.vet(program, this.stateDir, () => {
      this.refuseIfLeaving();
      const unheld = this.#dependents().filter((job) => job.execution && !this.#survival?.hold(job));
      refuseIfAny(unheld, "These jobs could not be handed to the holder, so a restart would end them:");
    });
    this.#leaving = new Promise(() => {});
    this.#durable.trace.note(`keeper ${process.pid} is handing over`);
    for (const { execution } of this.jobs.live()) execution?.holdOutput();
    await this.#warm?.then((warm) => warm.close()).catch(() => {});
    // A finalizer that is cut short would run twice, and an answer that is cut short would be lost.
    const deadline = performance.now() + LAST_OUTCOMES_MS;
    const isQuiet = (): boolean =>
      [...this.#peers].every(({ flushed }) => flushed) &&
      !this.jobs.live().some(({ phase }) => phase.name === "finalizing");
    while (!isQuiet() && performance.now() < deadline) await delay(1);
    this.#holder?.setSuccessor([...program, this.stateDir]);
    try {
      this.#flush();
    } finally {
      process.exit(REPLACE_ME);
    }
  }

  #opened({ settings, opening }: Session): Opened {
    const resumes = opening.keeperProgram !== undefined && this.#holder?.pid !== undefined;
    return resumes ? { ...settings, resumesIn: this.generation } : settings;
  }

  #flush(): void {
    this.#durable.trace.flush();
    this.#durable.persistence.flush();
  }

  /** An idle keeper leaves, so that the caller can start one that suits it. */
  #makeWayIfIdle(): void {
    if (this.#isIdle) void this.leave("its keeper made way for another");
    this.refuseIfLeaving();
  }

  get #isIdle(): boolean {
    return this.jobs.liveCount === 0 && !this.keeper.shells.inUse() && this.keeper.services.restarting().length === 0;
  }

  #workEnded(): void {
    if (this.#outdated) setImmediate(() => this.#leaveIfIdle());
    else this.#idleness.refresh();
  }

  #leaveIfIdle(): void {
    // An outdated keeper waits only for calls: an older client would repeat one that is cut, and start an old keeper.
    const callers = this.#outdated ? this.#calls : this.#peers;
    const wanted = !this.#isIdle || callers.size > 0;
    if (wanted) this.#idleness.refresh();
    else void this.leave("its keeper left");
  }

  #sweep(): void {
    if (!this.#home.repair()) return void this.leave("its state directory was deleted");
    this.#readRetention();
    this.#durable.expiry.sweep();
    this.keeper.store.db.reserveRoom();
  }

  #readRetention(): void {
    try {
      this.#durable.expiry.limits = { ...DEFAULT_RETENTION, ...readSettings(this.stateDir).retention };
    } catch {
      // Callers are told of the mistake. Until it is fixed nothing is deleted, since the file may ask to keep more.
      this.#durable.expiry.limits = { ...DEFAULT_RETENTION, days: Infinity, totalBytes: Infinity };
    }
  }

  /** The jobs that end with this keeper. Those on other computers go on, and the next keeper finds them. */
  #dependents(): Job[] {
    return this.jobs.live().filter(({ facts }) => this.#home.ephemeral || !facts.remote);
  }

  async #endJobs(because: string): Promise<void> {
    this.#durable.trace.note(`keeper ${process.pid} is leaving: ${because}`);
    await Promise.all(
      this.#dependents().map(async (job) => {
        await job.kill(`It was killed, because ${because}.`);
        await waitUntil(job, () => job.released || (job.ended && !!job.unchecked), undefined, LAST_OUTCOMES_MS);
      }),
    );
    await this.#warm?.then((warm) => warm.close()).catch(() => {});
  }

  async #exit(): Promise<never> {
    await Promise.race([Promise.allSettled(this.#calls), delay(LAST_ANSWERS_MS)]);
    await delay(0);
    try {
      this.#flush();
      this.keeper.store.db.checkpoint();
    } finally {
      // Connections close with the process, so whoever sees that knows that the lock is free.
      this.#holder?.setSuccessor([]);
      this.#home.release();
      if (this.#calls.size === 0) for (const peer of this.#peers) peer.farewell();
      process.exit(0);
    }
  }
}

function retired(): HawserError {
  return new HawserError("keeper_retired", "The keeper is leaving, and did not take the call.");
}

function refuseIfAny(jobs: Job[], why: string): void {
  if (jobs.length > 0)
    throw new HawserError("keeper_busy", why + jobs.map((job) => `\n  ${job.id}  ${job.title}`).join(""));
}
