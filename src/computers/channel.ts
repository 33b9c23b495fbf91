// One shared connection to a far keeper. It is dialled on first use, by running the computer's transport command. A
// timer pings it after some silence and drops it after more, and the next call dials again. Callers that wait for a
// broken link share one attempt and one backoff.
import { setTimeout as delay } from "node:timers/promises";
import { firstOf } from "../engine/watchers.js";
import type { Backend } from "../process/backend.js";
import { HawserError, isHawserError, messageOf } from "../protocol/errors.js";
import { Peer } from "../protocol/peer.js";
import type { KeeperStatus } from "../protocol/results.js";
import type { Caller } from "../protocol/session.js";
import { Transport } from "./transport.js";

/** A caller hears within this time that a computer does not answer. */
export const PATIENCE_MS = 9000;
/** An attempt to connect outlasts its callers, so that a slow login is there for the next call. */
const CONNECT_MS = 30_000;
/** Silence is counted in ticks, so that a pause of this process is not blamed on the link. */
const TICK_MS = 1000;
const TICKS = { ping: 2, dead: 6, heartbeat: 10, idle: 300 };
const RETRY_MS = { first: 250, most: 15_000 };

export interface Route {
  name: string;
  backend: Backend;
  /** This keeper's own. */
  generation: string;
  /** Whose environment and directory the transport gets. */
  caller: Caller | undefined;
  argv(): string[] | Promise<string[]>;
}

export interface Connection {
  peer: Peer;
  status: KeeperStatus;
  heardAt: number;
  /** Calls that are under way. */
  users: number;
  /** Confirmations that ride on the next request, so that they cost no trip of their own. */
  confirmed: string[];
}

const transports = new Set<Transport>();

/** The shared connection to one far keeper. It is made when needed, and dropped when it falls silent. */
export class Channel {
  readonly route: Route;
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  #failures = 0;
  #pause: Promise<void> | undefined;
  #endPause: (() => void) | undefined;

  constructor(route: Route) {
    this.route = route;
  }

  get open(): Connection | undefined {
    return this.#connection?.peer.open ? this.#connection : undefined;
  }

  get caller(): Caller {
    if (this.route.caller) return this.route.caller;
    throw this.unreachable("Only a caller with the keeper's own namespaces and limits can start its transport.");
  }

  /** Whose environment the next transport gets. */
  useCaller(caller: Caller): void {
    if (!this.route.caller) this.#endPause?.();
    this.route.caller = caller;
  }

  async connect(signal?: AbortSignal, waitMs = PATIENCE_MS): Promise<Connection> {
    const deadline = performance.now() + waitMs;
    // An attempt that began before this call may fail for a cause that has passed, so the call gets one of its own.
    if (this.#connecting) await this.#attempt(signal, waitMs).catch(() => {});
    return this.#attempt(signal, deadline - performance.now());
  }

  async #attempt(signal: AbortSignal | undefined, waitMs: number): Promise<Connection> {
    if (this.open) return this.open;
    this.#connecting ??= this.#dial().finally(() => {
      this.#connecting = undefined;
    });
    const attempt = this.#connecting;
    let settled = false;
    await firstOf(signal, Math.max(0, waitMs), (finish) => {
      const done = (): void => {
        settled = true;
        finish();
      };
      attempt.then(done, done);
      return () => {};
    });
    signal?.throwIfAborted();
    if (settled) return attempt;
    throw this.unreachable("It does not answer.");
  }

  /** Resolves when another attempt is due. All who wait share one, and each failure doubles the wait. */
  pause(): Promise<void> {
    this.#pause ??= firstOf(undefined, Math.min(RETRY_MS.first * 2 ** this.#failures++, RETRY_MS.most), (finish) => {
      this.#endPause = finish;
      return () => {
        this.#pause = this.#endPause = undefined;
      };
    });
    return this.#pause;
  }

  close(): void {
    this.#connection?.peer.close();
  }

  unreachable(why: string): HawserError {
    return new HawserError("computer_unreachable", `Cannot reach the computer "${this.route.name}". ${why}`);
  }

  async #dial(): Promise<Connection> {
    const { backend, name } = this.route;
    const { caller } = this;
    let transport: Transport | undefined;
    try {
      transport = track(new Transport(backend, await this.route.argv(), caller));
      const late = delay(CONNECT_MS).then(() => Promise.reject(new Error("It does not answer.")));
      const connection = await Promise.race([handshake(transport), late]);
      if (connection.status.generation === this.route.generation) {
        const message = `The computer "${name}" leads back to this keeper. Give its far side a HAWSER_HOME of its own.`;
        throw new HawserError("invalid_settings", message);
      }
      this.#connection = connection;
      this.#monitor(connection, transport);
      this.#endPause?.();
      return connection;
    } catch (error) {
      transport?.destroy();
      const ownCode = isHawserError(error) && ["version_mismatch", "invalid_settings"].includes(error.code);
      if (ownCode) throw new HawserError(error.code, `Cannot use the computer "${name}". ${error.message}`);
      throw Object.assign(this.unreachable(messageOf(error)), { cause: error });
    }
  }

  #monitor(connection: Connection, transport: Transport): void {
    let silent = 0;
    let idle = 0;
    let ticks = 0;
    transport.onLife = () => {
      silent = 0;
      connection.heardAt = performance.now();
    };
    const timer = setInterval(() => {
      idle = connection.users > 0 ? 0 : idle + 1;
      this.#failures = 0;
      // The bridge too takes silence for a dead link, also while it is the one that sends.
      const heartbeat = ++ticks % TICKS.heartbeat === 0;
      if (++silent === TICKS.ping || heartbeat) connection.peer.call("status", {}).catch(() => {});
      if (silent >= TICKS.dead || idle >= TICKS.idle) transport.destroy();
    }, TICK_MS);
    void connection.peer.closed.then(() => clearInterval(timer));
  }
}

async function handshake(transport: Transport): Promise<Connection> {
  await transport.ready;
  const peer = new Peer(transport, () => {
    throw new HawserError("protocol_error", "A far keeper may ask nothing of a near one.");
  });
  return { peer, status: await peer.call("status", {}), heardAt: performance.now(), users: 0, confirmed: [] };
}

/** A transport that hangs would not notice that this keeper has left. */
function track(transport: Transport): Transport {
  if (transports.size === 0) process.once("exit", killTransports);
  transports.add(transport);
  return transport.once("close", () => {
    transports.delete(transport);
    if (transports.size === 0) process.off("exit", killTransports);
  });
}

function killTransports(): void {
  for (const transport of transports) transport.kill();
}
