// Direct mode: the operations of a keeper, served in the caller's own process, for a caller that cannot reach a keeper
// or whose rights and limits the keeper cannot give. A job is then the caller's own child, and so is confined as the
// caller is. There is no store: what needs one is refused, and a job that would be handed back is killed.
import { Duplex } from "node:stream";
import { waitUntil } from "../engine/watchers.js";
import { Jobs } from "../jobs/jobs.js";
import type { Fit, Runtime } from "../operations/call.js";
import { Connection } from "../operations/connection.js";
import { callOf, dispatch } from "../operations/dispatch.js";
import { Session } from "../operations/session.js";
import { validateOpening } from "../operations/validation.js";
import type { Backend } from "../process/backend.js";
import { loadBackend } from "../process/load.js";
import type { IncomingCall } from "../protocol/peer.js";
import type { NoKeeper } from "../protocol/session.js";
import { LooseFiles } from "./loose-files.js";

const LAST_OUTCOMES_MS = 5000;

export interface DirectMode {
  /** Why the latest call came here. */
  notDurable: NoKeeper;
  /** A connection that behaves as a keeper's does. */
  connect(): Duplex;
  /** Ends the jobs that still run. Leftovers live on, and what they print is dropped. */
  close(): Promise<void>;
}

export async function startDirectMode(stateDir: string, notDurable: NoKeeper): Promise<DirectMode> {
  return new DirectRuntime(stateDir, await loadBackend(), notDurable);
}

class DirectRuntime implements Runtime, DirectMode {
  readonly generation = "direct";
  readonly endsWithHost = "until-outcome";
  readonly stateDir: string;
  readonly backend: Backend;
  readonly jobs: Jobs;
  notDurable: NoKeeper;

  constructor(stateDir: string, backend: Backend, notDurable: NoKeeper) {
    this.stateDir = stateDir;
    this.backend = backend;
    this.notDurable = notDurable;
    this.jobs = new Jobs(new LooseFiles(stateDir, () => this.notDurable.cause));
    process.on("exit", this.#abandonLeftovers);
  }

  admitLaunch(): Fit {
    return {};
  }

  admitChange(): void {}

  refuseIfLeaving(): void {}

  connect(): Duplex {
    const [near, far] = duplexPair();
    const connection: Connection = new Connection(far, (call) => this.#serve(connection, call));
    return near;
  }

  async close(): Promise<void> {
    await Promise.all(
      this.jobs.live().map(async (job) => {
        if (!job.ended) await job.kill("It was killed, because its host closed the connection.");
        await waitUntil(job, () => job.ended, undefined, LAST_OUTCOMES_MS);
      }),
    );
    process.off("exit", this.#abandonLeftovers);
    this.#abandonLeftovers();
    for (const job of this.jobs.live()) job.execution?.child.close();
  }

  readonly #abandonLeftovers = (): void => {
    for (const job of this.jobs.live()) if (job.ended) job.execution?.child.abandon?.();
  };

  #serve(connection: Connection, call: IncomingCall): unknown {
    if (call.name !== "open") return dispatch(callOf(this, connection.session, call), call);
    return connection.open((peer) => new Session(peer, validateOpening(call.params), this.stateDir)).settings;
  }
}

/** Two streams, each of which reads what the other writes, never within the write. */
function duplexPair(): [Duplex, Duplex] {
  const end = (other: () => Duplex): Duplex => {
    const pass = (chunk: Buffer | null, done: () => void): void => {
      queueMicrotask(() => other().push(chunk));
      done();
    };
    return new Duplex({ read() {}, write: (chunk, _, done) => pass(chunk, done), final: (done) => pass(null, done) });
  };
  const near: Duplex = end(() => far);
  const far: Duplex = end(() => near);
  return [near, far];
}
