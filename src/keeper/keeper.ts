import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Computers } from "../computers/computers.js";
import { Mirror } from "../computers/mirror.js";
import type { Job } from "../jobs/job.js";
import { recoverJobs } from "../jobs/lifecycle.js";
import { Registry } from "../jobs/registry.js";
import { DEFAULT_RETENTION } from "../jobs/retention.js";
import { Shells } from "../jobs/shells.js";
import { waitUntil } from "../jobs/waiting.js";
import type { Backend } from "../process/backend.js";
import { HawserError } from "../protocol/errors.js";
import { packageVersion } from "../protocol/package.js";
import type { IncomingCall, Peer } from "../protocol/peer.js";
import type { KeeperStatus } from "../protocol/results.js";
import { confinement, type Opening, PROTOCOL_VERSION } from "../protocol/session.js";
import { readSettings } from "../settings/read-settings.js";
import type { Retention } from "../settings/settings.js";
import { IN_MEMORY } from "../store/format.js";
import { Store } from "../store/store.js";
import type { Services } from "./call.js";
import { Connection } from "./connection.js";
import { dispatch } from "./dispatch.js";
import { runOwedFinalizers } from "./finalizers.js";
import type { Home } from "./home.js";
import { welcome } from "./remote/asking.js";
import { Session } from "./session.js";
import { validateOpening } from "./validation.js";
import { isNewer } from "./versions.js";
import { closeWarmExtension } from "./warm.js";

const IDLE_MS = 5 * 60_000;
const SWEEP_MS = 60_000;
/** How long a keeper that is leaving waits for outcomes, and then for its last answers to be taken. */
const LAST_OUTCOMES_MS = 5000;
const LAST_ANSWERS_MS = 200;

/** The one process that owns the jobs of a state directory: its connections, and when it leaves. */
export class Keeper implements Services {
  readonly generation = randomUUID();
  readonly stateDir: string;
  readonly ephemeral: boolean;
  readonly backend: Backend;
  readonly registry: Registry;
  readonly shells: Shells;
  readonly computers: Computers;
  readonly mirror: Mirror;
  readonly #home: Home;
  readonly #version = packageVersion();
  readonly #confinement = confinement();
  readonly #peers = new Set<Peer>();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #idleness = setTimeout(() => this.#leaveIfIdle(), IDLE_MS);
  #retention: Required<Retention> = DEFAULT_RETENTION;
  #outdated = false;
  #leaving: Promise<void> | undefined;

  constructor(home: Home, backend: Backend) {
    this.#home = home;
    this.stateDir = home.stateDir;
    this.ephemeral = home.ephemeral;
    this.backend = backend;
    const store = new Store(home.ephemeral ? IN_MEMORY : join(home.stateDir, "jobs.db"));
    this.registry = new Registry(store, home.logDir, () => this.#retention);
    this.shells = new Shells(store, join(home.stateDir, "shells"));
    this.computers = new Computers(this.registry, backend, this.generation);
    this.mirror = this.registry.mirror = new Mirror(store.db, home.stateDir);
    recoverJobs(this.registry, backend, (record) => this.computers.adopt(record));
    this.registry.onIdle = () => this.#workEnded();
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

  admitLaunch({ opening }: Session): void {
    if (!this.#home.mend()) void this.leave("its state directory was deleted");
    if (opening.confinement !== this.#confinement) {
      this.#makeWay(
        "confinement_mismatch",
        "The running keeper has other namespaces or security limits than this caller, and a job would inherit them.",
      );
    }
    this.refuseIfLeaving();
  }

  refuseIfLeaving(): void {
    if (this.#leaving) throw new HawserError("keeper_retired", "The keeper is leaving, and did not take the call.");
  }

  /** Ends every job, records the outcomes, and exits. */
  leave(because: string): Promise<void> {
    this.#leaving ??= this.#endJobs(because).then(() => void this.#exit());
    return this.#leaving;
  }

  #serve(connection: Connection, call: IncomingCall): unknown {
    // These two need no session, so that any version of the client can see and stop any keeper.
    if (call.name === "status") return this.#status();
    if (call.name === "stop") return this.#stop(call.params as { force?: boolean } | undefined);
    this.refuseIfLeaving();
    if (call.name === "open") return connection.open((peer) => this.#open(peer, call.params)).settings;

    const answer = dispatch(this, connection.session, call);
    // A loop over the events has no end to wait for, and goes on with the next keeper.
    if (call.name === "follow-events") return answer;
    const done = (): void => {
      this.#calls.delete(answer);
      if (this.#outdated) this.#workEnded();
    };
    this.#calls.add(answer);
    answer.then(done, done);
    return answer;
  }

  #open(peer: Peer, params: unknown): Session {
    const { protocol, version = "" } = (params ?? {}) as Partial<Opening>;
    if (protocol !== PROTOCOL_VERSION) {
      const fault = `The running keeper (${this.#version}) speaks protocol ${PROTOCOL_VERSION}, and this client (${version}) speaks ${protocol}.`;
      if (Number(protocol) > PROTOCOL_VERSION) this.#makeWay("version_mismatch", fault);
      throw new HawserError("version_mismatch", `${fault} Upgrade this client.`);
    }
    const opening = validateOpening(params);
    this.#outdated ||= isNewer(opening.version, this.#version);
    if (this.#outdated) this.#leaveIfIdle();
    this.refuseIfLeaving();

    const session = new Session(peer, opening, this.stateDir);
    this.#readRetention();
    setImmediate(() => runOwedFinalizers(this, session));
    void welcome(this, session);
    return session;
  }

  #status(): KeeperStatus {
    return {
      pid: process.pid,
      version: this.#version,
      protocol: PROTOCOL_VERSION,
      backend: this.backend.name,
      limitations: [...this.backend.limitations],
      generation: this.generation,
      stateDir: this.stateDir,
      runningJobs: this.registry.liveCount,
      residentBytes: process.memoryUsage.rss(),
    };
  }

  async #stop(params: { force?: boolean } | undefined): Promise<void> {
    const jobs = this.#dependents().map((job) => `\n  ${job.id}  ${job.title}`);
    if (jobs.length > 0 && !params?.force) {
      throw new HawserError("keeper_busy", `These jobs still run. Kill them, or use --force:${jobs.join("")}`);
    }
    await this.leave("its keeper was stopped");
  }

  /** An idle keeper leaves, so that the caller can start one that suits it. A busy one refuses. */
  #makeWay(code: "confinement_mismatch" | "version_mismatch", fault: string): never {
    if (this.registry.liveCount === 0) void this.leave("its keeper made way for another");
    this.refuseIfLeaving();
    const remedy = "It has jobs, so it stays. Wait for them, or set HAWSER_HOME to a state directory of your own.";
    throw new HawserError(code, `${fault} ${remedy}`);
  }

  #workEnded(): void {
    if (this.#outdated) setImmediate(() => this.#leaveIfIdle());
    else this.#idleness.refresh();
  }

  #leaveIfIdle(): void {
    // An outdated keeper waits only for calls: an older client would repeat one that is cut, and start an old keeper.
    const callers = this.#outdated ? this.#calls : this.#peers;
    const wanted = this.registry.liveCount > 0 || this.shells.inUse() || callers.size > 0;
    if (wanted) this.#idleness.refresh();
    else void this.leave("its keeper left");
  }

  #sweep(): void {
    if (!this.#home.mend()) return void this.leave("its state directory was deleted");
    this.#readRetention();
    this.registry.expire();
    this.registry.store.db.reserveRoom();
  }

  #readRetention(): void {
    try {
      this.#retention = { ...DEFAULT_RETENTION, ...readSettings(this.stateDir).retention };
    } catch {
      // Callers are told of the mistake. Until it is mended nothing is deleted, since the file may ask to keep more.
      this.#retention = { ...DEFAULT_RETENTION, days: Infinity, totalBytes: Infinity };
    }
  }

  /** The jobs that end with this keeper. Those on other computers go on, and the next keeper finds them. */
  #dependents(): Job[] {
    return this.registry.live().filter(({ record }) => this.ephemeral || !record.remote);
  }

  async #endJobs(because: string): Promise<void> {
    await Promise.all(
      this.#dependents().map(async (job) => {
        await job.kill(`It was killed, because ${because}.`);
        await waitUntil(job, () => job.ended && job.record.storedBytes !== undefined, undefined, LAST_OUTCOMES_MS);
      }),
    );
    await closeWarmExtension().catch(() => {});
  }

  async #exit(): Promise<never> {
    await Promise.race([Promise.allSettled(this.#calls), delay(LAST_ANSWERS_MS)]);
    await delay(0);
    try {
      this.registry.flush();
      this.registry.store.db.checkpoint();
    } finally {
      // Connections close with the process, so whoever sees that knows that the lock is free.
      this.#home.vacate();
      if (this.#calls.size === 0) for (const peer of this.#peers) peer.farewell();
      process.exit(0);
    }
  }
}
