import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { join } from "node:path";
import { Computers } from "../computers/computers.js";
import { ComputerRunner } from "../computers/remote-runner.js";
import { serveRelay } from "../computers/serve.js";
import { RELAY } from "../computers/wire.js";
import type { Jobs } from "../jobs/jobs.js";
import { disown, recoverJobs } from "../jobs/local.js";
import { Refusals } from "../jobs/refusals.js";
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
import { HawserError } from "../protocol/errors.js";
import { isEndless } from "../protocol/operations.js";
import { packageVersion } from "../protocol/package.js";
import type { IncomingCall, Peer } from "../protocol/peer.js";
import type { KeeperStatus } from "../protocol/results.js";
import { type NoKeeper, type Opened, type Opening, PROTOCOL_VERSION } from "../protocol/session.js";
import { joinNotes } from "../protocol/text.js";
import { Services } from "../services/services.js";
import { readSettings } from "../settings/read-settings.js";
import { AbsentCallers } from "./absent-callers.js";
import { Departure, refuseIfAny } from "./departure.js";
import { type DurableJobs, openJobs } from "./durable-jobs.js";
import { enclosureWarning } from "./enclosure.js";
import { CallerFit } from "./fit.js";
import { Handover } from "./handover.js";
import type { Home } from "./home.js";
import { Survival } from "./survival.js";
import { UnansweredCalls } from "./unanswered-calls.js";
import { isNewer } from "./versions.js";

const SWEEP_MS = 60_000;

interface StopParams {
  force?: boolean;
  credentials?: unknown;
}

const EPHEMERAL: NoKeeper = { cause: "this host is ephemeral", remedy: "" };

/** The one process that owns the jobs of a state directory: its parts, and its connections. */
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
  readonly #departure: Departure;
  readonly #handover: Handover;
  readonly #durable: DurableJobs;
  readonly #unanswered: UnansweredCalls;
  readonly #absent = new AbsentCallers();
  readonly #fit = new CallerFit(() => this.#departure.retireIfIdle());
  readonly #version = packageVersion();
  #warm: Promise<WarmExtension> | undefined;
  #served = false;

  /** Warm sessions stand above the keeper, so whoever starts it says how to load them. */
  constructor(home: Home, backend: Backend, holder: Holder | undefined, loadWarm: () => Promise<WarmExtension>) {
    const held = new HeldValues<string>(holder, "keeper");
    this.generation = held.recover().get("generation") ?? randomUUID();
    this.#home = home;
    this.#holder = holder;
    this.#unanswered = new UnansweredCalls(holder);
    this.stateDir = home.stateDir;
    this.notDurable = home.ephemeral ? EPHEMERAL : undefined;
    this.backend = backend;
    this.#durable = openJobs(home);
    const { store, jobs, readers, events, trace } = this.#durable;
    const remote = new ComputerRunner(new Computers(store, backend, this.generation));
    const shells = new Shells(store, readers, join(home.stateDir, "shells"), holder);
    this.jobs = jobs;
    const services = new Services(this, store.services, holder);
    const warm = (): Promise<WarmExtension> => (this.#warm ??= loadWarm());
    this.keeper = { store, readers, events, shells, remote, services, refusals: new Refusals(), warm };

    trace.note(`keeper ${process.pid} of version ${this.#version} began`);
    const earlier = store.jobs.withProcesses().map((record) => jobs.restore(record));
    for (const job of earlier) if (job.facts.remote) remote.adopt(job);
    const survival = holder && new Survival(this, holder, this.#absent);
    const unheld = earlier.filter((job) => !job.facts.remote && !survival?.adopt(job));
    if (home.copied) for (const job of unheld) disown(job);
    else void recoverJobs(unheld, backend);
    services.recover();
    held.keep("generation", this.generation);
    const departure = new Departure({
      home,
      holder,
      durable: this.#durable,
      hasState: () => shells.inUse() || services.restarting().length > 0,
      stopWorkers: () => this.#warm?.then((workers) => workers.close()).catch(() => {}),
    });
    this.#departure = departure;
    this.#handover = new Handover({ stateDir: home.stateDir, departure, holder, survival });
    setImmediate(() => this.#sweep());
    setInterval(() => this.#sweep(), SWEEP_MS);
  }

  accept(socket: Socket): void {
    const connection: Connection = new Connection(socket, (call) => this.#serve(connection, call));
    this.#departure.stayForPeer(connection.peer);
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
    this.#departure.refuseIfLeaving();
  }

  /** Ends every job, records the outcomes, and exits. */
  leave(because: string): Promise<void> {
    return this.#departure.leave(because);
  }

  #serve(connection: Connection, call: IncomingCall): unknown {
    // These three need no session, so that any version of the client can see and stop any keeper.
    if (call.name === "status") return this.#status();
    if (call.name === "replace") return this.#restart(validateCredentials(call.params));
    if (call.name === "stop") return this.#stop(call.params as StopParams | undefined);
    this.refuseIfLeaving();
    if (call.name === "open") return this.#opened(connection.open((peer) => this.#open(peer, call.params)));

    const answer = this.#dispatch(connection.session, call);
    if (!isEndless(call.name)) this.#departure.stayForCall(answer);
    if (!this.#served) void Promise.allSettled([answer]).then(() => this.#noteServed());
    return answer;
  }

  #noteServed(): void {
    if (!this.#served) this.#holder?.noteServed();
    this.#served = true;
  }

  async #dispatch(session: Session, incoming: IncomingCall): Promise<unknown> {
    const call = callOf(this, session, incoming);
    if (incoming.name === RELAY) return serveRelay(incoming, call);
    this.#unanswered.follow(call, incoming);
    return this.keeper.readers.during(call, session.stdioServer, () => dispatch(call, incoming));
  }

  #open(peer: Peer, params: unknown): Session {
    const { protocol, version = "" } = (params ?? {}) as Partial<Opening>;
    if (isNewer(version, this.#version) || this.#handover.installation.changed) this.#retireForNewer(peer, params);
    if (protocol !== PROTOCOL_VERSION) {
      const fault = `The running keeper (${this.#version}) speaks protocol ${PROTOCOL_VERSION}, and this client (${version}) speaks ${protocol}.`;
      if (!(Number(protocol) > PROTOCOL_VERSION))
        throw new HawserError("version_mismatch", `${fault} Upgrade this client.`);
      this.#departure.retireIfIdle();
      const remedy = "It has jobs, so it stays. Wait for them, or set HAWSER_HOME to a state directory of your own.";
      throw new HawserError("version_mismatch", `${fault} ${remedy}`);
    }
    const opening = validateOpening(params);
    this.refuseIfLeaving();

    const session = new Session(peer, opening, this.stateDir);
    this.#absent.connected(opening.pid);
    this.#readRetention();
    setImmediate(() => runOwedFinalizers(this, session));
    if (opening.callbacks.mirror) this.#durable.mirror.addHost(peer, opening.scope);
    void this.keeper.remote.connected(session);
    return session;
  }

  /** Only a client with the keeper's own rights may choose the next keeper. */
  #retireForNewer(peer: Peer, params: unknown): void {
    const credentials = validateCredentials(params);
    if (!this.#fit.hasSameRights(credentials)) return;
    this.#handover.upgrade(peer, credentials.keeperProgram);
    this.#departure.noteOutdated();
  }

  #restart(credentials: Credentials): Promise<void> {
    this.#fit.checkMayChange(credentials);
    return this.#handover.restart(credentials.keeperProgram);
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
    await this.#handover.settled();
    if (!params?.force) refuseIfAny(this.#departure.dependents(), "These jobs still run. Kill them, or use --force:");
    await this.leave("its keeper was stopped");
    return { note: joinNotes(...this.#departure.dependents().map((job) => job.unchecked)) };
  }

  #opened({ settings, opening }: Session): Opened {
    const resumes = opening.keeperProgram !== undefined && this.#handover.isPossible;
    return resumes ? { ...settings, resumesIn: this.generation } : settings;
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
}
